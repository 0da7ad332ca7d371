package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
)

// What a repository's folder in the home's cache holds, besides its caches.
const (
	keptDir    = "setups"
	slotsDir   = "checkouts"
	resultsDir = "results"

	useLock   = "use.lock"   // shared by all who use the folder; the sweep needs it alone
	setUpLock = "setup.lock" // held while a result is made or lent, so that it is made once
)

// forCredentials is the cache of set-ups that get credentials. The gates run an
// agent's tests, which could leave a program in the gates' cache for a set-up to run.
const forCredentials Cache = "credentials"

const lockRetry = 20 * time.Millisecond

func (w *Workspaces) cachePath(repo config.Repo, names ...string) string {
	return filepath.Join(cmp.Or(w.caches, filepath.Join(w.config().Dir, home.CacheDir)), repo.Name, filepath.Join(names...))
}

// useCache keeps the sweep away from a repository's caches until the lock is closed.
func (w *Workspaces) useCache(ctx context.Context, repo config.Repo) (*flock.Flock, error) {
	if err := os.MkdirAll(w.cachePath(repo), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(w.cachePath(repo, useLock))
	if _, err := lock.TryRLockContext(ctx, lockRetry); err != nil {
		return nil, fmt.Errorf("waiting for the caches of %s: %w", repo.Name, err)
	}
	touch(lock.Path())
	return lock, nil
}

func (w *Workspaces) lockSetUp(ctx context.Context, repo config.Repo) (*flock.Flock, error) {
	lock := flock.New(w.cachePath(repo, setUpLock))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, fmt.Errorf("waiting for another set-up of %s: %w", repo.Name, err)
	}
	return lock, nil
}

// touch tells the sweep that something was used. If that fails, it is only swept sooner.
func touch(name string) { _ = os.Chtimes(name, time.Time{}, time.Now()) }

// downloadFolders are those of a cache that tests need, and that a command such as `go clean -modcache` removes.
var downloadFolders = []string{"go/pkg/mod/cache/download", "cargo/registry", "cargo/git", "maven/repository/org"}

// downloads returns those of folders that a cache has.
func (w *Workspaces) downloads(repo config.Repo, cache Cache, folders []string) []string {
	return slices.DeleteFunc(slices.Clone(folders), func(name string) bool {
		_, err := os.Lstat(w.cachePath(repo, string(cache), name))
		return err != nil
	})
}

func (w *Workspaces) hasDownloads(repo config.Repo, cache Cache, k *kept) bool {
	return len(w.downloads(repo, cache, k.Downloads)) == len(k.Downloads)
}

// lend adds what the set-up has downloaded to the agents' cache: once for each kept result, and
// again if a command has removed it. Nothing ever moves the other way.
func (w *Workspaces) lend(ctx context.Context, repo config.Repo, k *kept) error {
	done := filepath.Join(k.dir, "lent")
	if _, err := os.Stat(done); err == nil && w.hasDownloads(repo, ForAgents, k) {
		return nil
	}
	lock, err := w.lockSetUp(ctx, repo)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := w.copyCache(repo, ForGates, ForAgents); err != nil {
		return err
	}
	return os.WriteFile(done, nil, 0o600)
}

// copyCache adds to one cache what only the other has.
func (w *Workspaces) copyCache(repo config.Repo, source, target Cache) error {
	from, err := os.OpenRoot(place(w.cachePath(repo, string(source))))
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(place(w.cachePath(repo, string(target))))
	if err != nil {
		return err
	}
	defer to.Close()
	names, err := list(from)
	if err != nil {
		return err
	}
	if exists(to, "go-build") { // it is large, and saves much only the first time
		delete(names, "go-build")
	}
	c := copier{moves: strings.NewReplacer(from.Name(), to.Name()), onlyAdds: true}
	if err := c.copy(from, to, slices.Collect(maps.Keys(names))); err != nil {
		return fmt.Errorf("copying the downloads of %s for its %s: %w", repo.Name, target, err)
	}
	return nil
}

// place returns the path by which a command knows a folder, which it makes if need be.
func place(dir string) string {
	_ = os.MkdirAll(dir, 0o700) // a folder that cannot be made fails its first use
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return dir
	}
	return resolved
}

// toolchains changes when a compiler or an interpreter is replaced, or a version manager
// is set to another. What was installed or tested with the old one then does not count.
func toolchains() []string {
	var files, stamps []string
	for _, name := range []string{"go", "node", "python3", "cargo", "java", "cmake", "cc"} {
		program, _ := exec.LookPath(name) // or there is nothing to stat
		files = append(files, program)
	}
	user, _ := os.UserHomeDir() // likewise
	files = append(files,
		filepath.Join(cmp.Or(os.Getenv("RUSTUP_HOME"), user+"/.rustup"), "settings.toml"),
		filepath.Join(cmp.Or(os.Getenv("RUSTUP_HOME"), user+"/.rustup"), "toolchains"),
		filepath.Join(cmp.Or(os.Getenv("PYENV_ROOT"), user+"/.pyenv"), "version"),
		user+"/.tool-versions", user+"/.config/mise/config.toml", os.Getenv("JAVA_HOME"))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			stamps = append(stamps, fmt.Sprint(file, info.Size(), info.ModTime().Unix()))
		}
	}
	return stamps
}
