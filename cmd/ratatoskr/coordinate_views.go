package main

import (
	"context"
	"encoding/json"
	"os"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/coordinate/benchmark"
)

type briefCmd struct{ missionFlags }

func (c *briefCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Brief, error) { return d.Brief(ctx, c.Mission) })
}

type inspectCmd struct{ missionFlags }

func (c *inspectCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Inspection, error) { return d.Inspect(ctx, c.Mission) })
}

type checkoutCmd struct {
	missionFlags
	IncludeDiagnostics bool `help:"Also list open findings and conflicts, marked as not authoritative."`
	MaxTokens          int  `help:"Keep the latest promotions that fit in this many tokens." placeholder:"N"`
}

func (c *checkoutCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Checkout, error) {
		return d.Checkout(ctx, c.Mission, c.MaxTokens, c.IncludeDiagnostics)
	})
}

type ledgerCmd struct{ missionFlags }

func (c *ledgerCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Ledger, error) { return d.Ledger(ctx, c.Mission) })
}

type packetCmd struct{ missionFlags }

func (c *packetCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Packet, error) { return d.Packet(ctx, c.Mission) })
}

type reviewExportCmd struct{ missionFlags }

func (c *reviewExportCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Export, error) {
		packet, err := d.Packet(ctx, c.Mission)
		return coordinate.Export{Packet: packet}, err
	})
}

type missionAuditCmd struct{ missionFlags }

func (c *missionAuditCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Audit, error) { return d.Audit(ctx, c.Mission) })
}

type benchmarkCmd struct {
	reporting
	Workload      string `type:"path" help:"A CoordinationBench workload. Without one, one is generated." placeholder:"FILE"`
	Seed          uint64 `default:"1" help:"Of the generated workload."`
	Cases         int    `default:"50" help:"In the generated workload."`
	PrintWorkload bool   `help:"Print the workload, and score nothing."`
}

func (c *benchmarkCmd) Run(ctx context.Context) error {
	workload, err := c.workload()
	if err != nil {
		return err
	}
	if c.PrintWorkload {
		return json.NewEncoder(os.Stdout).Encode(workload)
	}
	result, err := benchmark.Run(ctx, workload)
	if err != nil {
		return err
	}
	return c.print(result)
}

func (c *benchmarkCmd) workload() (benchmark.Workload, error) {
	if c.Workload == "" {
		return benchmark.Generate(c.Seed, c.Cases)
	}
	file, err := os.Open(c.Workload)
	if err != nil {
		return benchmark.Workload{}, err
	}
	defer file.Close()
	return benchmark.Read(file)
}
