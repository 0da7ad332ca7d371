package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func mount(at, dir string, aliases ...string) Mount {
	return Mount{At: at, Aliases: aliases, Dir: func(context.Context) (string, error) { return dir, nil }}
}

func rootOf(mounts ...Mount) Root { return Root{Mounts: mounts} }

func folderOf(t *testing.T, files testenv.Files) string {
	dir := t.TempDir()
	testenv.Write(t, dir, files)
	return dir
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// result is what a model sees of a call.
type result struct {
	t     *testing.T
	input string
	text  string
	err   error
}

func use(t *testing.T, tool Tool, format string, args ...any) result {
	input := fmt.Sprintf(format, args...)
	text, err := tool.Call(t.Context(), []byte(input))
	return result{t, tool.Name + input, strings.TrimSpace(text), err}
}

func (r Root) use(t *testing.T, name, format string, args ...any) result {
	tools := r.Reading()
	return use(t, tools[slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == name })], format, args...)
}

func (r result) is(lines ...string) {
	r.t.Helper()
	if want := strings.Join(lines, "\n"); r.err != nil || r.text != want {
		r.t.Errorf("%s = %q, %v; want %q", r.input, r.text, r.err, want)
	}
}

func (r result) has(parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if r.err != nil || !strings.Contains(r.text, part) || len(r.text) > maxOutputBytes+500 {
			r.t.Errorf("%s = %.500q (%d bytes), %v; want %q in it", r.input, r.text, len(r.text), r.err, part)
		}
	}
}

func (r result) fails(part string) {
	r.t.Helper()
	if r.err == nil || !strings.Contains(r.err.Error(), part) {
		r.t.Errorf("%s = %.500q, %v; want an error with %q", r.input, r.text, r.err, part)
	}
}

func TestMounts(t *testing.T) {
	book := folderOf(t, testenv.Files{"docs/a.md": "word in book"})
	shop := folderOf(t, testenv.Files{"docs/b.md": "word in shop", "main.go": "package main"})
	notes := folderOf(t, testenv.Files{"n.txt": "note"})
	r := rootOf(mount("", book), mount("repos/shop", shop, "/srv/shop"), mount(notes, notes))

	for path, want := range map[string]string{
		"docs/a.md":                 "word in book",
		"./repos/../docs/a.md":      "word in book",
		book + "/docs/a.md":         "word in book",
		"repos/shop/docs/b.md":      "word in shop",
		"/srv/shop/docs/b.md":       "word in shop",
		shop + "/docs/../docs/b.md": "word in shop",
		notes + "/n.txt":            "note",
	} {
		r.use(t, "Read", `{"file_path": %q}`, path).is("1\t" + want)
	}
	for _, path := range []string{"../x", "repos/shop/../../../x", "/srv/shopping/x", filepath.Dir(book)} {
		r.use(t, "Read", `{"file_path": %q}`,
			path).fails("outside what you can read, which is the working folder (by relative paths) and repos/shop/")
	}
	r.use(t, "Read", `{"file_path": "repos/shopping/x"}`).fails("no such file")

	r.use(t, "Grep", `{"pattern": "word"}`).is("docs/a.md:1:word in book", "repos/shop/docs/b.md:1:word in shop")
	r.use(t, "Grep", `{"pattern": "word", "path": "repos"}`).is("repos/shop/docs/b.md:1:word in shop")
	r.use(t, "Grep", `{"pattern": "word", "glob": "repos/shop/**"}`).is("repos/shop/docs/b.md:1:word in shop")
	r.use(t, "Grep", `{"pattern": "word", "path": "nowhere"}`).fails("no such file")
	r.use(t, "Glob", `{"pattern": "docs/*.md"}`).is("docs/a.md", "repos/shop/docs/b.md")
	r.use(t, "Glob", `{"pattern": "*.txt"}`).is(notes + "/n.txt")
	r.use(t, "Glob", `{"pattern": "*", "path": "/srv/shop"}`).is("repos/shop/main.go")
	for _, pattern := range []string{"repos/shop/*.go", "repos/*/main.go", "/srv/shop/*.go", "**/*.go"} {
		r.use(t, "Glob", `{"pattern": %q}`, pattern).is("repos/shop/main.go")
	}
	r.use(t, "Glob", `{"pattern": "../*"}`).fails("outside")
	rootOf().use(t, "Glob", `{"pattern": "*"}`).fails("which is nothing")
}

func TestAMountOpensOnlyWhenReached(t *testing.T) {
	book := folderOf(t, testenv.Files{"a.md": "word"})
	opened := 0
	down := Mount{At: "repos/down", Dir: func(context.Context) (string, error) {
		opened++
		return "", errors.New("the host is away")
	}}
	r := rootOf(down, mount("", book), mount("repos/up", book))
	r.use(t, "Read", `{"file_path": "a.md"}`).has("word")
	r.use(t, "Read", `{"file_path": %q}`, book+"/a.md").has("word")
	r.use(t, "Glob", `{"pattern": "repos/up/**"}`).is("repos/up/a.md")
	if opened > 0 {
		t.Error("the mount was opened")
	}
	r.use(t, "Grep", `{"pattern": "word"}`).has("a.md:1:word",
		"[Not searched: could not open repos/down/: the host is away.]")
	r.use(t, "Grep", `{"pattern": "word", "path": "repos/down"}`).fails("the host is away")
	r.use(t, "Read", `{"file_path": "repos/down/a.md"}`).fails("the host is away")
	rootOf(mount("", book), down).use(t, "Grep", `{"pattern": "word", "path": "repos"}`).fails("the host is away")
}

