package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/gofrs/flock"

	"github.com/ratatoskr/ratatoskr/internal/backup"
	"github.com/ratatoskr/ratatoskr/internal/doctor"
	"github.com/ratatoskr/ratatoskr/internal/home"
)

type operatingCommands struct {
	logFlags
	Doctor     doctorCmd     `cmd:"" help:"Check the set-up, and tell each fault with its fix." example:"doctor"`
	Backup     backupCmd     `cmd:"" help:"Write a consistent copy of the home, keys included." example:"backup ~/hub-monday.tar.gz"`
	Restore    restoreCmd    `cmd:"" help:"Make a home from a backup; overwrite nothing." example:"restore ~/hub-monday.tar.gz --home ./hub"`
	Completion completionCmd `cmd:"" help:"Print the script that completes commands in a shell." example:"completion bash >> ~/.bashrc"`
	Complete   completeCmd   `cmd:"" hidden:"" passthrough:"" help:"Print what may follow some words." example:"complete sessions"`
}

// mustExist asks less than load: a home that is broken can be looked at and saved.
func (dir homeDir) mustExist() error {
	if home.Exists(string(dir)) {
		return nil
	}
	_, err := dir.load()
	return err
}

type doctorCmd struct{ reporting }

func (c *doctorCmd) Run(ctx context.Context, dir homeDir) error {
	running, err := dir.hasHub()
	if err != nil {
		return err
	}
	report := doctor.Examine(ctx, string(dir), running, relayURL)
	if err := c.print(report); err != nil || report.Healthy {
		return err
	}
	return errReported
}

// hasHub reports whether a hub runs on the home.
func (dir homeDir) hasHub() (bool, error) {
	lock := flock.New(lockPath(dir), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, err
}

type backupCmd struct {
	reporting
	File string `arg:"" type:"path" help:"The archive to write, a .tar.gz outside the home that does not exist yet."`
}

func (c *backupCmd) Run(ctx context.Context, dir homeDir) error {
	if err := dir.mustExist(); err != nil {
		return err
	}
	report, err := backup.Write(ctx, string(dir), c.File)
	if err != nil {
		return fmt.Errorf("no backup was written: %w", err)
	}
	return c.print(report)
}

type restoreCmd struct {
	reporting
	File string `arg:"" type:"path" help:"An archive that backup wrote."`
}

func (c *restoreCmd) Run(ctx context.Context, dir homeDir) error {
	report, err := backup.Restore(ctx, c.File, string(dir))
	if err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	return c.print(report)
}
