package project

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// SetUp is how a checkout gets its dependencies. Its paths and globs are relative
// to the checkout.
type SetUp struct {
	// Install runs in a clean checkout, and obeys the lock files.
	Install string
	// Update runs in place of Install after a manifest was edited, and brings the lock files up to date.
	Update string
	// Tidy runs in place of Update once the work is done, when it is known what the code uses.
	Tidy string
	// Compile has, by manifest, a command that runs before Update or Tidy only if that manifest was edited.
	Compile map[string]string
	// Prepare is the part of Install that builds from the sources. It runs again on a copy of Install's result.
	Prepare string

	// Inputs are the files that decide Install's result. With none, the result is not kept.
	Inputs []string
	// Importers are the sources from which Update learns what is needed.
	Importers []string
	// Builds are the folders in which a compiler keeps work that saves time in the next run.
	Builds []string
	// Scratch are the folders that Install makes, and that must not outlast their sources.
	Scratch []string
}

func (s *SetUp) add(dir string, other SetUp) {
	update := cmp.Or(other.Update, other.Install)
	s.Install = and(s.Install, within(dir, other.Install))
	s.Update = and(s.Update, within(dir, update))
	s.Tidy = and(s.Tidy, within(dir, cmp.Or(other.Tidy, update)))
	s.Prepare = and(s.Prepare, within(dir, other.Prepare))
	for manifest, command := range other.Compile {
		if s.Compile == nil {
			s.Compile = map[string]string{}
		}
		s.Compile[path.Join(dir, manifest)] = within(dir, command)
	}
	under := func(dir string, names []string) (paths []string) {
		for _, name := range names {
			name = path.Join(dir, name)
			if fs.ValidPath(name) {
				paths = append(paths, name)
			}
		}
		return paths
	}
	s.Inputs = append(s.Inputs, under(literal(dir), other.Inputs)...)
	s.Importers = append(s.Importers, under(literal(dir), other.Importers)...)
	s.Builds = append(s.Builds, under(dir, other.Builds)...)
	s.Scratch = append(s.Scratch, under(dir, other.Scratch)...)
}

// Relock returns the command that brings the lock files up to date with the edited manifests, and installs
// what they name. It is final once the work is done.
func (s SetUp) Relock(edited []string, final bool) string {
	var commands []string
	for _, manifest := range slices.Sorted(slices.Values(edited)) {
		commands = append(commands, s.Compile[manifest])
	}
	if final {
		return and(append(commands, s.Tidy)...)
	}
	return and(append(commands, s.Update)...)
}

// installed are the names of what a package manager makes, as opposed to a build script.
var installed = []string{"node_modules", ".pnp.*", ".venv", "*.egg-info", "_version.py", "*.so", cmakeBuild}

// IsInstalled reports whether a file or folder is one that a package manager makes, by its name.
func IsInstalled(name string) bool {
	return matchesAny(installed, path.Base(name))
}

// LitterOf returns what any command of a manifest's tool may write beside it, or "". A folder ends in a slash.
func LitterOf(manifest string) string {
	switch dir, base := path.Split(manifest); base {
	case "go.work":
		return dir + "go.work.sum"
	case "pom.xml":
		return dir + "target/"
	}
	return ""
}

// Keeps reports whether a file or folder that Install has made is right for any
// commit with the same inputs.
func (s SetUp) Keeps(name string) bool {
	if matchesAny(s.Scratch, name) {
		return false
	}
	return s.Prepare == "" || IsManifest(name) || IsInstalled(name) || strings.Contains("/"+name+"/", "/.yarn/")
}