func TestWhatIsNeverReached(t *testing.T) {
	outside := folderOf(t, testenv.Files{"file": "secret"})
	dir := testenv.Repo(t,
		testenv.Files{".gitignore": ".env*\n!.env.example\n", ".env.example": "open", "open.txt": "open"})
	testenv.Write(t, dir, testenv.Files{
		"home/keys/odin": "secret", "home/state.db": "secret", "home/work/1/file": "secret of one session",
		".env": "secret", "sub/.env.local": "secret", ".envs/production": "secret", ".git/note": "secret",
	})
	in := func(name string) string { return filepath.Join(dir, name) }
	check(t,
		os.Symlink("home/keys", in("keys-link")),
		os.Symlink(in("home/keys/odin"), in("key-link")),
		os.Link(in("home/state.db"), in("hard-link")),
		os.Symlink(".env", in("env-link")),
		os.Symlink("open.txt", in(".env.link")),
		os.Symlink(".git", in("git-link")),
		os.Symlink(outside, in("out-link")),
		os.Symlink("loop", in("loop")),
		os.Symlink(in("open.txt"), in("good-link")),
		os.Symlink(dir, filepath.Join(outside, "way-in")),
		syscall.Mkfifo(in("fifo"), 0o600),
	)
	// The hidden paths come by way of a link, as they do with a linked home.
	home := filepath.Join(outside, "way-in", "home")
	r := Root{Mounts: []Mount{mount("", dir)},
		Hidden: []string{home + "/keys", home + "/state.db", home + "/work", home + "/absent"}}

	for path, want := range map[string]error{
		"home/keys/odin": errHidden, "home/keys/absent": errHidden, "home/keys": errHidden, "home/state.db": errHidden,
		"keys-link/odin": errHidden, "key-link": errHidden, "hard-link": errHidden, "home/work/1/file": errHidden,
		".env": errEnv, "sub/.env.local": errEnv, ".envs/production": errEnv, "env-link": errEnv, ".env.link": errEnv,
		".git/note": errGit, "git-link/note": errGit,
		"out-link/file": errLink, "loop": errDangling, "fifo": errSpecial,
	} {
		r.use(t, "Read", `{"file_path": %q}`, path).fails(want.Error())
		r.use(t, "Grep", `{"pattern": ".", "path": %q}`, path).fails(want.Error())
	}
	r.use(t, "Read", `{"file_path": ".env.example"}`).is("1\topen")
	r.use(t, "Read", `{"file_path": "good-link"}`).is("1\topen")
	r.use(t, "Glob", `{"pattern": "**"}`).is(".env.example", ".gitignore", "good-link", "open.txt")
	r.use(t, "Grep", `{"pattern": "secret"}`).has("No matches")
	r.use(t, "Grep", `{"pattern": "secret", "path": ".envs"}`).has("No matches")

	r.Mounts = []Mount{mount("", filepath.Dir(dir))}
	r.use(t, "Grep", `{"pattern": "secret", "path": %q}`, dir).has("No matches")
	r.Mounts = []Mount{mount("", "/")}
	r.use(t, "Read", `{"file_path": %q}`, in("open.txt")).is("1\topen")
	r.use(t, "Read", `{"file_path": %q}`, in("key-link")).fails(errHidden.Error())
	r.use(t, "Read", `{"file_path": "/dev/null"}`).fails(errHidden.Error())
	for folder, want := range map[string]string{"home/keys": errHidden.Error(),
		".git/refs": errGit.Error(), "fifo": "not a directory"} {
		r.Mounts = []Mount{mount("", in(folder))}
		r.use(t, "Glob", `{"pattern": "**"}`).fails(want)
	}
	r.Mounts = []Mount{mount("", in("home/work/1"))}
	r.use(t, "Read", `{"file_path": "file"}`).has("of one session")
}

func TestSystemFoldersAreHidden(t *testing.T) {
	info, err := os.Stat(t.TempDir())
	check(t, err)
	for dir, want := range map[string]error{"/proc": errHidden, "/proc/1": errHidden, "/sys/x": errHidden,
		"/dev/shm": errHidden, "/devel": nil} {
		if got := (&folder{dir: dir}).admit(t.Context(), entry{".", info}); !errors.Is(got, want) {
			t.Errorf("%s: got %v, want %v", dir, got, want)
		}
	}
}

func TestEnvFilesNeedGitsWord(t *testing.T) {
	files := testenv.Files{".env.example": "x", ".ENV": "x"}
	outside, inside := rootOf(mount("", folderOf(t, files))), rootOf(mount("", testenv.Repo(t, files)))
	outside.use(t, "Read", `{"file_path": ".ENV"}`).fails(errEnv.Error())
	outside.use(t, "Grep", `{"pattern": "x"}`).has("No matches")
	t.Setenv("PATH", "")
	inside.use(t, "Read", `{"file_path": ".env.example"}`).fails(errEnv.Error())
}
