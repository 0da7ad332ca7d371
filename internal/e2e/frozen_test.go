package e2e

import (
	"archive/zip"
	"bytes"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

var freeze = flag.String("freeze", "", "has TestFrozenHomes first write testdata/homes/`NAME`.zip with this version")

// TestFrozenHomes has this version finish what earlier ones began. Each home has
// history, a role update that waits for a yes, and a build that was killed with one
// of its two todos done. Its keys were made for it alone.
//
// A home that was released is never regenerated: if it fails, so would a user's.
// When what is stored changes, it is joined by a new one:
//
//	go test ./internal/e2e -run TestFrozenHomes -freeze NAME
func TestFrozenHomes(t *testing.T) {
	if *freeze != "" {
		writeFrozenHome(t, filepath.Join("testdata", "homes", *freeze+".zip"))
	}
	archives, err := filepath.Glob("testdata/homes/*.zip")
	if len(archives) == 0 {
		t.Fatalf("no frozen home: %v", err)
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			h := newHub(t, crew{}.script)
			h.thaw(archive)
			h.up()
			before := h.owner.sync("general")
			request := before.ofKind("approval")[0]
			build := h.owner.hear("general", "Say goodbye").tag("cause")

			h.result(build, 1, "done")
			equal(t, "the merged build", origin{t: t, bare: filepath.Join(h.dir, "shop.git")}.changed(), "bye.sh ciao.sh")
			equal(t, "todos that were still to do", len(h.runsOf("executor")), 1)

			lacks(t, h.read("handbook/docs/agents/reviewer.md"), "Reviews harder.")
			contains(t, h.visitor().words("work", "waiting"), "+Reviews harder.", "Yes")
			h.yes(request)
			h.result(request.tag("cause"), 1, "done")
			contains(t, h.read("handbook/docs/agents/reviewer.md"), "Reviews harder.")

			h.owner.outcome("general", build)
			h.owner.ask("What was the word?", "odin answer")
			contains(t, h.lastCall().Prompt, "Remember the word walnut")
			equal(t, "results", len(h.owner.sync("general").ofKind("result")), 3)
			contains(t, h.run("audit"), "The log is whole", "1 signed approval")
		})
	}
}

// The first release stored these builds: three that wait for a yes to merge or push, one
// that the audit stopped, and two that were killed, at the plan's review and amid the
// final reviewers. Like every frozen home, it is never regenerated.
func TestBuildsThatAReleaseStoredAllLand(t *testing.T) {
	testenv.Long(t)
	h := newHub(t, crew{"executor": when("did not merge", making(write("NEWS.md", "By both.\n"), handIn), honest)}.script)
	h.thaw("testdata/builds/0.1.zip")
	o := origin{t, filepath.Join(h.dir, "shop.git"), t.TempDir()}
	testenv.Git(t, o.clone, "clone", "-q", o.bare, ".")
	o.push("main", testenv.Files{"NEWS.md": "By the owner.\n"})
	owner := h.up().visitor()
	for _, request := range h.owner.sync("general").ofKind("approval") {
		contains(t, owner.words("approval/"+request.tag("approval"), ""), ".sh+1−0")
	}
	for _, word := range []string{"merged", "clashing", "pushed", "waived", "small", "judged"} {
		id := h.owner.hear("general", "Say "+word).tag("cause")
		if word == "waived" {
			h.yes(h.nth(id, "approval", 1))
			h.yes(h.nth(id, "approval", 2))
			contains(t, h.result(id, 3, "done").Content, "Waived: audit")
		} else {
			h.approveUntilItEnds(id)
			h.result(id, 1, "done")
		}
		equal(t, "the merged file", o.git("show", "main:"+word+".sh"), "echo "+word)
	}
	equal(t, "the repaired file", o.git("show", "main:NEWS.md"), "By both.")
	equal(t, "runs that were not repeated", len(h.runsOf("scout"))+len(h.runsOf("planner")), 0)
	equal(t, "runs of the reviewer, for the repair alone", len(h.runsOf("reviewer")), 1)
	h.run("audit")
}

