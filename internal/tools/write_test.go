package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestEditAndWriteKeepToTheirScope(t *testing.T) {
	outside := folderOf(t, testenv.Files{"theirs": "theirs"})
	dir := folderOf(t, testenv.Files{"src/a.txt": "one\r\ntwo\r\ntwo\r\n", "main.go": "package main"})
	check(t, os.Symlink("../main.go", filepath.Join(dir, "src/near")), os.Symlink(outside, filepath.Join(dir, "src/far")))
	writing := rootOf(mount("", dir)).Writing([]string{"src/**"})
	edit, write := writing[0], writing[1]

	for input, says := range map[string]string{
		"main.go": "outside your scope", "src/../main.go": "outside your scope", "src/near": "outside your scope",
		"src/far/theirs": "outside your scope", "src/far/new": "outside your scope",
		"../x": "outside", outside + "/theirs": "outside",
		"src/.git/config": "outside your scope", "src/": "folder",
	} {
		if got := use(t, write, `{"file_path": %q, "content": "mine"}`, input); got.err == nil ||
			!strings.Contains(got.err.Error(), says) {
			t.Errorf("Write %s = %q, %v; want %q", input, got.text, got.err, says)
		}
	}
	for old, says := range map[string]string{"two": "occurs 2 times", "three": "not in it", "": "not in it"} {
		if got := use(t, edit, `{"file_path": "src/a.txt", "old_string": %q, "new_string": "x"}`, old); got.err == nil ||
			!strings.Contains(got.err.Error(), says) {
			t.Errorf("Edit of %q = %q, %v; want %q", old, got.text, got.err, says)
		}
	}
	use(t, edit, `{"file_path": "src/a.txt", "old_string": "one\ntwo", "new_string": "1\n2"}`).is("Saved src/a.txt.")
	use(t, write, `{"file_path": %q, "content": "new"}`, dir+"/src/deep/b.txt").is("Saved src/deep/b.txt.")

	for path, want := range map[string]string{
		dir + "/src/a.txt": "1\r\n2\r\ntwo\r\n", dir + "/src/deep/b.txt": "new", dir + "/main.go": "package main",
		outside + "/theirs": "theirs",
	} {
		if got, err := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
		}
	}
}

// BenchmarkRefusal is the gate's whole decision on a Write: its input checked
// against the schema, and the path held against the scope.
func BenchmarkRefusal(b *testing.B) {
	write := rootOf(mount("", b.TempDir())).Writing([]string{"cmd/shop/main.go",
		"internal/cart/**", "go.mod", "go.sum"})[1]
	input := []byte(`{"file_path": "internal/till/till.go", "content": "package till"}`)
	for b.Loop() {
		if _, err := write.Call(b.Context(), input); err == nil {
			b.Fatal("it was written")
		}
	}
}
