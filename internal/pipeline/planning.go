package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/roles"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// A check on the base only informs the reviewer, so it gets little time.
const baseCheckTimeout = time.Minute

// lint also holds an amended plan to the work that is done.
func (r *run) lint(ctx context.Context, p plan.Plan) error {
	if err := p.Lint(ctx, roles.Specialists()); err != nil {
		return err
	}
	changes, err := r.ownChanges(ctx)
	for _, change := range changes {
		if !p.Scope(r.repo.Generated).Allows(change.Path) {
			err = errors.Join(err, fmt.Errorf("%s is already changed, so a todo must keep it among its files", change.Path))
		}
	}
	return err
}

func (r *run) makePlan(ctx context.Context) error {
	prompt := r.background()
	if r.Plan != nil {
		prompt += section("The plan so far", r.Plan.String()) + section("Todos that are done, and whose work is in your folder; keep them word for word", r.doneTodos()) +
			section("Why it must change", r.Feedback) + "\nHand in the whole plan, amended.\n"
	}
	c := call{role: "prometheus", prompt: prompt, commit: r.Head, tools: readingTools, builder: true}
	plans, err := ask(ctx, r, c, planForm, func(p plan.Plan) error { return r.lint(ctx, p) })
	if silent, ok := errors.AsType[*silentError](err); ok {
		r.score(c.role, err)
		return r.stop(lintGate, silent.Error())
	}
	if err != nil {
		return err
	}
	r.Plan, r.Phase = &plans[len(plans)-1], reviewing
	r.log(c.role, "plans %s, as %.12s", prose.Count(len(r.Plan.Todos), "todo"), r.Plan.Hash())
	if r.Plan.Hash() == r.Approved {
		r.Phase = executing
		return r.stop(verifyGate, r.Feedback+"\nThe planner left the plan as it was.")
	}
	return nil
}

func (b *Build) doneTodos() string {
	var done []string
	for _, todo := range b.Plan.Todos {
		if p := b.Todos[todo.ID]; p != nil && p.Done {
			done = append(done, todo.ID)
		}
	}
	return strings.Join(done, ", ")
}

func (r *run) review(ctx context.Context) (jobs.Next, error) {
	c := call{role: "momus", prompt: r.background(), commit: r.Head, tools: readingTools}
	if r.Mode != reviewPlan {
		tried, err := r.tryOnBase(ctx)
		if err != nil {
			return jobs.Next{}, err
		}
		c.prompt += section("The plan to judge", r.Plan.String()) + section("Why it was changed", r.Feedback) +
			section("Its checks, tried on the base; one that passes there proves nothing new", tried)
	}
	v, err := r.judge(ctx, c)
	if silent, ok := errors.AsType[*silentError](err); ok {
		return jobs.Next{}, r.stop(reviewGate, silent.Error())
	}
	if err != nil {
		return jobs.Next{}, err
	}
	r.log(c.role, "%s", prose.Line(v.String(), 300))
	if r.Mode == reviewPlan {
		return jobs.Done(fmt.Sprintf("Momus on the plan: %s\n\nRisks that metis sees:\n%s", v, bullets(r.Advice[0].Risks, 1000))), nil
	}
	if r.Brief.Size != trivial || r.Feedback != "" {
		r.mark("prometheus", v.approves())
	}
	if !v.approves() {
		r.Phase, r.Feedback = planning, "The reviewer: "+v.String()
		if r.Loops.Rounds++; r.Loops.Rounds >= maxRounds {
			return jobs.Next{}, r.stop(reviewGate, fmt.Sprintf("%s\nThat was round %d.", v, maxRounds))
		}
		return jobs.Again(), nil
	}
	if r.Mode == planOnly {
		return jobs.Done(fmt.Sprintf("%s\n\nMomus: %s\nNothing was changed.", r.Plan, v)), nil
	}
	r.tell("has a reviewed plan of %s, and builds it.", prose.Count(len(r.Plan.Todos), "todo"))
	r.adopt()
	return jobs.Again(), nil
}

// adopt makes the plan the one to execute. Work on a todo that it keeps is kept.
func (b *Build) adopt() {
	b.Approved, b.Phase, b.Feedback, b.Loops.Rounds = b.Plan.Hash(), executing, "", 0
	b.voidPasses()
	for _, p := range b.Todos {
		p.afresh()
	}
}

// checks lists each of the plan's checks once.
func (b *Build) checks() (scripts []string) {
	for _, todo := range b.Plan.Todos {
		scripts = appendNew(scripts, todo.Checks...)
	}
	return scripts
}

func (r *run) tryOnBase(ctx context.Context) (string, error) {
	var lines []string
	err := r.onBase(ctx, func(shell *workspace.Shell, _ *os.Root) error {
		for _, script := range r.checks() {
			ran, err := shell.Run(ctx, script, baseCheckTimeout)
			if err != nil {
				return err
			}
			outcome := "already passes"
			if !ran.Passed() {
				outcome = ran.Ending() + ": " + prose.Ends(ran.Output, 300)
			}
			lines = append(lines, fmt.Sprintf("`%s` %s", script, outcome))
		}
		return nil
	})
	return prose.Clip(bullets(lines, 1000), 2*notesBytes), err
}
