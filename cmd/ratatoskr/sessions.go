package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/status"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type sessionsCmd struct {
	List   sessionsListCmd   `cmd:"" help:"List the latest sessions." example:"sessions list --json"`
	Show   sessionsShowCmd   `cmd:"" help:"Show a session's steps and, of a build, its plan, gates and diff." example:"sessions show 3fa9c1d2"`
	Stop   sessionsStopCmd   `cmd:"" help:"Stop a session, and keep its work." example:"sessions stop 3fa9c1d2"`
	Resume sessionsResumeCmd `cmd:"" help:"Go on with a session that stopped or failed." example:"sessions resume 3fa9c1d2"`
}

type sessionID struct {
	ID string `arg:"" help:"The session."`
}

// withTerminal opens the store, and runs fn for the session.
func (id sessionID) withTerminal(
	ctx context.Context, dir homeDir, key keyFlag, fn func(context.Context, *terminal, store.Session) error,
) error {
	t, err := openTerminal(ctx, dir, key)
	if err != nil {
		return err
	}
	defer t.close()
	s, err := t.session(ctx, id.ID)
	if err != nil {
		return err
	}
	return fn(ctx, t, s)
}

type sessionLine struct {
	ID      string      `json:"id"`
	State   store.State `json:"state"`
	Title   string      `json:"title"`
	Started time.Time   `json:"started"`
	Cost    store.Cost  `json:"cost"`
}

func lineOf(tx *store.Tx, s store.Session) (sessionLine, error) {
	cost, err := tx.SpentOn(s.ID)
	return sessionLine{s.ID, s.State, s.Title, s.Created, cost}, err
}

func (s sessionLine) String() string {
	return fmt.Sprintf("%s  %-8s  %s  %s  %s", s.ID, s.State, s.Started.Format("02 Jan 15:04"), s.Cost, s.Title)
}

type sessionLines []sessionLine

func (list sessionLines) String() string {
	var b strings.Builder
	for _, s := range list {
		fmt.Fprintln(&b, s)
	}
	return cmp.Or(b.String(), "There have been no sessions.")
}

type sessionsListCmd struct {
	reporting
	Last uint16 `help:"How many." default:"30"`
}

func (c *sessionsListCmd) Run(ctx context.Context, dir homeDir) error {
	return dir.view(ctx, func(_ *config.Config, tx *store.Tx) error {
		sessions, err := tx.LatestSessions(int(c.Last))
		list := make(sessionLines, len(sessions))
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = lineOf(tx, sessions[i])
		}
		if err != nil {
			return err
		}
		return c.print(list)
	})
}

type sessionsShowCmd struct {
	reporting
	sessionID
}

type sessionReport struct {
	sessionLine
	Transcripts string       `json:"transcripts"`
	Chain       status.Chain `json:"chain"`
	Build       *build.Build `json:"build,omitempty"`
	Diff        string       `json:"diff,omitempty"`
}

func (r sessionReport) String() string {
	text := fmt.Sprintf("%s\nTranscripts: %s\n\n%s\n", r.sessionLine, r.Transcripts, r.Chain)
	if r.Build != nil {
		text += fmt.Sprintf("\n%s\n%s", r.Build, r.Diff)
	}
	return text
}

func (c *sessionsShowCmd) Run(ctx context.Context, dir homeDir) error {
	return c.withTerminal(ctx, dir, keyFlag{}, c.show)
}

func (c *sessionsShowCmd) show(ctx context.Context, t *terminal, s store.Session) error {
	report := sessionReport{Transcripts: agent.Transcripts(t.home.State().Config, s.Work)}
	err := t.store.View(ctx, func(tx *store.Tx) (err error) {
		if report.sessionLine, err = lineOf(tx, s); err == nil {
			report.Chain, err = status.Why(tx, s.ID)
		}
		return err
	})
	if err != nil {
		return err
	}
	b, isBuild, err := t.conductor.Build(s)
	if isBuild && err == nil {
		report.Build = &b
		report.Diff, err = t.conductor.Diff(ctx, b)
	}
	return errors.Join(c.print(report), err)
}

type sessionsStopCmd struct{ sessionID }

func (c *sessionsStopCmd) Run(ctx context.Context, dir homeDir) error {
	return c.withTerminal(ctx, dir, keyFlag{}, c.stop)
}

func (*sessionsStopCmd) stop(ctx context.Context, t *terminal, s store.Session) error {
	if _, err := t.command(ctx, "!stop "+s.ID, nil); err != nil || !s.Origin.AtTerminal() {
		return err
	}
	// If the session's own terminal has gone, nobody else will record the outcome.
	if err := errors.Join(t.skip(ctx, s), t.drive(ctx, s, nil)); !errors.Is(err, errDriven) {
		return err
	}
	return nil
}

type sessionsResumeCmd struct {
	keyFlag
	sessionID
}

func (c *sessionsResumeCmd) Run(ctx context.Context, dir homeDir) error {
	return c.withTerminal(ctx, dir, c.keyFlag, c.resume)
}

func (*sessionsResumeCmd) resume(ctx context.Context, t *terminal, s store.Session) error {
	if s.Origin.AtTerminal() && !s.State.Ended() { // its terminal may have been killed
		return errors.Join(t.skip(ctx, s), t.follow(ctx, s.Origin.Cause()))
	}
	cause, err := t.command(ctx, "!resume "+s.ID, nil)
	if err != nil {
		return err
	}
	if !s.Origin.AtTerminal() {
		fmt.Println("The hub runs it, and posts its result in the chat.")
		return nil
	}
	return t.follow(ctx, cause)
}
