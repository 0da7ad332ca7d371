package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/guide"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// appraise fetches, proves and judges a pull request that anyone may have written. Each of the three takes one step.
func (s *step) appraise(ctx context.Context, b build.Build) (build.Outcome, error) {
	switch {
	case b.Head == "":
		return s.fetchPull(ctx, b)
	case b.Proof == nil:
		return s.provePull(ctx, b)
	}
	diff, err := s.source.mirrors.Patch(ctx, s.source.repo, b.Head)
	if err != nil {
		return nil, err
	}
	// A stranger's words may steer the reviewer, so the guide is quoted as information only, and the run can neither
	// read the findings ledger nor add to it.
	c := call{role: build.Reviewer(build.QualityGate), commit: b.Head, tools: readingTools, unbiased: true}
	c.prompt = c.spareSection("The base's guide for agents", b.Guide, false) +
		c.spareSection("The pull request, in its author's words, unverified", b.Task, false) +
		section("What code found as it ran the tests", b.Proof.String()) + c.diffSection(diff) +
		"\nThis is someone's pull request. The owner reads your verdict, and decides. " +
		"Judge the change and its tests, and name anything that it does which its author does not tell.\n"
	judgement, err := s.verdict(ctx, c)
	if why, silent := silence(err); silent {
		return build.PullJudged{Silence: why}, nil
	}
	return build.PullJudged{Verdict: judgement.Verdict}, err
}

// fetchPull takes the test command and the guide from the base, so that the pull request cannot swap them.
func (s *step) fetchPull(ctx context.Context, b build.Build) (build.Outcome, error) {
	p, err := s.landings.Forges.Proposal(ctx, s.source.repo, b.Review)
	if err != nil {
		return nil, err
	}
	changes, err := s.source.mirrors.Changes(ctx, s.source.repo, p.Fork, p.Squashed)
	if err != nil || len(changes) == 0 {
		return nil, cmp.Or(err, errors.New("its base already has all of its changes, so there is nothing to review"))
	}
	g := build.Ground{Commit: p.Fork, Branch: p.Base, Task: p.Title + "\n\n" + prose.Clip(visible(p.Body), notesBytes)}
	err = s.workspaces.Read(ctx, s.source.checkout(ctx, b, p.Fork), func(root *os.Root) (err error) {
		_, g.Test = project.Detect(root.Name())
		g.Guide, err = guide.Read(root.FS(), pathsOf(changes), guideBytes)
		return err
	})
	name := fmt.Sprintf("%s at %.12s", cmp.Or(p.URL, "branch "+p.Branch), p.Commit)
	return build.Fetched{Ground: g, Head: p.Squashed, Name: name}, err
}

// provePull runs the pull request's code with caches of its own, and with no credentials.
func (s *step) provePull(ctx context.Context, b build.Build) (build.Outcome, error) {
	if s.state.Sandbox == "none" {
		approved, next, err := approval.Await(ctx, s.job, s.state.Config, approval.Request{
			Kind:   store.ToSetUp,
			Action: fmt.Sprintf("The set-up and the tests of %s will run on this machine with no sandbox.", b.Appraised),
			Detail: "You are asked because config.yml has `sandbox: none`. " +
				"That code can then read all that the hub can, its keys too.",
		})
		if !approved {
			return build.Held{Next: next}, err
		}
	}
	changes, err := s.source.changes(ctx, b)
	if err != nil {
		return nil, err
	}
	caches := s.source.dir("caches")
	defer func() { _ = sandbox.RemoveAll(caches) }() // if this fails, the sweep removes them
	report, err := s.prove(ctx, s.workspaces.Apart(caches), codeGates{s, b, changes}.subject(ctx))
	return build.PullProved{Report: report}, err
}
