package main

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/readshell"
)

type findingFlags struct {
	missionFlags
	Finding string `required:"" help:"The finding's id." placeholder:"ID"`
}

type decideCmd struct {
	findingFlags
	Status       string `required:"" help:"accepted, rejected, deferred, conflicted or pending." placeholder:"STATUS"`
	Promote      bool   `help:"Also promote it, or else change nothing."`
	Rationale    string `help:"Why." placeholder:"TEXT"`
	SupersededBy string `help:"What has replaced it. That makes the finding stale for good." placeholder:"REFERENCE"`
}

func (c *decideCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Finding, error) {
		return d.Review(ctx, c.Mission, coordinate.Decision{
			FindingID: c.Finding, Status: store.Review(c.Status), Promote: c.Promote,
			Rationale: c.Rationale, SupersededBy: c.SupersededBy,
		})
	})
}

type promoteCmd struct{ findingFlags }

func (c *promoteCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Finding, error) {
		return d.Promote(ctx, c.Mission, c.Finding)
	})
}

type retractCmd struct {
	findingFlags
	Rationale string `help:"Why." placeholder:"TEXT"`
}

func (c *retractCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Finding, error) {
		return d.Retract(ctx, c.Mission, c.Finding, c.Rationale)
	})
}

type applyApprovalCmd struct {
	missionFlags
	DecisionsJSON string `name:"decisions-json" required:"" xor:"from" help:"A list of objects with finding_id, status and, if wanted, promote and rationale." placeholder:"JSON"`
	DecisionsFile string `required:"" xor:"from" help:"A file with that list; - is standard input." placeholder:"FILE"`
}

func (c *applyApprovalCmd) Run(ctx context.Context, dir homeDir) (err error) {
	data := []byte(c.DecisionsJSON)
	if c.DecisionsFile != "" {
		file := os.Stdin
		if c.DecisionsFile != "-" {
			if file, err = os.Open(c.DecisionsFile); err != nil {
				return err
			}
			defer file.Close()
		}
		if data, err = io.ReadAll(io.LimitReader(file, coordinate.MaxJSON+1)); err != nil {
			return err
		}
	}
	decisions, err := coordinate.ParseDecisions(data)
	if err != nil {
		return err
	}
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Decided, error) {
		return d.Decide(ctx, c.Mission, decisions...)
	})
}

type detectCmd struct {
	missionFlags
	Semantic bool `help:"Also ask the configured model which findings contradict each other. It counts towards the daily cap."`
}

func (c *detectCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (_ coordinate.Detected, err error) {
		var judged []coordinate.Conflict
		if c.Semantic {
			if judged, err = c.judge(ctx, dir, d); err != nil {
				return coordinate.Detected{}, err
			}
		}
		return d.Detect(ctx, c.Mission, judged...)
	})
}

// judge runs a model with no tools. A provider's trouble is announced in the hub's channel.
func (c *detectCmd) judge(ctx context.Context, dir homeDir, d coordinate.Client) ([]coordinate.Conflict, error) {
	cfg, err := dir.load()
	if err != nil {
		return nil, err
	}
	channel, err := findChannel(cfg, "")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(cfg.Limits.TurnSeconds)*time.Second)
	defer cancel()
	runner := agent.NewRunner(d.Store, readshell.New(forgesOf(cfg)).Tool)
	return d.Judge(ctx, c.Mission, func(system, prompt string) (string, error) {
		result, err := runner.Run(ctx, cfg, agent.Task{
			Agent: c.Actor, Origin: store.Origin{Channel: channel.ID}, System: system, Prompt: prompt,
		})
		return result.Text, err
	})
}
