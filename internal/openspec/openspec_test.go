package openspec

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

var day = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

const (
	archived = archiveDir + "/2026-03-04-cart"
	cartFile = specsDir + "/cart/spec.md"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkout(t *testing.T, files testenv.Files) *os.Root {
	t.Helper()
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	t.Cleanup(func() { root.Close() })
	testenv.Write(t, root.Name(), files)
	return root
}

// contents lists folders and links too, with no text.
func contents(t *testing.T, root *os.Root) testenv.Files {
	t.Helper()
	files := testenv.Files{}
	must(t, fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		data, _ := root.ReadFile(name)
		files[name] = string(data)
		return err
	}))
	return files
}

func refusesToArchive(t *testing.T, root *os.Root, says string) {
	t.Helper()
	before := contents(t, root)
	if err := Archive(root, "cart", day); err == nil || !strings.Contains(err.Error(), says) {
		t.Errorf("Archive gives %v, want %q", err, says)
	}
	if !maps.Equal(before, contents(t, root)) {
		t.Error("Archive failed, and changed files")
	}
}

func TestValidate(t *testing.T) {
	for _, samples := range []map[string]sample{agreed, stricter} {
		for name, s := range samples {
			t.Run(name, func(t *testing.T) {
				root := checkout(t, s.repository("cart"))
				problems, err := Validate(root.FS(), "cart")
				must(t, err)
				if (problems == nil) != (s.says == "") || !strings.Contains(strings.Join(problems, "\n"), s.says) {
					t.Fatalf("got %q, want %q", problems, s.says)
				}
				for _, problem := range problems {
					if !strings.HasPrefix(problem, changesDir+"/cart/") || !strings.Contains(problem, "; ") {
						t.Errorf("%q lacks a file or a fix", problem)
					}
				}
				if problems != nil {
					refusesToArchive(t, root, s.says)
				}
			})
		}
	}
}

type unreadable struct{}

func (unreadable) Open(string) (fs.File, error) { return nil, fs.ErrPermission }

func TestWhatCannotBeReadIsAnErrorAndNoProblem(t *testing.T) {
	if problems, err := Validate(unreadable{}, "cart"); problems != nil || !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %q, %v", problems, err)
	}
	if problems, err := Validate(checkout(t, nil).FS(), "cart"); len(problems) != 3 || err != nil {
		t.Errorf("for no change at all, got %q, %v", problems, err)
	}
}

func TestCheckID(t *testing.T) {
	must(t, errors.Join(CheckID("add-cart"), CheckID("2fa")))
	for _, id := range []string{"", "../../x", "a/b", "Cart", "-a", "a--b", "a.lock", "archive", strings.Repeat("a", 65)} {
		if err := CheckID(id); err == nil || !strings.Contains(err.Error(), strconv.Quote(id)) {
			t.Errorf("%q gives %v", id, err)
		}
		if problems, _ := Validate(unreadable{}, id); problems == nil {
			t.Errorf("%q is valid", id)
		}
	}
}

func TestArchive(t *testing.T) {
	const tasks = "## 1. Cart\n- [ ] 1.1 Keep [ ] here\n  * []\n1. [x] Done\n- [a](link)\n"
	const ticked = "## 1. Cart\n- [x] 1.1 Keep [ ] here\n  * [x]\n1. [x] Done\n- [a](link)\n"
	limit := strings.Replace(requirement("Limit"), "do it", "do more", 1)
	delta := expiry + modified + limit + removed + "### Requirement: Wish list\n" +
		renamed + renaming("Cart size", "Limit")
	want := strings.NewReplacer(requirement("Cart size"), limit, requirement("Wish list"), "", "## Notes",
		requirement("Expiry")+"## Notes").Replace(cartSpec)

	for _, form := range []func(string) string{strings.Clone, windows} {
		files := sample{delta: delta, files: testenv.Files{"tasks.md": form(tasks),
			"specs/pay/spec.md": "## Purpose\nPaying.\n" + expiry}}.repository("cart")
		files[cartFile] = form(cartSpec)
		root := checkout(t, files)
		must(t, Archive(root, "cart", day))
		got := contents(t, root)
		for name, want := range map[string]string{
			cartFile:                         form(want),
			archived + "/tasks.md":           form(ticked),
			archived + "/specs/cart/spec.md": delta,
			changesDir + "/cart/tasks.md":    "",
			specsDir + "/pay/spec.md": "# pay Specification\n\n## Purpose\n\nPaying.\n\n" +
				"This spec holds the requirements for pay, which began with the change cart.\n\n" +
				"## Requirements\n\n" + strings.TrimSuffix(requirement("Expiry"), "\n"),
		} {
			if got[name] != want {
				t.Errorf("%s:\n got %q\nwant %q", name, got[name], want)
			}
		}
		refusesToArchive(t, root, "missing")
		testenv.Write(t, root.Name(), files)
		refusesToArchive(t, root, "same day")
	}
}

func TestARetiredCapabilityIsGone(t *testing.T) {
	root := checkout(t, agreed["retire"].repository("cart"))
	must(t, Archive(root, "cart", day))
	if _, err := root.Stat(path.Dir(cartFile)); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func TestASpecThatCannotBeReadAsOneIsLeftAlone(t *testing.T) {
	for _, text := range []string{"# Cart\n", cartSpec + "```\n"} {
		files := agreed["added"].repository("cart")
		files[cartFile] = text
		refusesToArchive(t, checkout(t, files), "mend that file")
	}
}

func TestLinksAreNotFollowed(t *testing.T) {
	for _, name := range []string{"openspec", cartFile, path.Dir(cartFile), archiveDir,
		changesDir + "/cart/tasks.md", changesDir + "/cart/specs/cart"} {
		root := checkout(t, agreed["added"].repository("cart"))
		must(t, root.Mkdir(archiveDir, 0o755))
		must(t, root.Rename(name, name+"-real"))
		must(t, root.Symlink(path.Base(name)+"-real", name))
		refusesToArchive(t, root, name+": it is a link")
	}
}

func TestAFailedLastStepTakesBackTheOthers(t *testing.T) {
	s := agreed["retire"]
	files := s.repository("cart")
	files[changesDir+"/cart/specs/shop/pay/spec.md"] = expiry
	root := checkout(t, files)
	before := contents(t, root)
	c := load(root.FS(), "cart")
	if err := c.archive(root, "no/such/folder"); err == nil || len(c.writes) != 3 {
		t.Fatalf("got %v after %q", err, c.targets())
	}
	if after := contents(t, root); !maps.Equal(before, after) {
		t.Errorf("before: %q\nafter: %q", before, after)
	}
}
