package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/bug"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/openspec"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// judge takes the commit through the gates that are due.
func (s *step) judge(ctx context.Context, b build.Build) (build.Outcome, error) {
	changes, err := s.source.changes(ctx, b)
	switch {
	case err != nil:
		return nil, err
	case b.NeedsArchive() && len(changes) > 0:
		return s.archive(ctx, b)
	case b.Inspected != b.Head || len(changes) == 0:
		if wait, err := s.withheld(ctx, b, b.Head); wait != nil || err != nil {
			return wait, err
		}
		sensitive := slices.ContainsFunc(pathsOf(changes), gate.IsSensitive)
		return build.Inspected{Empty: len(changes) == 0, Sensitive: sensitive}, nil
	}
	due := b.DueGates()
	if slices.Contains(due, build.ProofGate) {
		return codeGates{s, b, changes}.proof(ctx)
	}
	if len(due) == 1 && build.Reviewer(due[0]) == "" {
		checked, err := codeGates{s, b, changes}.run(ctx, due[0])
		if err != nil && ctx.Err() == nil && !errors.Is(err, syscall.ENOSPC) { // on a full disk the build waits instead
			checked, err = build.Checked{Gate: due[0], Result: gate.Result{Status: gate.CouldNotRun, Detail: err.Error()}}, nil
		}
		return checked, err
	}

	// The reviewers run side by side, and each verdict is saved as it comes.
	errs := make([]error, len(due))
	var reviewers sync.WaitGroup
	for i, name := range due {
		reviewers.Go(func() { errs[i] = bug.Guard(func() error { return s.reviewCommit(ctx, b, name, changes) }) })
	}
	reviewers.Wait()
	return build.GatesRun{}, cmp.Or(errs...)
}

// questions is what each reviewer is asked.
var questions = map[string]string{
	build.QualityGate:  "Judge the quality of this change, and of its tests.",
	build.FidelityGate: "Judge scope fidelity: does this change do all that was asked, and nothing else?",
	build.SecurityGate: "This change touches sensitive paths. Judge its security.",
	build.AuditGate:    "Judge whether this diff really does what the task and the plan say. Each gap is a finding.",
}

// reviewCommit has a gate's role judge the commit. The auditor gets only the task, the plan and the diff, without any
// notes from the roles that made them.
func (s *step) reviewCommit(ctx context.Context, b build.Build, name string, changes []fence.Change) error {
	diff, err := s.source.mirrors.Patch(ctx, s.source.repo, b.Head, s.source.focus(changes)...)
	if err != nil {
		return err
	}
	c := call{role: build.Reviewer(name), commit: b.Head, tools: readingTools}
	c.name = fmt.Sprintf("%03d-%s", b.Steps, c.role)
	if name == build.AuditGate {
		c.prompt, c.unbiased, c.provider = task(b), true, s.independentProvider(b)
	} else {
		c.prompt = assignment(b) + section("What the executors say, unverified", executorsNotes(b)) +
			section("What code has checked", b.Evidence(1000))
	}
	if b.Proof != nil {
		c.prompt += section("What code found as it tried the tests", b.Proof.Places(10))
	}
	if b.Plan.ShowsEvidence() {
		c.prompt += "\nCode runs the plan's QA commands, and shows the owner what they save before and after. " +
			"You are not shown those files, and that is no gap.\n"
	}
	c.prompt += section("The plan", b.Plan.String()) + c.diffSection(diff) +
		s.sinceLastVerdict(ctx, &c, b, name) + "\n" + questions[name] + "\n"

	judgement, err := s.verdict(ctx, c)
	if why, silent := silence(err); silent {
		return s.journal.save(ctx, build.Checked{Gate: name, Result: gate.Result{Status: gate.CouldNotRun, Detail: why}})
	}
	if err != nil {
		return err
	}
	return s.journal.save(ctx, build.Judged{Gate: name, Judgement: judgement})
}

func (c *call) diffSection(diff string) string {
	return c.spareSection("The diff; your folder has the whole result", prose.Clip(diff, diffBytes), false)
}

// sinceLastVerdict points a reviewer who has judged an earlier commit at what has changed.
func (s *step) sinceLastVerdict(ctx context.Context, c *call, b build.Build, name string) string {
	earlier, judged := b.EarlierVerdict(name)
	if !judged {
		return ""
	}
	diff, err := s.source.mirrors.Since(ctx, s.source.repo, earlier.Commit, b.Head, s.source.dir(earlier.Role))
	if err != nil {
		diff = "That cannot be shown, so judge the whole diff: " + err.Error()
	}
	if earlier.Commit == b.Head {
		diff = "Nothing: it is the same commit, and the task or the plan has been amended."
	}
	heading := "What has changed since; look here first"
	if earlier.Status == gate.Fail {
		heading += ", and confirm that your blockers are gone"
	}
	shown := fence.ExplainSince(diff) + prose.Clip(cmp.Or(diff, "Only the base under it."), diffBytes/4)
	return section("Your verdict on an earlier commit", earlier.Verdict()) + c.spareSection(heading, shown, false)
}

// independentProvider names a provider that wrote none of the code, if there is one.
func (s *step) independentProvider(b build.Build) string {
	for _, p := range agent.Providers(s.state.Config) {
		if !b.WroteOn(p.Name) {
			return p.Name
		}
	}
	return ""
}

// archive ticks and archives the OpenSpec change, so that the gates see the very
// commit that lands.
func (s *step) archive(ctx context.Context, b build.Build) (build.Outcome, error) {
	const number = 0 // the worktrees of todos are numbered from 1
	s.source.discard(ctx, number)
	defer s.source.discard(ctx, number)
	branch, dir := s.source.worktree(number)
	worktree, err := s.source.mirrors.Worktree(ctx, s.source.repo, branch, dir, b.Head)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := openspec.Archive(root, b.Change, time.Now()); err != nil {
		return nil, fmt.Errorf("the change could not be archived: %w", err)
	}
	snapshot, err := worktree.Commit(ctx, "Archive "+b.Change)
	if err != nil {
		return nil, err
	}
	head, err := s.source.graft(ctx, b, snapshot.Commit)
	return build.Archived{Head: head, Paths: pathsOf(snapshot.Changes)}, err
}
