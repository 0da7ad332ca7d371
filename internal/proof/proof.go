// Package proof shows, by running tests, that a commit does something and that its
// tests would notice if it did not. No model has a say in it.
//
// A commit is proven when all four of these hold:
//
//  1. Something failed before: with only the commit's tests added, the base fails a test that the commit passes.
//  2. The old tests judge the new code: the base's tests, fixtures and test scripts pass on its source.
//  3. Each hunk matters: a test fails when the hunk is taken back or, if that does not build, broken.
//  4. No guard was switched off.
//
// Every run is in a clean checkout in the sandbox. What could not be tried is never proven.
package proof

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// Subject is a commit to judge.
type Subject struct {
	workspace.Checkout
	Base    string
	Changes []fence.Change
	Test    string // the test command; never read from the commit, which could swap it

	// Time bounds the proof's own test runs, which follow the runs on the commit and on the base.
	Time time.Duration
	// FailedCheck, if set, names a command that fails on the base and passes on the
	// commit, or "". It serves in place of a test for a change of prose alone.
	FailedCheck func(context.Context) (string, error)
}

// prover holds one subject while it is judged.
type prover struct {
	Subject
	workspaces *workspace.Workspaces
	change     gate.Change
	files      fs.FS // the commit's files

	base, commit workspace.Tested
	deadline     time.Time
	report       Report
}

// open runs fn once the subject's change is read.
func open(ctx context.Context, w *workspace.Workspaces, s Subject, fn func(*prover) error) error {
	return w.ReadChange(ctx, s.Checkout, s.Base, s.Changes, func(changed workspace.Changed) error {
		change := gate.Sort(changed.Files, changed.Base, s.Test, project.Scope(s.Repo.Generated).Allows)
		return fn(&prover{Subject: s, workspaces: w, change: change, files: changed.Commit})
	})
}

// Prove gives the verdict on a commit. An error means that there is no verdict.
func Prove(ctx context.Context, w *workspace.Workspaces, s Subject) (report Report, err error) {
	err = open(ctx, w, s, func(p *prover) error {
		p.report = Report{Base: s.Base, Commit: s.Commit, Guards: p.change.Guards(), Assertions: p.change.Assertions()}
		err := p.prove(ctx)
		if errors.Is(err, errOutOfTime) {
			p.report.OutOfTime, err = true, nil
		}
		p.report.Verdict = p.report.verdict()
		report = p.report
		return err
	})
	return report, err
}

func (p *prover) prove(ctx context.Context) (err error) {
	r := &p.report
	r.Prose, r.NoTests = p.change.Prose, p.Test == ""
	if p.Test != "" {
		if err := p.testBoth(ctx); err != nil {
			return err
		}
		r.Tests, r.NoTests = p.commit.Counts, p.commit.Empty()
		if !r.NoTests && !p.commit.Passed && !p.base.Passed && p.commit.Counts.Passed+p.base.Counts.Passed == 0 {
			return fmt.Errorf("the tests fail on both commits, and none can be seen to pass:\n%s", p.commit.Output)
		}
		if p.commit.Worse(p.base.Run) && (!r.NoTests || p.commit.BuildErrors > 0) {
			r.Failure = p.commit.Output
			return nil
		}
	}
	if r.Prose {
		if p.FailedCheck != nil {
			r.FailedCheck, err = p.FailedCheck(ctx)
		}
		r.Broken = p.commit.Broken(p.base.Run)
		return err
	}
	if r.NoTests {
		r.Broken = p.commit.Broken(p.base.Run)
		return nil
	}

	start := time.Now()
	defer func() { r.Seconds = time.Since(start).Seconds() }()
	p.deadline = start.Add(p.Time)
	hunks := p.change.Hunks()
	r.Hunks = len(hunks)
	if err := p.tryNewTests(ctx); err != nil {
		return err
	}
	r.Guards = append(r.Guards, p.change.IdleTests(p.commit.Run)...)
	old := p.change.OldTests(nil)
	run, err := p.runOldTests(ctx, old)
	if err != nil {
		return err
	}
	r.Broken, r.OldTestsRan = p.broken(run, old), true
	for _, name := range gate.Vanished(p.base.Run, p.commit.Run) {
		if !slices.Contains(r.Broken, name) {
			r.Gone = append(r.Gone, name)
		}
	}
	for _, hunk := range hunks {
		if err := p.tryHunk(ctx, hunk); err != nil {
			return err
		}
	}
	return nil
}

// testBoth runs the tests on the base and on the commit, unless their results are known. A failure on the commit is
// tried once more, since it may be chance.
func (p *prover) testBoth(ctx context.Context) (err error) {
	if p.base, err = p.workspaces.TestBase(ctx, p.at(p.Base, nil), p.Test); err != nil {
		return err
	}
	for range 2 {
		p.commit, err = p.workspaces.TestOnce(ctx, p.Checkout, p.Test)
		if err != nil || !p.commit.Worse(p.base.Run) {
			break
		}
	}
	return err
}

// tryNewTests checks the first rule. If the commit has no new test, it may mend a test that fails on the base.
func (p *prover) tryNewTests(ctx context.Context) (err error) {
	try, r := p.change.NewTests(), &p.report
	r.NewTests = len(try.Files) > 0
	outcome, by := try.Judge(p.commit.Run, p.base.Run)
	if r.NewTests {
		outcome, by, err = p.try(ctx, p.Base, try)
	}
	if err == nil {
		r.Before, r.FailedBefore = befores[outcome], by
	}
	return err
}

// broken names the base's tests that did not pass in a run with the old files. A failure that no test accounts for
// counts only if the test command has changed. Otherwise its cause may be a coverage limit, since old tests leave new
// code uncovered.
func (p *prover) broken(run gate.Run, old []gate.Version) []string {
	broken := run.Broken(p.base.Run)
	if len(broken) == 0 && p.base.Passed && !run.Passed && p.change.ChangesCommand(old) {
		return []string{"a step of the base's test command"}
	}
	return broken
}

// runOldTests runs the tests for the second rule: on the commit, with the old files put back. A failure is tried once
// more, since it may be chance.
func (p *prover) runOldTests(ctx context.Context, old []gate.Version) (run gate.Run, err error) {
	if len(old) == 0 {
		return p.commit.Run, nil
	}
	for range 2 {
		run, err = p.run(ctx, p.at(p.Commit, old), p.Test)
		if err != nil || !run.Worse(p.base.Run) || run.BuildErrors > p.base.BuildErrors {
			break
		}
	}
	return run, err
}

// tryHunk checks the third rule. If the tests pass without a hunk, the hunk is untested, even if they would notice a
// fault in it.
func (p *prover) tryHunk(ctx context.Context, hunk gate.Hunk) error {
	r := &p.report
	tried := false
	judge := func(try gate.Try) (gate.Outcome, error) {
		outcome, _, err := p.try(ctx, p.Commit, try)
		if err == nil {
			r.Tries.count(outcome)
			tried = true
		}
		return outcome, err
	}
	outcome, err := gate.Unbuilt, error(nil)
	if revert, possible := hunk.Revert(); possible {
		outcome, err = judge(revert)
	}
	if outcome == gate.Unbuilt && err == nil {
		for fault := range hunk.Faults() {
			outcome, err = judge(fault)
			if outcome == gate.Caught || err != nil {
				break
			}
		}
	}
	switch {
	case err != nil:
		return err
	case outcome == gate.Caught:
		r.Caught++
	case outcome == gate.Unbuilt && hunk.Declares && tried:
		r.Hunks--
	default:
		r.Untested = append(r.Untested, Untested{hunk.Place, tried})
	}
	return nil
}
