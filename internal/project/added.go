package project

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Edit is a file before and after a change. A side with no file is empty.
type Edit struct{ Path, Old, New string }

// NewPackages are the dependencies that a change brings in.
type NewPackages struct {
	Direct   []string // named by a manifest
	Indirect []string // named only by a lock file
	Unread   []string // manifests and lock files that could not be read, and may name more
}

// String is a line for the owner, or "" if nothing is new.
func (n NewPackages) String() string {
	var sentences []string
	say := func(format string, names []string) {
		const most = 30
		text := prose.Line(strings.Join(names[:min(len(names), most)], ", "), 2000)
		if len(names) > most {
			text += fmt.Sprintf(" and %d more", len(names)-most)
		}
		if len(names) > 0 {
			sentences = append(sentences, fmt.Sprintf(format, text))
		}
	}
	say("New packages: %s.", n.Direct)
	say("New indirect packages: %s.", n.Indirect)
	say("New packages may be named in %s, which could not be read.", n.Unread)
	return strings.Join(sentences, " ")
}

// packages is what one file names.
type packages struct{ direct, indirect []string }

// NamesPackages reports whether Added reads a file.
func NamesPackages(name string) bool { return readerOf(name) != nil }

// Added compares the edits together, so a package that moves between manifests is not new.
func Added(edits []Edit) (added NewPackages) {
	known, declared := map[string]bool{}, map[string]bool{}
	for _, edit := range edits {
		read := readerOf(edit.Path)
		if read == nil {
			continue
		}
		// If the old file cannot be read, more packages count as new, which errs on the safe side.
		old, _ := read(clean(edit.Old))
		for _, name := range old.direct {
			known[name], declared[name] = true, true
		}
		for _, name := range old.indirect {
			known[name] = true
		}
		if edit.New == "" {
			continue
		}
		now, err := read(clean(edit.New))
		if err != nil {
			added.Unread = append(added.Unread, edit.Path)
		}
		added.Direct, added.Indirect = append(added.Direct, now.direct...), append(added.Indirect, now.indirect...)
	}
	without := func(names []string, others map[string]bool) []string {
		names = slices.DeleteFunc(names, func(name string) bool { return name == "" || others[name] })
		slices.Sort(names)
		return slices.Compact(names)
	}
	added.Direct = without(added.Direct, declared)
	for _, name := range added.Direct {
		known[name] = true
	}
	added.Indirect = without(added.Indirect, known)
	return added
}

func readerOf(name string) func(text string) (packages, error) {
	switch path.Base(name) {
	case "go.mod":
		return readGoMod
	case "package.json":
		return readPackageJSON
	case "package-lock.json", "npm-shrinkwrap.json":
		return readNpmLock
	case "yarn.lock", "pnpm-lock.yaml":
		return readYarnLock
	case "pyproject.toml":
		return readPyproject
	case "setup.py", "setup.cfg":
		return readSetupPy
	case "Cargo.toml":
		return readCargoToml
	case "Cargo.lock", "uv.lock", "poetry.lock":
		return readTomlLock
	case "pom.xml":
		return readPom
	case "CMakeLists.txt":
		return readCMake
	}
	switch ext := path.Ext(name); {
	case ext == ".cmake":
		return readCMake
	case IsManifest(name) && (ext == ".txt" || ext == ".in"):
		return readRequirements
	}
	return nil
}
