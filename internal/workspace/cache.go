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

	useLock   = "use.lock"   // shared by all who use the folder; the sweep locks it exclusively
	setUpLock = "setup.lock" // held while a set-up's result is made or shared, so that it is made once
)

// forCredentials is the cache of set-ups that get credentials. The gates run an
// agent's tests, which could leave a program in the gates' cache for a set-up to run.
const forCredentials Cache = "credentials"

const lockRetry = 20 * time.Millisecond

func (w *Workspaces) cachePath(repo config.Repo, names ...string) string {
	root := cmp.Or(w.caches, filepath.Join(w.config().Dir, home.CacheDir))
	return filepath.Join(root, repo.Name, filepath.Join(names...))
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

// touch tells the sweep that a file or folder was used. If that fails, the sweep only removes it sooner.
func touch(name string) { _ = os.Chtimes(name, time.Time{}, time.Now()) }

// downloadFolders are the folders in a cache that tests need, and that a command such as `go clean -modcache`
// removes.
var downloadFolders = []string{"go/pkg/mod/cache/download", "cargo/registry", "cargo/git", "maven/repository/org"}

// downloads filters folders down to the ones that exist in a cache.
func (w *Workspaces) downloads(repo config.Repo, cache Cache, folders []string) []string {
	return slices.DeleteFunc(slices.Clone(folders), func(name string) bool {
		_, err := os.Lstat(w.cachePath(repo, string(cache), name))
		return err != nil
	})
}

func (w *Workspaces) hasDownloads(repo config.Repo, cache Cache, k *kept) bool {
	return len(w.downloads(repo, cache, k.Downloads)) == len(k.Downloads)
}

// shareDownloads copies what the set-up has downloaded into the agents' cache. It does so once for each kept result,
// and again if a command has removed the downloads. Nothing is ever copied out of the agents' cache.
func (w *Workspaces) shareDownloads(ctx context.Context, repo config.Repo, k *kept) error {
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

// copyCache adds to the target cache the files that only the source cache has.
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
	if exists(to, "go-build") { // Go's build cache is large, and only the first copy saves much time
		delete(names, "go-build")
	}
	c := copier{moves: strings.NewReplacer(from.Name(), to.Name()), onlyAdds: true}
	if err := c.copy(from, to, slices.Collect(maps.Keys(names))); err != nil {
		return fmt.Errorf("copying the downloads of %s for its %s: %w", repo.Name, target, err)
	}
	return nil
}

// place makes a folder if need be, and returns its path with links resolved, as a command sees it.
func place(dir string) string {
	_ = os.MkdirAll(dir, 0o700) // a folder that cannot be made fails its first use
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return dir
	}
	return resolved
}

// toolchains returns stamps that change when a compiler or an interpreter is replaced, or a version manager selects
// another version. What was installed or tested with the old toolchain then no longer counts.
func toolchains() []string {
	var files, stamps []string
	for _, name := range []string{"go", "node", "python3", "cargo", "java", "cmake", "cc"} {
		program, _ := exec.LookPath(name) // a missing program is skipped below
		files = append(files, program)
	}
	user, _ := os.UserHomeDir() // so are files that cannot be found without a home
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
