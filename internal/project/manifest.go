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
	"setup.py":            nil,
	"setup.cfg":           nil,
	"Cargo.toml":          {"Cargo.lock"},
	"pom.xml":             nil,
	"Gemfile":             {"Gemfile.lock"},
	"composer.json":       {"composer.lock"},
}

// locksOf returns the names of a manifest's lock files.
func locksOf(manifest string) []string {
	if stem, ok := strings.CutSuffix(path.Base(manifest), ".in"); ok && IsManifest(manifest) {
		return []string{stem + ".txt"}
	}
	return locks[path.Base(manifest)]
}

// sharedLocks are the lock files that can serve a whole workspace.
var sharedLocks = []string{"package-lock.json", "yarn.lock", "pnpm-lock.yaml", "uv.lock", "Cargo.lock"}

// WorkspaceLocks returns the lock files above the manifests among files. A workspace has one lock file for all its
// members, and a change to any member's manifest rewrites it.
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

// IsLock reports whether a path is a file that only a package manager writes.
func IsLock(name string) bool {
	for _, files := range locks {
		if slices.Contains(files, path.Base(name)) {
			return true
		}
	}
	return false
}

// IsManifest reports whether a path is a manifest of dependencies or a lock file.
func IsManifest(name string) bool {
	dir, base := path.Split(name)
	if _, listed := locks[base]; listed || IsLock(name) {
		return true
	}
	ext := path.Ext(base)
	return ext == ".gemspec" ||
		(ext == ".txt" || ext == ".in") && (strings.Contains(base, "requirements") || path.Base(dir) == "requirements")
}
