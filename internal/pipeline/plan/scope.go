package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// Scope returns the todo's files, the lock files that they imply, and the
// generated files, which are written in the same way and open to every todo.
func (t Todo) Scope(generated []string) tools.Scope {
	return scopeOf(slices.Concat(t.Files, generated))
}

// Scope returns the union of the todos' scopes.
func (p Plan) Scope(generated []string) tools.Scope {
	var files []string
	for _, t := range p.Todos {
		files = append(files, t.Files...)
	}
	return scopeOf(append(files, generated...))
}

// Brackets are far more often a web framework's route than a character class.
var brackets = strings.NewReplacer("[", `\[`, "]", `\]`)

func isGlob(name string) bool { return strings.ContainsAny(name, "*?{") }

func scopeOf(files []string) tools.Scope {
	var scope tools.Scope
	seen := map[string]bool{}
	add := func(glob string) {
		if !seen[glob] {
			seen[glob] = true
			scope = append(scope, glob)
		}
	}
	for _, file := range files {
		if lintPath(file) != nil {
			continue
		}
		glob := brackets.Replace(path.Clean(file))
		dir, base := path.Split(glob)
		switch {
		case glob == "." || strings.HasSuffix(file, "/"):
			add(path.Join(glob, "**"))
		case isGlob(base) || IsManifest(base):
			add(glob)
		default: // only the tree can tell whether this is a file or a folder
			add(glob)
			add(glob + "/**")
		}
		for _, lock := range locks[base] {
			add(dir + lock)
		}
	}
	return scope
}

// Overlaps reports whether two todos may share a file. It never misses one, and
// may see one between two globs that share none.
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

// segments splits a glob by folder. Braces that hold a slash or a ** stand,
// with all after them, for any number of folders.
func segments(glob string) []string {
	parts := strings.Split(glob, "/")
	for i, part := range parts {
		if strings.Count(part, "{") != strings.Count(part, "}") || strings.Contains(part, "{") && strings.Contains(part, "**") {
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
	case !isGlob(a):
		return doublestar.MatchUnvalidated(b, unescape.Replace(a))
	case !isGlob(b):
		return namesMeet(b, a)
	}
	head := func(glob string) string { return glob[:strings.IndexAny(glob, "*?{")] }
	tail := func(glob string) string { return glob[strings.LastIndexAny(glob, "*?}")+1:] }
	return (strings.HasPrefix(head(a), head(b)) || strings.HasPrefix(head(b), head(a))) &&
		(strings.HasSuffix(tail(a), tail(b)) || strings.HasSuffix(tail(b), tail(a)))
}
