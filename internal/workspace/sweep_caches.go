package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// A cached is a piece of a repository's cache folder that can be removed by itself.
type cached struct {
	repo  string   // the repository's folder
	paths []string // removed in this order
	used  time.Time
	bytes int64
}

// sweepCaches removes the pieces that were last used longer ago than age, and then the least recently used pieces
// until at most limit bytes are left. It removes nothing from a repository that is in use.
func sweepCaches(root string, age time.Duration, limit int64) error {
	repos, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var pieces []cached
	for _, repo := range repos {
		if repo.IsDir() {
			pieces = append(pieces, piecesOf(filepath.Join(root, repo.Name()))...)
		}
	}
	slices.SortStableFunc(pieces, func(a, b cached) int { return a.used.Compare(b.used) })
	var total int64
	for _, piece := range pieces {
		total += piece.bytes
	}
	for _, piece := range pieces {
		if total <= limit && time.Since(piece.used) < age {
			break
		}
		removed, failure := piece.remove()
		if removed {
			total -= piece.bytes
		}
		err = errors.Join(err, failure)
	}
	return err
}

// piecesOf lists the pieces of a repository's cache folder. The downloads come last, and count as used no earlier
// than any other piece. The kept results depend on the downloads, so any that remain are removed with them.
func piecesOf(repo string) (pieces []cached) {
	in := func(names ...string) string { return filepath.Join(repo, filepath.Join(names...)) }
	for _, dir := range []string{resultsDir, slotsDir, keptDir} {
		entries, _ := os.ReadDir(in(dir)) // an unreadable folder has nothing to remove
		for _, entry := range entries {
			path := in(dir, entry.Name())
			pieces = append(pieces, cached{repo, []string{path}, modified(path), size(path)})
		}
	}
	downloads := cached{repo: repo, paths: []string{in(keptDir)}}
	used := []time.Time{modified(in(useLock))}
	for _, cache := range []Cache{ForGates, ForAgents, forCredentials} {
		path := in(string(cache))
		downloads.paths, downloads.bytes = append(downloads.paths, path), downloads.bytes+size(path)
		used = append(used, modified(path))
	}
	for _, piece := range pieces {
		used = append(used, piece.used)
	}
	downloads.used = slices.MaxFunc(used, time.Time.Compare)
	return append(pieces, downloads)
}

func (c cached) remove() (removed bool, err error) {
	lock := flock.New(filepath.Join(c.repo, useLock))
	defer lock.Close()
	if free, err := lock.TryLock(); !free {
		return false, err
	}
	// Each path is renamed away in one step, so that a crash leaves no half-removed folder to be used.
	trash := filepath.Join(c.repo, "trash")
	for _, path := range c.paths {
		err := sandbox.RemoveAll(trash)
		if err == nil {
			err = os.Rename(path, trash)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	return true, sandbox.RemoveAll(trash)
}

func modified(path string) time.Time {
	info, err := os.Lstat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// size leaves out what it cannot read.
func size(path string) (bytes int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, _ error) error {
		if entry == nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
