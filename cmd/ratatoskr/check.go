package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/proof"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

type checkCmd struct {
	reporting
	Test    string `help:"The test command, in place of the one that is detected on A." placeholder:"COMMAND"`
	Setup   string `help:"The set-up command, in place of the one that is detected." placeholder:"COMMAND"`
	Seconds uint   `help:"How long the proof may take, in place of limits.proof_seconds." placeholder:"N"`
	Sandbox string `help:"The sandbox, in place of the setting: auto, bubblewrap, landlock or none." placeholder:"NAME"`

	Repo  string `arg:"" help:"A path, a URL, or the name of a listed repository."`
	Range string `arg:"" name:"A..B" help:"The commits, which are judged as one change."`
}

// errNoVerdict makes the exit status 2, so that CI can tell a check that could not run from a verdict.
var errNoVerdict = errors.New("there is no verdict")

func (c *checkCmd) Run(ctx context.Context, dir homeDir) error {
	report, err := c.prove(ctx, dir)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoVerdict, err)
	}
	if err := c.print(report); err != nil || report.Verdict == proof.Proven {
		return err
	}
	return errReported
}

func (c *checkCmd) prove(ctx context.Context, dir homeDir) (proof.Report, error) {
	cfg, repo, err := c.settings(ctx, dir)
	if err != nil {
		return proof.Report{}, err
	}
	scratch, err := os.MkdirTemp("", "ratatoskr-check-")
	if err != nil {
		return proof.Report{}, err
	}
	defer func() { _ = sandbox.RemoveAll(scratch) }()
	mirrors := fence.NewMirrors(filepath.Join(scratch, "mirrors"), nil)
	workspaces := workspace.New(func() *config.Config { return cfg }, mirrors, warnings())
	defer func() { _ = workspaces.SweepCaches() }() // if this fails, the next check sweeps them

	subject := proof.Subject{Time: time.Duration(cfg.Limits.ProofSeconds) * time.Second, Test: repo.Test}
	subject.Repo, subject.Dir = repo, filepath.Join(scratch, "clean")
	if subject.Base, subject.Commit, err = mirrors.Range(ctx, repo, c.Range); err != nil {
		return proof.Report{}, err
	}
	if subject.Changes, err = mirrors.Changes(ctx, repo, subject.Base, subject.Commit); err != nil {
		return proof.Report{}, err
	}
	if len(subject.Changes) == 0 {
		return proof.Report{}, fmt.Errorf("%s changes nothing; the older commit comes first", c.Range)
	}
	if subject.Test == "" {
		base := subject.Checkout
		base.Commit = subject.Base
		err = workspaces.Read(ctx, base, func(root *os.Root) error {
			_, subject.Test = project.Detect(root.Name())
			return nil
		})
		if err != nil {
			return proof.Report{}, err
		}
	}
	report, err := proof.Prove(ctx, workspaces, subject)
	if _, failed := errors.AsType[*workspace.SetUpError](err); failed {
		err = fmt.Errorf("the set-up fails; mend it, or give another with --setup:\n%w", err)
	}
	return report, err
}

// settings returns the home's settings for a listed repository, and the defaults for any other. The caches are the
// user's own either way, so that a stranger's tests leave nothing where a build's gates run.
func (c *checkCmd) settings(ctx context.Context, dir homeDir) (cfg *config.Config, repo config.Repo, err error) {
	cfg = config.Defaults()
	where := c.Repo
	if _, err := os.Stat(where); err == nil {
		if where, err = filepath.Abs(where); err != nil {
			return nil, repo, err
		}
	} else if fence.CheckName(where) == nil && home.Exists(string(dir)) {
		if cfg, err = dir.load(); err != nil {
			return nil, repo, err
		}
		repo = cfg.Repos[where]
	}
	if repo.Name == "" {
		if repo, err = fence.Locate(ctx, where); err != nil {
			return nil, repo, err
		}
	}
	caches, err := os.UserCacheDir()
	if err != nil {
		return nil, repo, err
	}
	cfg.Dir, cfg.Sandbox = filepath.Join(caches, "ratatoskr"), cmp.Or(c.Sandbox, cfg.Sandbox)
	cfg.Limits.ProofSeconds = cmp.Or(int(c.Seconds), cfg.Limits.ProofSeconds)
	repo.Test, repo.Setup, repo.SetupCredentials = cmp.Or(c.Test, repo.Test), cmp.Or(c.Setup, repo.Setup), nil
	return cfg, repo, nil
}
