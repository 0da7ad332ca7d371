package main

import (
	"context"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
)

type briefCmd struct{ missionFlags }

func (c *briefCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Brief, error) {
		return d.Brief(ctx, c.Mission)
	})
}

type inspectCmd struct{ missionFlags }

func (c *inspectCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Inspection, error) {
		return d.Inspect(ctx, c.Mission)
	})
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
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Ledger, error) {
		return d.Ledger(ctx, c.Mission)
	})
}

type packetCmd struct{ missionFlags }

func (c *packetCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Packet, error) {
		return d.Packet(ctx, c.Mission)
	})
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
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Audit, error) {
		return d.Audit(ctx, c.Mission)
	})
}

type graphCmd struct{ missionFlags }

func (c *graphCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Graph, error) {
		return d.Graph(ctx, c.Mission)
	})
}
