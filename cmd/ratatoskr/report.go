package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/status"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/readshell"
)

// view runs fn on a snapshot of a home's store, whether or not a hub is running.
func (dir homeDir) view(ctx context.Context, fn func(*config.Config, *store.Tx) error) error {
	cfg, err := dir.load()
	if err != nil {
		return err
	}
	return viewStore(ctx, cfg, fn)
}

func viewStore(ctx context.Context, cfg *config.Config, fn func(*config.Config, *store.Tx) error) error {
	st, err := store.Open(ctx, cfg.Dir, cfg.Database)
	if err != nil {
		return err
	}
	defer st.Close()
	if err := jobs.ParkAbandoned(ctx, st); err != nil { // a store that takes no write can still be read
		warnings().Warn("a session whose terminal has gone may be shown as running", "err", err)
	}
	return st.View(ctx, func(tx *store.Tx) error { return fn(cfg, tx) })
}

type statusCmd struct{ reporting }

type hubStatus struct {
	Running bool `json:"running"`
	Worker  bool `json:"worker_home,omitempty"`
	status.Report
}

func (s hubStatus) String() string {
	if s.Running {
		return "The hub is running.\n" + s.Report.String()
	}
	if s.Worker {
		return "This is a worker's home, which cannot tell whether the hub runs.\n" + s.Report.String()
	}
	return "The hub is not running; `ratatoskr up` starts it.\n" + s.Report.String()
}

func (c *statusCmd) Run(ctx context.Context, dir homeDir) error {
	cfg, err := dir.salvage()
	if err != nil {
		return err
	}
	running, err := dir.hasHub()
	if err != nil {
		return err
	}
	err = viewStore(ctx, cfg, func(cfg *config.Config, tx *store.Tx) error {
		report, err := status.Read(tx, cfg)
		if err != nil {
			return err
		}
		// A running hub knows its problems better than the files do: it has an environment
		// of its own, and settings that only a restart changes.
		worker := !running && home.ForWorker(cfg.Dir)
		if !running && !worker {
			report.Problems = append([]string{}, home.Inspect(ctx, cfg.Dir)...)
		}
		return c.print(hubStatus{running, worker, report})
	})
	if full := status.FullDisk(cfg.Dir); err != nil && full != "" { // SQLite cannot even open a store on a full disk
		return fmt.Errorf("%w\n%s", err, full)
	}
	return err
}

type readCmd struct {
	reporting
	Lookup string `arg:"" help:"log, branches, changes, prs, issues, checks, tags, diff or blame."`
	Repo   string `arg:"" help:"A repository's bare name."`
	Arg    string `arg:"" optional:"" help:"A branch, tag, commit or range; the number of a PR or an issue; or a path."`
}

func (c *readCmd) Run(ctx context.Context, dir homeDir) error {
	cfg, err := dir.load()
	if err != nil {
		return err
	}
	answer, err := readshell.New(forgesOf(cfg)).Read(ctx, cfg, c.Lookup, c.Repo, c.Arg)
	if err != nil {
		return err
	}
	return c.print(answer)
}

type auditCmd struct {
	reporting
	ID string `arg:"" optional:"" help:"Also tell the chain behind this session, approval, commit or message."`
}

type audited struct {
	approval.Audited
	Chain *status.Chain `json:"chain,omitempty"`
}

func (a audited) String() string {
	text := fmt.Sprintf("The log is whole: %d entries and %s verified.",
		a.Entries, prose.Count(a.Approvals, "signed approval"))
	lines := []string{text}
	for _, carry := range a.Carried {
		lines = append(lines, "Carried over: "+prose.Sentence(carry.String()))
	}
	text = strings.Join(lines, "\n")
	if a.Chain != nil {
		text += "\n\n" + a.Chain.String()
	}
	return text
}

func (c *auditCmd) Run(ctx context.Context, dir homeDir) error {
	return dir.view(ctx, func(cfg *config.Config, tx *store.Tx) (err error) {
		var result audited
		if result.Audited, err = approval.Audit(tx, cfg); err != nil {
			return err
		}
		if c.ID != "" {
			chain, err := status.Why(tx, c.ID)
			if err != nil {
				return err
			}
			result.Chain = &chain
		}
		return c.print(result)
	})
}
