package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const day = 24 * time.Hour

// Sweep removes the worktrees, caches, files and transcripts that are past their retention, now and each hour, until
// ctx ends. Whatever belongs to an open session stays, and so does a worktree's branch for as long as it holds
// anything that was not pushed.
func (w *Workspaces) Sweep(ctx context.Context, st *store.Store) {
	inUse := func(dir string) bool {
		open, err := store.Get(ctx, st, (*store.Tx).OpenSessions)
		return err != nil || slices.ContainsFunc(open, func(s store.Session) bool {
			id, _, _ := strings.Cut(filepath.Base(dir), ".") // a build has several folders, named work.suffix
			return s.Work == id || s.ID == id
		})
	}
	tick := time.Tick(time.Hour)
	for {
		cfg := w.config()
		err := errors.Join(
			w.mirrors.Sweep(ctx, filepath.Join(cfg.Dir, home.WorkDir), time.Duration(cfg.Retention.WorktreeDays)*day,
				inUse),
			w.SweepCaches(),
			sweepFiles(ctx, st, time.Duration(cfg.Retention.TranscriptDays)*day),
			sweepTranscripts(agent.Transcripts(cfg, ""), time.Duration(cfg.Retention.TranscriptDays)*day, inUse))
		if err != nil && ctx.Err() == nil {
			w.log.Warn("some old worktrees, caches or transcripts stay", "err", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// SweepCaches removes the caches that are past their retention.
func (w *Workspaces) SweepCaches() error {
	cfg := w.config()
	return sweepCaches(filepath.Join(cfg.Dir, home.CacheDir), time.Duration(cfg.Retention.CacheDays)*day,
		int64(cfg.Retention.CacheGB*(1<<30)))
}

func sweepFiles(ctx context.Context, st *store.Store, age time.Duration) error {
	return st.Update(ctx, func(tx *store.Tx) error {
		tx.DropFilesBefore(tx.Now.Add(-age))
		return nil
	})
}

// sweepTranscripts removes a piece of work's transcripts together, once the last
// of them is older than age.
func sweepTranscripts(root string, age time.Duration, inUse func(dir string) bool) error {
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if dir := filepath.Join(root, entry.Name()); entry.IsDir() && untouchedFor(dir, age) && !inUse(dir) {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}

// untouchedFor reports whether every file in dir is older than age. It is false on any doubt.
func untouchedFor(dir string, age time.Duration) bool {
	files, err := os.ReadDir(dir)
	return err == nil && !slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		info, err := file.Info()
		return err != nil || time.Since(info.ModTime()) < age
	})
}
