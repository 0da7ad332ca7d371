package main

import (
	"context"
	"fmt"
	"os"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
)

type handoffCmd struct {
	missionFlags
	Summary string `help:"A note for the successor." placeholder:"TEXT"`
}

func (c *handoffCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Handoff, error) {
		return d.Handoff(ctx, c.Mission, c.Summary)
	})
}

type verifyHandoffCmd struct {
	missionFlags
	File string `type:"path" help:"Check this saved output of handoff --json, in place of every handoff." placeholder:"FILE"`
}

func (c *verifyHandoffCmd) Run(ctx context.Context, dir homeDir) error {
	var failed bool
	err := printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Verification, error) {
		result, err := c.verify(ctx, d)
		failed = result.Failed()
		return result, err
	})
	if err == nil && failed {
		return errReported
	}
	return err
}

func (c *verifyHandoffCmd) verify(ctx context.Context, d coordinate.Client) (coordinate.Verification, error) {
	if c.File == "" {
		return d.VerifyHandoffs(ctx, c.Mission)
	}
	file, err := os.Open(c.File)
	if err != nil {
		return coordinate.Verification{}, fmt.Errorf("%w: check --file", err)
	}
	defer file.Close()
	return d.VerifyCopy(ctx, c.Mission, file)
}
