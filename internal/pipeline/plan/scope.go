package plan

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// Scope returns the todo's files, the lock files that they imply, and the
// generated files, which are written in the same way and open to every todo.
func (t Todo) Scope(generated []string) tools.Scope {
	return project.Scope(slices.Concat(t.Files, project.WorkspaceLocks(t.Files), generated))
}

// Scope returns the union of the todos' scopes.
func (p Plan) Scope(generated []string) tools.Scope {
	var files []string
	for _, t := range p.Todos {
		files = append(files, t.Files...)
	}
	return project.Scope(slices.Concat(files, project.WorkspaceLocks(files), generated))
}

// Overlaps reports whether two todos may share a file. It never misses an overlap, but may report one between two
// globs that share no file.
func (t Todo) Overlaps(other Todo) bool {
	theirs := other.Scope(nil)
	for _, a := range t.Scope(nil) {
		for _, b := range theirs {
			if meet(segments(a), segments(b)) {
				return true
			}
		}
	}
	return false
}

// segments splits a glob by folder. If braces hold a slash or a **, they and the rest of the glob become **, which
// matches any number of folders.
func segments(glob string) []string {
	parts := strings.Split(glob, "/")
	for i, part := range parts {
		if strings.Count(part, "{") != strings.Count(part, "}") ||
			strings.Contains(part, "{") && strings.Contains(part, "**") {
			return append(parts[:i], "**")
		}
	}
	return parts
}

// meet reports whether some path may match both a and b.
func meet(a, b []string) bool {
	switch {
	case len(a) == 0 || len(b) == 0:
		return !slices.ContainsFunc(slices.Concat(a, b), func(part string) bool { return part != "**" })
	case a[0] != "**" && b[0] != "**":
		return namesMeet(a[0], b[0]) && meet(a[1:], b[1:])
	case a[len(a)-1] != "**" && b[len(b)-1] != "**":
		return namesMeet(a[len(a)-1], b[len(b)-1])
	}
	return true
}

var unescape = strings.NewReplacer(`\`, "")

func namesMeet(a, b string) bool {
	switch {
	case !project.IsGlob(a):
		return doublestar.MatchUnvalidated(b, unescape.Replace(a))
	case !project.IsGlob(b):
		return namesMeet(b, a)
	}
	head := func(glob string) string { return glob[:strings.IndexAny(glob, "*?{")] }
	tail := func(glob string) string { return glob[strings.LastIndexAny(glob, "*?}")+1:] }
	return (strings.HasPrefix(head(a), head(b)) || strings.HasPrefix(head(b), head(a))) &&
		(strings.HasSuffix(tail(a), tail(b)) || strings.HasSuffix(tail(b), tail(a)))
}
