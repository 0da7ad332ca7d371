package fence

import (
	"errors"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestGraft(t *testing.T) {
	const toFile, toFolder = "rm -r notes; echo file > notes", "rm a; mkdir a; echo below > a/b"
	w := startWork(t, testenv.Repo(t, testenv.Files{"a": "a\n", "notes/old": "old\n"}))
	commitOf := func(script string) string {
		sh(t, w.Dir, "git reset -q --hard; git clean -qfd; "+script)
		return must(w.Commit(t.Context(), "Work")).Commit
	}
	for _, c := range []struct{ head, added, want string }{
		{":", toFile, "a:a notes:file"},
		{toFile, toFolder, "a/b:below notes:file"},
		{"echo same > a", "echo same > a; rm notes/old", "a:same"},
		{"echo ours > a", "echo theirs > a", "conflict over a"},
		{"rm a", "chmod +x a", "conflict over a"},
		{"echo new > notes/new", toFile, "conflict over notes"},
		{toFile, "echo new > notes/new", "conflict over notes"},
	} {
		graft := Graft{
			Head: commitOf(c.head), Commit: commitOf(c.added), Branch: BranchPrefix + "build", Base: w.base, Message: "Both",
		}
		head, err := w.m.Graft(t.Context(), w.repo, graft)
		var got string
		if conflict, ok := errors.AsType[*ConflictError](err); ok {
			got = "conflict over " + strings.Join(conflict.Paths, " ")
		} else {
			got = sh(t, w.m.Dir(w.repo), "git grep . "+must(head, err)+" | cut -d: -f2- | xargs")
		}
		if got != c.want {
			t.Errorf("%q and then %q: got %q, want %q", c.head, c.added, got, c.want)
		}
	}
}
