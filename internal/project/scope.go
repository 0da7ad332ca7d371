package project

import (
	"errors"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// Brackets are far more often a web framework's route than a character class.
var brackets = strings.NewReplacer("[", `\[`, "]", `\]`)

// IsGlob reports whether a name is a pattern that can match several paths.
func IsGlob(name string) bool { return strings.ContainsAny(name, "*?{") }

// Scope returns what a list of paths, folders and globs covers, with the lock files
// that its manifests imply. It leaves out an entry that CheckPath refuses.
func Scope(files []string) tools.Scope {
	var scope tools.Scope
	seen := map[string]bool{}
	add := func(glob string) {
		if !seen[glob] {
			seen[glob] = true
			scope = append(scope, glob)
		}
	}
	for _, file := range files {
		if CheckPath(file) != nil {
			continue
		}
		glob := brackets.Replace(path.Clean(file))
		dir, base := path.Split(glob)
		switch {
		case glob == "." || strings.HasSuffix(file, "/"):
			add(path.Join(glob, "**"))
		case IsGlob(base) || IsManifest(base):
			add(glob)
		default: // only the tree can tell whether this is a file or a folder
			add(glob)
			add(glob + "/**")
		}
		for _, lock := range locksOf(glob) {
			add(dir + lock)
		}
	}
	return scope
}

// CheckPath refuses a path, folder or glob that may lead out of the repository.
// Its error continues a sentence that names the path.
func CheckPath(name string) error {
	// Each alternative in braces can start a path, or be a part of one.
	parts := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("/{,}", r) })
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("is blank; name a path, or remove it")
	case path.IsAbs(name) || strings.HasPrefix(name, "~/") || strings.HasPrefix(name, "{/"):
		return errors.New("is absolute; write it relative to the repository's root")
	case slices.Contains(parts, ".."):
		return errors.New(`can lead outside the repository; write it from the root, without ".."`)
	case slices.ContainsFunc(parts, func(part string) bool { return strings.EqualFold(part, ".git") }):
		return errors.New("is in .git, which no todo can change; remove it")
	case strings.Contains(name, `\`) || strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("has a backslash or a control character; separate folders with /, and escape nothing")
	case !doublestar.ValidatePattern(brackets.Replace(name)):
		return errors.New("is not a valid glob; balance its braces")
	}
	return nil
}
