package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/roles"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// triage has the scout size the task. No other role reads the chat.
func (s *step) triage(ctx context.Context, b build.Build) (build.Outcome, error) {
	fullRoad := s.source.repo.Road == "full"
	c := call{role: build.Scout, commit: b.Base, tools: readingTools, mayAsk: true}
	c.prompt = c.spareSection("The chat that led to this, oldest first", b.Chat, true) + s.background(b)
	switch {
	case fullRoad:
		c.prompt += "\nBring no plan: in this repository a planner makes it.\n"
	case b.Plan != nil:
		c.prompt += section("Your plan", b.Plan.String()) + section("Why it comes back", b.Feedback) +
			"\nHand in the whole brief again, with the plan amended.\n"
	}
	briefs, err := ask(ctx, s, c, briefForm, func(brief build.Brief) error {
		if err := brief.Check(); err != nil || fullRoad || !brief.BringsPlan() {
			return err
		}
		return s.lint(ctx, b, *brief.Plan)
	})
	return build.Briefed{Brief: briefs.last(), FullRoad: fullRoad}, err
}

// consult asks the next adviser for risks. Each adviser takes one step.
func (s *step) consult(ctx context.Context, b build.Build) (build.Outcome, error) {
	c := call{role: b.NextAdviser(), commit: b.Base, tools: readingTools}
	c.prompt = s.background(b) + section("Why the plan so far must change", b.Feedback) +
		"\nName the risks that a plan for this must meet.\n"
	switch c.role {
	case build.Analyst:
		err := s.job.View(ctx, func(tx *store.Tx) error {
			recurring, err := recurringFailures(tx, s.source.repo.Name)
			c.prompt += section("What has gone wrong here in three builds or more", prose.Bullets(recurring, 500))
			return err
		})
		if err != nil {
			return nil, err
		}
	// The librarian can reach the web, so it gets no files or notes that it could leak.
	case build.Searcher:
		c = call{role: c.role, tools: []string{"WebFetch", "WebSearch"}, unbiased: true, prompt: assignment(b)}
	}
	found, err := ask(ctx, s, c, risksForm, func(risks) error { return nil })
	return build.Advised{Role: c.role, Risks: found.last().Risks}, err
}

func (s *step) plan(ctx context.Context, b build.Build) (build.Outcome, error) {
	c := call{
		role: build.Planner, prompt: s.background(b), commit: b.Head, tools: readingTools, builder: true, mayAsk: true,
	}
	if b.Plan != nil {
		var done []string
		for _, todo := range b.Plan.Todos {
			if b.Todos[todo.ID].Done {
				done = append(done, todo.ID)
			}
		}
		c.prompt += section("The plan so far", b.Plan.String()) +
			section("Todos that are done, and whose work is in your folder; keep them word for word", strings.Join(done, ", ")) +
			section("Why it must change", b.Feedback) + "\nHand in the whole plan, amended.\n"
	}
	plans, err := ask(ctx, s, c, planForm, func(p plan.Plan) error { return s.lint(ctx, b, p) })
	return build.Planned{Plan: plans.last()}, err
}

// lint checks a plan, and that its todos still cover every file that the build has already changed.
func (s *step) lint(ctx context.Context, b build.Build, p plan.Plan) error {
	if err := p.Lint(ctx, roles.Specialists()); err != nil {
		return err
	}
	scope, err := s.source.widen(ctx, b, p.Scope(s.source.repo.Generated))
	if err != nil {
		return err
	}
	changes, err := s.source.changes(ctx, b)
	for _, change := range changes {
		if !scope.Allows(change.Path) {
			err = errors.Join(err, fmt.Errorf("%s is already changed, so a todo must keep it among its files", change.Path))
		}
	}
	return err
}

// review first has code try the plan's checks on the base, and then momus judge the plan.
func (s *step) review(ctx context.Context, b build.Build) (build.Outcome, error) {
	if b.NeedsTrial() {
		return s.tryOnBase(ctx, b)
	}
	c := call{role: build.Critic, prompt: s.background(b), commit: b.Head, tools: readingTools}
	if b.Mode != build.ReviewPlan {
		c.prompt += section("The plan to judge", b.Plan.String()) +
			section("Why an earlier version of it was sent back", b.Feedback) +
			section("Its checks, tried on the base; one that passes there proves nothing new", b.Trial)
	}
	judgement, err := s.verdict(ctx, c)
	return build.Reviewed{Judgement: judgement}, err
}

func (s *step) tryOnBase(ctx context.Context, b build.Build) (build.Outcome, error) {
	checks, _, err := s.runChecks(ctx, b, b.Base, b.Checks())
	lines, allPass := make([]string, len(checks)), true
	for i, c := range checks {
		lines[i] = fmt.Sprintf("`%s` already passes", c.script)
		if !c.passed {
			lines[i], allPass = prose.Ends(c.report, 400+2*len(c.script)), false
		}
	}
	return build.Tried{Report: prose.Clip(prose.Bullets(lines, 1000), 2*notesBytes), AllPass: allPass}, s.explainSetUp(err)
}