// thaw puts a frozen home in the place of h's, and changes only the settings that
// belong to a machine.
func (h *hub) thaw(archive string) {
	files, err := zip.OpenReader(archive)
	must(h.t, err)
	defer files.Close()
	must(h.t, os.RemoveAll(h.dir))
	must(h.t, os.CopyFS(h.dir, files))
	keys, err := filepath.Glob(filepath.Join(h.dir, "keys", "*"))
	must(h.t, err)
	for _, key := range append(keys, filepath.Join(h.dir, "owner.key")) {
		must(h.t, os.Chmod(key, 0o600))
	}
	h.owner.id.Key, err = home.ReadKey(filepath.Join(h.dir, "owner.key"))
	must(h.t, err)
	for key, value := range map[string]string{"listen": h.addr, "base_url": h.model.URL, "sandbox": sandboxSetting(h.t)} {
		h.write("config.yml", regexp.MustCompile(key+`: [^,\n]+`).ReplaceAllString(h.read("config.yml"), key+": "+value))
	}
}

func writeFrozenHome(t *testing.T, archive string) {
	busy := newGate()
	h := newHub(struct{ testing.TB }{t}, crew{ // not in parallel: the subtests need its result
		"planner":  planning(planOf(saying("bye"), saying("ciao", "bye"))),
		"executor": when("# Your todo\n> Add ciao", busy.holding(inSession, honest), honest),
	}.script)
	o := h.listGreeter("auto", nil)
	testenv.Git(t, h.dir, "clone", "-q", "--bare", "--template=", o.bare, "shop.git")
	h.replace("config.yml", o.bare, "./shop.git")
	h.add("config.yml", "limits: {approval_seconds: 1000000000}\n") // the most: 31 years
	h.up()
	h.owner.ask("Remember the word walnut", "odin answer")
	h.owner.ask("!sessie research oaks", "receipt, odin result")
	h.owner.request("!role update reviewer\nmandate: Reviews harder.")
	h.owner.say("general", dispatch)
	busy.awaitCall(h)
	h.owner.sync("general")
	h.kill()

	h.write("owner.key", h.owner.id.Key.Nsec())
	h.forgetPlace()
	var packed bytes.Buffer
	packer := zip.NewWriter(&packed)
	must(t, packer.AddFS(os.DirFS(h.dir)))
	must(t, packer.Close())
	testenv.Write(t, ".", testenv.Files{archive: packed.String()})
}

// forgetPlace makes a stopped hub's home look as if it had stood under /frozen.
func (h *hub) forgetPlace() {
	place := filepath.Dir(filepath.Dir(h.dir))
	host, err := os.Hostname()
	must(h.t, err)
	db := h.database("state.db")
	_, err = db.Exec(`UPDATE sessions SET data = replace(replace(data, $1, 'frozen:/frozen'), $2, '/frozen'), `+
		`kept = replace(kept, $2, '/frozen')`, host+":"+place, place)
	must(h.t, err)
	_, err = db.Exec(`VACUUM`)
	must(h.t, err)
	must(h.t, db.Close())
	must(h.t, filepath.WalkDir(h.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(data, []byte(place)) {
			return err
		}
		if bytes.ContainsRune(data, 0) {
			h.t.Fatalf("%s names %s, and is not text", path, place)
		}
		return os.WriteFile(path, bytes.ReplaceAll(data, []byte(place), []byte("/frozen")), 0o600)
	}))
}

func TestADatabaseFromANewerVersionIsRefused(t *testing.T) {
	h := newHub(t, nil).up()
	h.stop()
	_, err := h.database("state.db").Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
	must(t, err)
	for _, command := range []string{"up", "status", "audit"} {
		out, status := h.try(command)
		equal(t, "exit status of "+command, status, 1)
		contains(t, out, "state.db", "a newer Ratatoskr wrote it (schema 9999", "upgrade Ratatoskr")
	}
}
