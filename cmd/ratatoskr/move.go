package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type moveCmd struct {
	Database string `arg:"" help:"The address of an empty PostgreSQL database."`
}

// Run changes config.yml only once the copy has passed the audit, so until then a
// failure leaves the home as it was.
func (c *moveCmd) Run(ctx context.Context, dir homeDir) error {
	cfg, err := dir.load()
	if err != nil {
		return err
	}
	if cfg.Database != "" && cfg.Database != c.Database {
		return errors.New("config.yml already names another database; use pg_dump to move between two PostgreSQL databases")
	}
	lock, err := lockHome(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(filepath.Join(cfg.Dir, store.SQLiteFile)); err != nil {
		if cfg.Database != "" {
			return errors.New("this home has moved there already")
		}
		return fmt.Errorf("there is no store to move (%w); just set `database:` in config.yml", err)
	}
	rows, err := copyStore(ctx, cfg, c.Database)
	if err != nil {
		return fmt.Errorf("the home still uses SQLite: %w", err)
	}
	if err := config.SetDatabase(cfg.Dir, c.Database); err != nil {
		return err
	}
	old := filepath.Join(cfg.Dir, store.MovedFile)
	if err := os.Rename(filepath.Join(cfg.Dir, store.SQLiteFile), old); err != nil {
		return err
	}
	fmt.Printf("Moved %d rows, and set `database:` in config.yml. The old store stays as %s.\n", rows, old)
	return nil
}

func copyStore(ctx context.Context, cfg *config.Config, database string) (int64, error) {
	from, err := store.Open(ctx, cfg.Dir, "")
	if err != nil {
		return 0, err
	}
	defer from.Close()
	audit := func(tx *store.Tx) error {
		_, err := approval.Audit(tx, cfg)
		return err
	}
	if err := from.View(ctx, audit); err != nil {
		return 0, err
	}
	to, err := store.Open(ctx, "", database)
	if err != nil {
		return 0, err
	}
	defer to.Close()
	rows, err := from.CopyTo(ctx, to)
	if err != nil {
		return 0, err
	}
	return rows, to.View(ctx, audit)
}
