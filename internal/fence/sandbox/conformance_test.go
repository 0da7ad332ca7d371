package sandbox

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestConformance(t *testing.T) {
	testenv.Long(t)
	none := []string{"none"}
	cache := t.TempDir() // shared, so that Go's runtime is compiled once
	promises := []struct {
		name   string
		check  func(*fixture)
		except []string
	}{
		{"reports output and status", reportsOutputAndStatus, nil},
		{"bounds output", boundsOutput, nil},
		{"refuses what cannot run", refusesWhatCannotRun, nil},
		{"writes in its own folders", writesInItsOwnFolders, nil},
		{"writes nowhere else", writesNowhereElse, none},
		{"hides paths", hidesPaths, none},
		{"hides the hub", hidesTheHub, none},
		{"hides the home but not its toolchains", hidesTheHomeButNotItsToolchains, none},
		{"reads git but cannot commit", readsGitButCannotCommit, none},
		{"has a private /tmp", hasAPrivateTmp, []string{"none", "landlock", byPort, "auto"}},
		{"gains nothing by links", gainsNothingByLinks, none},
		{"reaches loopback", reachesLoopback, nil},
		{"has a network of its own", hasANetworkOfItsOwn, []string{"none", byPort, "auto"}},
		{"cannot reach a low port", cannotReachALowPort, []string{"none", "auto"}},
		{"runs toolchains", func(f *fixture) { runsToolchains(f, cache) }, nil},
		{"gets its settings", getsItsSettings, nil},
		{"leaves no credential", leavesNoCredential, nil},
		{"reports progress", reportsProgress, []string{"landlock", byPort, "none"}},
		{"limits the disk", limitsTheDisk, []string{byPort}},
		{"limits processes", limitsProcesses, []string{byPort}},
		{"limits memory", limitsMemory, []string{byPort}},
		{"runs services", runsServices, nil},
		{"explains services that fail", explainsServicesThatFail, []string{byPort}},
		{"leaves nothing at exit", leavesNothingAtExit, nil},
		{"leaves nothing at a timeout", leavesNothingAtATimeout, nil},
		{"leaves nothing when cancelled", leavesNothingWhenCancelled, nil},
		{"leaves nothing when the hub is killed", leavesNothingWhenTheHubIsKilled, nil},
	}
	for _, setting := range settings() {
		t.Run(setting, func(t *testing.T) {
			box := open(t, setting)
			for _, p := range promises {
				if !slices.Contains(p.except, setting) {
					t.Run(p.name, func(t *testing.T) { p.check(newFixture(t, setting, box)) })
				}
			}
		})
	}
}

func reportsOutputAndStatus(f *fixture) {
	got, want := f.run("echo a; echo b >&2; cat; pwd; exit 7"), (Result{Output: "a\nb\n" + f.Dir + "\n", Exit: 7})
	if got != want {
		f.Errorf("got %+v, want %+v", got, want)
	}
	if got := f.run("kill -KILL $$"); got.Exit != 137 || got.TimedOut {
		f.Errorf("a killed script: got %+v", got)
	}
	f.allows("echo a >/dev/null && echo b >/dev/stderr", "b")
}

func boundsOutput(f *fixture) {
	f.MaxOutput = 12
	got := f.run("echo first; head -c 50000000 /dev/zero; echo final").Output
	if want := "first\n\n[50000000 bytes of output cut]\nfinal\n"; got != want {
		f.Errorf("got %q, want %q", got, want)
	}
}

func refusesWhatCannotRun(f *fixture) {
	for _, c := range []Command{
		{}, {Dir: f.Dir + "/absent"}, {Dir: f.Dir, Hidden: []string{f.Dir}}, {Dir: f.Dir, Script: "\x00"},
	} {
		if result, err := f.box.Run(f.Context(), c); err == nil {
			f.Errorf("%+v: got %+v, want an error", c, result)
		}
	}
}

func writesInItsOwnFolders(f *fixture) {
	f.allows(`mkdir a b && echo x >a/f && ln a/f b/f && sed -i.old s/x/y/ b/f && cat b/f`, "y")
	f.allows(`mkdir "$GOCACHE" && echo kept >"$GOCACHE/f" && echo "$GOCACHE"`, f.Cache)
	f.allows(`cat "$GOCACHE/f"`, "kept")
	r := f.run(`mkdir -p "$HOME/a/b" && chmod 500 "$TMPDIR/a" && printf %s "$TMPDIR"`)
	if r.Exit != 0 || exists(r.Output) {
		f.Errorf("the temporary folder is not writable, or stays behind: %+v", r)
	}
}

func writesNowhereElse(f *fixture) {
	shown, other := f.TempDir(), f.TempDir()
	testenv.Write(f, shown, testenv.Files{"f": "intact"})
	f.ReadOnly = []string{shown}
	for _, path := range []string{shown + "/f", shown + "/new", other + "/new", f.home + "/new"} {
		f.denies(fmt.Sprintf("echo x >%q", path))
	}
	f.denies(fmt.Sprintf("rm %q/f", shown))
	f.allows(fmt.Sprintf("cat %q/f", shown), "intact")
	if exists("/proc/self/status") {
		f.allows("grep CapEff /proc/self/status", "0000000000000000")
	}
}

