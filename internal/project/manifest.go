package project

import (
	"path"
	"slices"
	"strings"
)

// locks maps a manifest to the files that its tools rewrite beside it.
var locks = map[string][]string{
	"go.mod":  {"go.sum", "go.work.sum"},
	"go.work": {"go.work.sum"},
	"package.json": {"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock",
		"bun.lockb"},
	"pnpm-workspace.yaml": {"pnpm-lock.yaml"},
	"pyproject.toml":      {"uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"},
	"Pipfile":             {"Pipfile.lock"},
	"requirements.in":     {"requirements.txt"},
	"setup.py":            nil,
	"setup.cfg":           nil,
	"Cargo.toml":          {"Cargo.lock"},
	"pom.xml":             nil,
	"Gemfile":             {"Gemfile.lock"},
	"composer.json":       {"composer.lock"},
}

// sharedLocks are those that can serve a whole workspace.
var sharedLocks = []string{"package-lock.json", "yarn.lock", "pnpm-lock.yaml", "uv.lock", "Cargo.lock"}

// WorkspaceLocks returns the lock files above the manifests among files. A
// workspace has one for all its members, which a change to any of them rewrites.
func WorkspaceLocks(files []string) (found []string) {
	for _, file := range files {
		for _, lock := range locks[path.Base(file)] {
			for dir := path.Dir(path.Clean(file)); dir != path.Dir(dir) && slices.Contains(sharedLocks, lock); {
				dir = path.Dir(dir)
				found = append(found, path.Join(dir, lock))
			}
		}
	}
	return found
}

// IsManifest reports whether a path is a manifest of dependencies or a lock file.
func IsManifest(name string) bool {
	dir, base := path.Split(name)
	for manifest, files := range locks {
		if base == manifest || slices.Contains(files, base) {
			return true
		}
	}
	ext := path.Ext(base)
	return ext == ".gemspec" ||
		(ext == ".txt" || ext == ".in") && (strings.Contains(base, "requirements") || path.Base(dir) == "requirements")
}
