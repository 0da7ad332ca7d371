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
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

type operatingCommands struct {
	logFlags
	Doctor     doctorCmd     `cmd:"" help:"Check the set-up, and tell each fault with its fix." example:"doctor"`
	Backup     backupCmd     `cmd:"" help:"Write a consistent copy of the home, keys included." example:"backup ~/hub-monday.tar.gz"`
	Restore    restoreCmd    `cmd:"" help:"Make a home from a backup; overwrite nothing." example:"restore ~/hub-monday.tar.gz --home ./hub"`
	Completion completionCmd `cmd:"" help:"Print the script that completes commands in a shell." example:"completion bash >> ~/.bashrc"`
	Complete   completeCmd   `cmd:"" hidden:"" passthrough:"" help:"Print what may follow some words." example:"complete sessions"`
}

// mustExist checks less than load does, so that a broken home can still be examined and backed up.
func (dir homeDir) mustExist() error {
	if home.Exists(string(dir)) {
		return nil
	}
	_, err := dir.load()
	return err
}

type doctorCmd struct {
	reporting
	Live bool `help:"Also spend a few cents on each provider, to try a tool call, a marker and the size of its window."`
}

func (c *doctorCmd) Run(ctx context.Context, dir homeDir) error {
	running, err := dir.hasHub()
	if err != nil {
		return err
	}
	report := doctor.Examine(ctx, string(dir), running, c.Live, relayURL)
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
	if err := c.print(report); err != nil || len(report.Faults) == 0 {
		return err
	}
	// An error goes to standard error, which is seen even when a scheduled run's output is thrown away.
	return fmt.Errorf("the backup was written, but is not sound: it has %s", prose.Count(len(report.Faults), "fault"))
}

type restoreCmd struct {
	reporting
	File            string `arg:"" type:"path" help:"An archive that backup wrote."`
	AcceptBrokenLog bool   `help:"Go on though an entry of the log was changed or removed."`
}

func (c *restoreCmd) Run(ctx context.Context, dir homeDir) error {
	report, err := backup.Restore(ctx, c.File, string(dir), c.AcceptBrokenLog)
	if err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	return c.print(report)
}