func hidesPaths(f *fixture) {
	shown, other := f.TempDir(), f.TempDir()
	testenv.Write(f, shown, testenv.Files{"open": "plain", "key": "x", "a/keys/odin": "x", "a/keys/mirror/f": "nested"})
	testenv.Write(f, other, testenv.Files{"f": "x"})
	testenv.Write(f, f.home, testenv.Files{"config.yml": "x", "work tree/.env": "x"})
	f.ReadOnly = []string{shown, shown + "/a/keys/mirror"}
	f.Hidden = append(f.Hidden, shown+"/key", shown+"/a/keys", f.Dir+"/.env")
	for _, path := range []string{shown + "/key", shown + "/a/keys/odin", other + "/f", "../config.yml", ".env"} {
		f.denies(fmt.Sprintf("cat %q", path))
	}
	f.denies(fmt.Sprintf("ls %q/a/keys .. | grep -e odin -e config.yml", shown))
	f.allows(fmt.Sprintf("cat %q/open %[1]q/a/keys/mirror/f", shown), "plainnested")
}

func hidesTheHub(f *fixture) {
	testenv.Write(f, f.home, testenv.Files{"key": "sesame"})
	inherited, err := os.Open(f.home + "/key")
	must(f, err)
	defer inherited.Close()
	hub := f.hub(`env; cat /proc/$hub/environ /proc/$PPID/environ; cat <&9; echo finished`)
	hub.ExtraFiles = append(make([]*os.File, 6), inherited)
	out, err := hub.CombinedOutput()
	if err != nil || strings.Contains(string(out), "sesame") || !strings.Contains(string(out), "finished") {
		f.Errorf("got %v, %q", err, out)
	}
}

func hidesTheHomeButNotItsToolchains(f *fixture) {
	home := f.TempDir()
	private := []string{".ssh/id", "src/mine", ".tool/credentials.toml", ".tool/src/mine", ".local/share/keyrings/login"}
	for _, name := range private {
		testenv.Write(f, home, testenv.Files{name: "x"})
	}
	for program, data := range map[string]string{
		"bin/a": "bin/a.txt", ".tool/bin/b": ".tool/lib/b", ".local/share/pipx/c/bin/c": ".local/share/pipx/c/lib/c",
	} {
		testenv.Write(f, home, testenv.Files{
			program: fmt.Sprintf("#!/bin/sh\ncat %q/%s", home, data),
			data:    filepath.Base(program),
		})
		must(f, os.Chmod(filepath.Join(home, program), 0o700))
	}
	must(f, os.Mkdir(home+"/.local/bin", 0o700))
	must(f, os.Symlink("share/pipx/c", home+"/.local/current"))
	must(f, os.Symlink("../current/bin/c", home+"/.local/bin/c"))
	f.Setenv("HOME", home)
	f.Setenv("PATH", fmt.Sprintf("%s:%[1]s/bin:%[1]s/.tool/bin:%[1]s/.local/bin:.:%s", home, os.Getenv("PATH")))
	f.box = open(f, f.setting)
	f.allows("a && b && c", "abc")
	for _, name := range private {
		f.denies(fmt.Sprintf("cat %q/%s", home, name))
	}
	f.Hidden = append(f.Hidden, home+"/.tool")
	f.denies("b")
}

func readsGitButCannotCommit(f *fixture) {
	source := testenv.Repo(f, testenv.Files{"f": "old\n"})
	testenv.Git(f, f.home, "clone", "-q", "--bare", source, "mirror")
	testenv.Git(f, f.home+"/mirror", "worktree", "add", "-q", "--detach", f.Dir)
	f.ReadOnly = []string{f.home + "/mirror"}
	f.allows("echo new >f && git status --short", " M f")
	f.allows("git diff", "+new")
	f.allows("git log", "First commit")
	f.denies("git -c user.name=a -c user.email=a@example.com commit -am change")
	f.denies("git branch other")
}

func hasAPrivateTmp(f *fixture) {
	name := "/ratatoskr-" + rand.Text()
	f.allows(fmt.Sprintf("echo a >/tmp%s && echo b >/dev/shm%[1]s && cat /tmp%[1]s /dev/shm%[1]s", name), "a\nb\n")
	f.denies("cat /tmp" + name)
	f.denies("echo x >/dev" + name)
	if exists("/tmp"+name) || exists("/dev/shm"+name) {
		f.Error("it wrote in the host's folder")
	}
}

func gainsNothingByLinks(f *fixture) {
	testenv.Write(f, f.home, testenv.Files{"keys/odin": "x"})
	f.allows("ln -s ../keys .git", "")
	f.denies("cat .git/odin")
	f.denies("ln ../keys/odin hard")
}

func runsToolchains(f *fixture, cache string) {
	f.Cache = cache
	testenv.Write(f, f.Dir, testenv.Files{
		"go.mod":  "module example.com/m\n",
		"main.go": "package main\nfunc main() { println(\"ok\") }\n",
	})
	// Go compiles, assembles, links and runs as for a test, but with no imports
	// and no optimiser it has far less to put in the empty cache.
	for program, script := range map[string]string{
		"go":      "go run -gcflags='all=-N -l -dwarf=false' .",
		"node":    `node -e 'console.log("ok")'`,
		"npm":     `echo '{"scripts": {"test": "echo ok"}}' >package.json && npm --offline --no-update-notifier test`,
		"python3": `python3 -c 'import ssl, tempfile; tempfile.mkdtemp(); print("ok")'`,
		"cargo":   `cargo init -q --vcs none --name m rust && cd rust && cargo test --offline`,
	} {
		f.Run(program, func(t *testing.T) {
			sub := *f
			sub.T = t
			sub.needs(program)
			if program == "go" && testing.Short() {
				t.Skip("compiles the runtime into an empty cache")
			}
			sub.allows(script, "ok")
		})
	}
}
