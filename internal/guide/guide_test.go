package guide

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// checkout writes files, beside a secret. One whose content is "-> target" is a link.
func checkout(t *testing.T, files testenv.Files) fs.FS {
	outside := t.TempDir()
	dir := filepath.Join(outside, "checkout")
	testenv.Write(t, outside, testenv.Files{"secret": "outside", "checkout/.git/config": "inside .git"})
	testenv.Write(t, dir, files)
	for name, content := range files {
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			link := filepath.Join(dir, name)
			_ = os.Remove(link)
			if err := os.Symlink(strings.Replace(target, "$OUTSIDE", outside, 1), link); err != nil {
				t.Fatal(err)
			}
		}
	}
	return os.DirFS(dir) // unlike an os.Root, it would follow a link outside
}

func TestRead(t *testing.T) {
	nested := testenv.Files{
		"AGENTS.md": "top", "web/AGENTS.md": "web", "web/cart/CLAUDE.md": "cart @rules.md", "web/cart/rules.md": "rules",
		"web/[id]/AGENTS.md": "id", "web/app.js": "", "api/AGENTS.md": "api",
	}
	for name, c := range map[string]struct {
		files      testenv.Files
		todo, want string
	}{
		"none":      {testenv.Files{"README.md": "x", "AGENTS.md": " \n", "CLAUDE.md/x": "x"}, "", ""},
		"both":      {testenv.Files{"AGENTS.md": "a\n", "CLAUDE.md": "c\n"}, "", "AGENTS.md a CLAUDE.md c"},
		"identical": {testenv.Files{"AGENTS.md": "a\nb\n", "CLAUDE.md": "\uFEFFa\r\nb\r\n"}, "", "AGENTS.md a b"},
		"UTF-16":    {testenv.Files{"AGENTS.md": "\xff\xfea\x00\r\x00\n\x00"}, "", "AGENTS.md a"},
		"linked":    {testenv.Files{"AGENTS.md": "-> CLAUDE.md", "CLAUDE.md": "c"}, "", "AGENTS.md c"},
		"each other": {testenv.Files{"AGENTS.md": "@CLAUDE.md", "CLAUDE.md": "@AGENTS.md"}, "",
			"AGENTS.md @CLAUDE.md CLAUDE.md @AGENTS.md"},
		"imports": {
			testenv.Files{"CLAUDE.md": "-> docs/ai.md", "docs/ai.md": `(@a.md#top), **@my\ b.md**.`, "docs/a.md": "@../c",
				"docs/my b.md": "b", "c": "c"},
			"", `CLAUDE.md (@a.md#top), **@my\ b.md**. docs/a.md @../c docs/my b.md b c c`,
		},
		"not imports": {
			testenv.Files{"AGENTS.md": "me@a ` @a ` @team @a/b @logo\n```\n@a\n```", "a": "a", "logo": "\x00"},
			"", "AGENTS.md me@a ` @a ` @team @a/b @logo ``` @a ```",
		},
		"outside": {
			testenv.Files{
				"AGENTS.md": "@../secret @/a @~/a @.git/config @up/secret @git @loop", "CLAUDE.md": "-> $OUTSIDE/secret",
				"a": "a", "up": "-> ..", "git": "-> .git/config", "loop": "-> loop",
			},
			"../x /x up/ up/x", "AGENTS.md @../secret @/a @~/a @.git/config @up/secret @git @loop",
		},
		"five hops": {
			testenv.Files{"AGENTS.md": "@1", "1": "@2", "2": "@3", "3": "@4", "4": "@5", "5": "@6", "6": "far"},
			"", "AGENTS.md @1 1 @2 2 @3 3 @4 4 @5 5 @6",
		},
		"no todo": {nested, "", "AGENTS.md top"},
		"a file":  {nested, "web/app.js", "AGENTS.md top web/AGENTS.md web"},
		"a new file": {nested, "web/cart/new/x.js",
			"AGENTS.md top web/AGENTS.md web web/cart/CLAUDE.md cart @rules.md web/cart/rules.md rules"},
		"brackets": {nested, "web/[id]/x.js api/",
			"AGENTS.md top api/AGENTS.md api web/AGENTS.md web web/[id]/AGENTS.md id"},
		"a pattern": {nested, "{api,web}/**/*.js", "AGENTS.md top web/AGENTS.md web"},
		"a folder":  {testenv.Files{"a/b/c/AGENTS.md": "c", "d/AGENTS.md": "d"}, "a/", "a/b/c/AGENTS.md c"},
		"installed": {
			testenv.Files{"a/AGENTS.md": "a", "a/node_modules/x/CLAUDE.md": "x", "a/node_modules/x/x.js": "",
				".venv/y/AGENTS.md": "y"},
			". **/*.js", "a/AGENTS.md a",
		},
		"siblings": {testenv.Files{"a/AGENTS.md": "same", "a/b/AGENTS.md": "same", "c/AGENTS.md": "same"}, ".",
			"a/AGENTS.md same c/AGENTS.md same"},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := Read(checkout(t, c.files), strings.Fields(c.todo), 4000)
			if got := strings.Join(strings.Fields(strings.ReplaceAll(text, "--- ", "")), " "); got != c.want || err != nil {
				t.Errorf("got %q, %v\nwant %q", got, err, c.want)
			}
		})
	}
}

func TestALongGuideCrowdsOutNoOther(t *testing.T) {
	fsys := checkout(t, testenv.Files{"AGENTS.md": strings.Repeat("é", 1<<20), "web/AGENTS.md": "Use tabs."})
	text, err := Read(fsys, []string{"web/x"}, 1000)
	if err != nil || len(text) < 850 || !strings.HasSuffix(text, cutNote+"\n\n--- web/AGENTS.md\nUse tabs.") {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestTheLimitHolds(t *testing.T) {
	files := fstest.MapFS{"AGENTS.md": {}}
	for i := range 2 * maxFiles {
		files["AGENTS.md"].Data = fmt.Appendf(files["AGENTS.md"].Data, "@%d\n", i)
		files[fmt.Sprint(i)] = &fstest.MapFile{Data: []byte(strings.Repeat("é", i+1))}
	}
	for limit := 0; limit < 20_000; limit += 97 {
		text, err := Read(files, nil, limit)
		if err != nil || len(text) > limit || !utf8.ValidString(text) || limit > 0 && !strings.HasSuffix(text, moreNote) {
			t.Fatalf("for %d bytes, got %q, %v", limit, text, err)
		}
	}
}

type unreadable struct{ fstest.MapFS }

func (unreadable) Open(string) (fs.File, error) { return nil, fs.ErrPermission }

func TestAnErrorIsNotAnEmptyGuide(t *testing.T) {
	if _, err := Read(unreadable{fstest.MapFS{"AGENTS.md": {}}}, nil, 1000); err == nil {
		t.Error("got no error")
	}
}
