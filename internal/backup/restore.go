package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/sqlite"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// stageName is the folder that an archive is unpacked in. It lies inside the new home, because
// the home may be a mount point and the only place that the hub's user can write.
const stageName = ".restoring"

var errBrokenLog = errors.New("the log's chain is broken, which only `restore --accept-broken-log` lets pass")

// Restore makes the home folder dir from an archive. A broken chain in the log is
// the one fault that the caller can accept.
func Restore(ctx context.Context, file, dir string, acceptBrokenLog bool) (_ Report, err error) {
	in, err := os.Open(file)
	if err != nil {
		return Report{}, err
	}
	defer in.Close()
	if err := checkEmpty(dir); err != nil {
		return Report{}, err
	}
	if _, absent := os.Stat(dir); absent != nil {
		defer os.Remove(dir) // this removes dir only if it has stayed empty
	}
	stage := filepath.Join(dir, stageName)
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Mkdir(stage, 0o700)); err != nil {
		return Report{}, err
	}
	defer os.RemoveAll(stage)
	root, err := os.OpenRoot(stage)
	if err != nil {
		return Report{}, err
	}
	defer root.Close()

	files, err := unpack(ctx, in, root)
	if err == nil {
		err = check(ctx, stage, stage)
	}
	var faults []string
	if acceptBrokenLog && errors.Is(err, errBrokenLog) {
		faults = []string{err.Error() + ". It stays broken, so `doctor`, `audit` and `backup` go on reporting it."}
		err = nil
	}
	if err != nil {
		return Report{}, fmt.Errorf("%s cannot be used: %w; try another copy of it, or an earlier backup", file, err)
	}
	return Report{dir, files, []string{
		"Stop the hub that this was taken from, if it still runs: both have the same keys.",
		"Then run `ratatoskr doctor`, and `ratatoskr up`.",
	}, faults}, moveUp(stage, dir)
}

func checkEmpty(dir string, ours ...string) error {
	found := namesIn(dir, "")
	for _, name := range found.all {
		if name != "lost+found" && !slices.Contains(ours, name) {
			return fmt.Errorf("%s is not empty (it holds %s); move it aside, or name a new folder with --home", dir, name)
		}
	}
	return found.err
}

// check looks for the settings in dir, and examines the databases in stage. It
// does not load the settings, which may have been broken when they were saved.
func check(ctx context.Context, dir, stage string) error {
	for _, name := range []string{home.IdentitiesFile, home.ChannelsFile} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return fmt.Errorf("it has no %s", name)
		}
	}
	found := namesIn(stage, "")
	if found.err != nil {
		return found.err
	}
	for _, name := range databases {
		if slices.Contains(found.all, name) {
			if err := sqlite.Check(ctx, filepath.Join(stage, name)); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	if !slices.Contains(found.all, store.SQLiteFile) {
		return nil // the store is in PostgreSQL, or no hub has run
	}
	st, err := store.Open(ctx, stage, "")
	if err != nil {
		return err
	}
	var broken error
	err = st.View(ctx, func(tx *store.Tx) error {
		broken = tx.WalkLog(func(store.Entry) error { return nil })
		return nil
	})
	if err := errors.Join(err, st.Close(), ctx.Err()); err != nil || broken == nil {
		return err
	}
	return fmt.Errorf("%w (%w)", errBrokenLog, broken)
}

func moveUp(stage, dir string) error {
	found := namesIn(stage, "")
	// A hub may have been started there meanwhile.
	if err := errors.Join(found.err, checkEmpty(dir, stageName)); err != nil {
		return err
	}
	for _, name := range found.all {
		if err := os.Rename(filepath.Join(stage, name), filepath.Join(dir, name)); err != nil {
			return fmt.Errorf("%w; empty %s, and restore again", err, dir)
		}
	}
	return nil
}
