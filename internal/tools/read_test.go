package tools

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestRead(t *testing.T) {
	dir := folderOf(t, testenv.Files{
		"three": "one\r\ntwo\nthree", "empty": "", "image": "PNG\x00", "latin1": "caf\xe9",
		"long": strings.Repeat("x", 1<<20) + "\nnext\n",
		"many": strings.Repeat("x\n", 3000),
		"wide": strings.Repeat(strings.Repeat("x", 1000)+"\n", 100),
	})
	r := rootOf(mount("", dir))
	r.use(t, "Read", `{"file_path": "three", "pages": "ignored"}`).is("1\tone", "2\ttwo", "3\tthree")
	r.use(t, "Read", `{"file_path": "three", "offset": 2, "limit": 1}`).is("2\ttwo",
		"[Cut: the file goes on at offset 3.]")
	r.use(t, "Read", `{"file_path": "three", "offset": 3, "limit": 1}`).is("3\tthree")
	r.use(t, "Read", `{"file_path": "three", "offset": 9}`).fails("past its last line, 3")
	r.use(t, "Read", `{"file_path": "empty"}`).is("[The file is empty.]")
	r.use(t, "Read", `{"file_path": "latin1"}`).is("1\tcaf\uFFFD")
	r.use(t, "Read", `{"file_path": "image"}`).fails("binary")
	r.use(t, "Read", `{"file_path": "long"}`).has("x [cut]\n2\tnext")
	r.use(t, "Read", `{"file_path": "many", "limit": 9999}`).has("goes on at offset 2001")
	r.use(t, "Read", `{"file_path": "wide"}`).has("goes on at offset 50")
	r.use(t, "Read", `{"file_path": "."}`).fails("Glob lists")
	r.use(t, "Read", `{"file_path": "a\u0000b"}`).fails("cannot read")
	r.use(t, "Read", `{}`).fails("file_path")
}

func TestGrep(t *testing.T) {
	r := rootOf(mount("", folderOf(t, testenv.Files{
		"a.go": "one\ntwo\nCart\nfour\nfive\ncart\n", "sub/b.md": "cart\n", "image": "cart\x00",
		"min.js": strings.Repeat("x", 5000) + "needle" + strings.Repeat("x", 5000),
	})))
	r.use(t, "Grep", `{"pattern": "cart"}`).is("a.go:6:cart", "sub/b.md:1:cart")
	r.use(t, "Grep", `{"pattern": "cart", "-i": true, "output_mode": "count"}`).is("a.go:2", "sub/b.md:1")
	r.use(t, "Grep", `{"pattern": "cart", "output_mode": "files_with_matches", "glob": "*.{md,txt}"}`).is("sub/b.md")
	r.use(t, "Grep", `{"pattern": "cart", "glob": "!*.go"}`).is("sub/b.md:1:cart")
	r.use(t, "Grep", `{"pattern": "cart", "-i": true, "-C": 1, "path": "a.go"}`).
		is("a.go-2-two", "a.go:3:Cart", "a.go-4-four", "a.go-5-five", "a.go:6:cart")
	r.use(t, "Grep", `{"pattern": "Cart", "-B": 2, "-A": -1}`).is("a.go-1-one", "a.go-2-two", "a.go:3:Cart")
	r.use(t, "Grep", `{"pattern": "cart", "head_limit": 1}`).is("a.go:6:cart",
		"[Cut: there is more. Narrow the pattern or the path.]")
	r.use(t, "Grep", `{"pattern": "needle"}`).has("min.js:1:[cut] x", "xneedlex", "x [cut]")
	r.use(t, "Grep", `{"pattern": "cart("}`).fails("RE2")
	r.use(t, "Grep", `{"pattern": "x", "glob": "[a"}`).fails("not a glob")
	r.use(t, "Grep", `{"pattern": "x", "output_mode": "all"}`).fails("use content")
}

func TestGrepSaysWhatItMissed(t *testing.T) {
	dir := folderOf(t, testenv.Files{"huge": "text\n", "one-line": strings.Repeat("x", maxLineBytes) + "needle"})
	check(t, os.Truncate(filepath.Join(dir, "huge"), maxGrepFileBytes+1))
	rootOf(mount("", dir)).use(t, "Grep", `{"pattern": "needle"}`).has("No matches",
		"too large to search in full: 2, such as huge")
}

func TestSearchesSkipWhatGitIgnores(t *testing.T) {
	dir := testenv.Repo(t, testenv.Files{".gitignore": "node_modules/\n*.log\n", "src/a.js": "word"})
	testenv.Write(t, dir,
		testenv.Files{"node_modules/x/b.js": "word", "src/run.log": "word", "new/c.js": "word", "new/c.log": "word"})
	r := rootOf(mount("", dir))
	r.use(t, "Grep", `{"pattern": "word", "output_mode": "files_with_matches"}`).is("new/c.js", "src/a.js")
	r.use(t, "Glob", `{"pattern": "*", "path": "src"}`).is("src/a.js")
	r.use(t, "Glob", `{"pattern": "**", "path": "node_modules"}`).is("node_modules/x/b.js")
	r.use(t, "Glob", `{"pattern": "**", "path": "node_modules/x"}`).is("node_modules/x/b.js")
	r.use(t, "Read", `{"file_path": "src/run.log"}`).is("1\tword")

	name := filepath.Base(dir)
	rootOf(mount("", filepath.Dir(dir))).use(t, "Glob", `{"pattern": "**/*.js"}`).is(name+"/new/c.js", name+"/src/a.js")
}

func TestCallsStopWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, tool := range rootOf(mount("", folderOf(t, testenv.Files{"a": "x"}))).Reading() {
		if _, err := tool.Call(ctx, []byte(`{"file_path": "a", "pattern": "a"}`)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", tool.Name, err)
		}
	}
}
