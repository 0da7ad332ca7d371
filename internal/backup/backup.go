// Package backup writes a home folder to one archive, and makes a home from one.
//
// An archive is what a crash would have left at one moment, so the hub knows how
// to go on from it. Each database is copied in one transaction, and every mirror
// is locked from before that copy until its commits and worktrees are archived. The
// archive is a plain .tar.gz that holds secret keys, and it appears whole or not at all.
//
// A restore unpacks and checks all of an archive before any of it takes its
// place, and only ever fills a folder that is absent or empty.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/sqlite"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// The first entry of an archive, which says how to read the rest.
const (
	labelName = "ratatoskr-backup"
	label     = "1\n"
)

// databases are copied in this order, so that the relay's copy has every event that the
// store's copy records as sent.
var databases = []string{store.SQLiteFile, home.RelayFile}

// Report tells what was written.
type Report struct {
	Path   string   `json:"path"`
	Files  int      `json:"files"`
	Notes  []string `json:"notes"`
	Faults []string `json:"faults,omitempty"` // what is wrong with the archive, which was written anyway
}

func (r Report) String() string {
	text := fmt.Sprintf("Wrote %s to %s.\n%s", prose.Count(r.Files, "file"), r.Path, strings.Join(r.Notes, "\n"))
	return strings.Join(append([]string{text}, r.Faults...), "\nFAULT: ")
}

// Write saves the home folder dir in a new file, whether or not a hub is running.
// A damaged home is saved too, since that copy may be the only one: see Faults.
func Write(ctx context.Context, dir, file string) (Report, error) {
	if err := checkTarget(dir, file); err != nil {
		return Report{}, err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(file), ".ratatoskr-backup-")
	if err != nil {
		return Report{}, err
	}
	defer os.RemoveAll(scratch)
	draft := filepath.Join(scratch, "archive")
	out, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return Report{}, err
	}
	defer out.Close()

	p := newPacker(out)
	if err := pack(ctx, p, dir, scratch); err != nil {
		return Report{}, err
	}
	if err := errors.Join(p.close(), out.Sync()); err != nil {
		return Report{}, err
	}
	// This comes last, because opening the copy of the store may migrate it.
	switch err := check(ctx, dir, scratch); {
	case ctx.Err() != nil:
		return Report{}, ctx.Err()
	case err != nil:
		p.faults = append(p.faults,
			fmt.Sprintf("`ratatoskr restore` will refuse this archive: %v. "+
				"Keep your earlier backups, and run `ratatoskr doctor`.", err))
	}
	return Report{file, p.files, append(leftOut(dir), p.notes...), p.faults}, os.Rename(draft, file)
}

func checkTarget(dir, file string) error {
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s exists; give a new name, such as one with the date", file)
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(file))
	if err != nil {
		return fmt.Errorf("%w; create that folder first", err)
	}
	if dir, err = filepath.EvalSymlinks(dir); err == nil && within(folder, dir) {
		return fmt.Errorf("%s is inside the home, where the next backup would take it in; give a place outside", file)
	}
	return err
}

func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

func pack(ctx context.Context, p *packer, dir, scratch string) error {
	// Work that begins after this listing is not in the copy of the store either.
	top, mirrors := namesIn(dir, ""), namesIn(dir, home.MirrorsDir)
	if err := errors.Join(top.err, mirrors.err); err != nil {
		return err
	}
	var parts []string
	for _, mirror := range mirrors.folders {
		// The hub holds this lock while it changes a mirror, or commits a worktree to it.
		lock := flock.New(filepath.Join(dir, mirror, "lock"))
		if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
			return fmt.Errorf("waiting for %s: %w", mirror, err)
		}
		defer lock.Close()
		parts = append(parts, mirror+"/git") // the rest of the folder is rebuilt from the bare mirror
	}
	work, keys := namesIn(dir, home.WorkDir), namesIn(dir, home.KeysDir)
	if err := errors.Join(work.err, keys.err, p.addLabel()); err != nil {
		return err
	}
	for _, name := range slices.Concat([]string{home.KeysDir, home.MirrorsDir, home.WorkDir}, mirrors.all) {
		p.dangles(dir, name) // a broken link here would otherwise pass for an empty folder
	}
	for _, name := range databases {
		if !slices.Contains(top.all, name) || p.dangles(dir, name) {
			continue
		}
		if err := sqlite.Copy(ctx, filepath.Join(dir, name), filepath.Join(scratch, name)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		parts = append(parts, name)
	}
	for _, name := range slices.Concat(slices.DeleteFunc(top.all, isSpecial), keys.all, parts, work.all) {
		from := dir
		if slices.Contains(databases, name) {
			from = scratch
		}
		if err := p.add(ctx, from, name); err != nil {
			return err
		}
	}
	return nil
}

// isSpecial reports whether an entry of the home is left out, or is copied in a way of its own.
// console.key is left out so that a restored hub has forgotten its browsers.
func isSpecial(name string) bool {
	for _, db := range databases {
		if name == db || name == db+"-wal" || name == db+"-shm" {
			return true
		}
	}
	names := []string{
		home.KeysDir, home.MirrorsDir, home.WorkDir, home.CacheDir, home.ConsoleKeyFile, "lost+found", labelName,
	}
	return slices.Contains(names, name) || strings.HasSuffix(name, ".lock")
}

// listing holds a folder's entries, as paths relative to the home. An absent folder has no entries.
type listing struct {
	all, folders []string
	err          error
}

func namesIn(dir, folder string) (l listing) {
	entries, err := os.ReadDir(filepath.Join(dir, folder))
	if !errors.Is(err, fs.ErrNotExist) {
		l.err = err
	}
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		l.all = append(l.all, name)
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.IsDir() {
			l.folders = append(l.folders, name)
		}
	}
	return l
}

// leftOut tells what a hub needs that lies outside its home.
func leftOut(dir string) []string {
	notes := []string{
		"It holds the agents' secret keys, unencrypted. The owner's key and the hub's environment are not in it.",
	}
	cfg, _ := config.Salvage(dir)
	if cfg != nil && cfg.Database != "" {
		notes = append(notes, "The store is in PostgreSQL, and not in the archive: save the store with pg_dump.")
	}
	if cfg != nil && filepath.IsAbs(cfg.Handbook) && !within(cfg.Handbook, dir) {
		notes = append(notes, fmt.Sprintf("The handbook at %s is outside the home, and not in the archive.", cfg.Handbook))
	}
	return notes
}
