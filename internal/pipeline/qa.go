package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/files"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// qa runs the plan's end-to-end commands. If they pass and leave files, it runs the commands on the
// base too, so that the owner sees before and after.
func (g codeGates) qa(ctx context.Context) (build.Checked, error) {
	checked := build.Checked{Gate: build.QAGate, Result: result(gate.Inert, "The plan has no end-to-end commands.")}
	if len(g.b.Plan.QA) == 0 {
		return checked, nil
	}
	checks, after, err := g.runChecks(ctx, g.b, g.b.Head, g.b.Plan.QA)
	checked.Result, err = allPass(g.b.Plan.QA, checks, err)
	if err != nil || checked.Result.Status != gate.Pass || len(after) == 0 {
		return checked, err
	}
	checks, before, err := g.runChecks(ctx, g.b, g.b.Base, g.b.Plan.QA)
	absent := "the commands left no such file on the base"
	if setUp, ok := errors.AsType[*workspace.SetUpError](err); ok {
		absent, err = "on the base, "+prose.Line(setUp.Reason, 300), nil
	} else if i := slices.IndexFunc(checks, func(c check) bool { return !c.passed }); i >= 0 {
		absent = "on the base, " + prose.Line(checks[i].report, 300)
	}
	if err != nil {
		return checked, err
	}
	secrets := g.landings.Secrets(g.state)
	err = g.job.Update(ctx, func(tx *store.Tx, _ store.Session) error {
		for _, left := range after {
			earlier := workspace.Evidence{Name: left.Name, Problem: absent}
			if i := slices.IndexFunc(before, func(e workspace.Evidence) bool { return e.Name == left.Name }); i >= 0 {
				earlier = before[i]
			}
			checked.Views = append(checked.Views, build.View{
				Name:   files.Name(left.Name),
				Before: keep(tx, earlier, "before-", secrets),
				After:  keep(tx, left, "after-", secrets),
			})
		}
		return nil
	})
	return checked, err
}

// keep stores a file that a command has left. A failure of the store itself fails tx.
func keep(tx *store.Tx, e workspace.Evidence, prefix string, secrets []string) (f store.File) {
	var err error
	switch {
	case e.Problem != "":
		f.Problem = e.Problem
	case prose.Scrub(string(e.Data), secrets) != strings.ToValidUTF8(string(e.Data), "\uFFFD"):
		f.Problem = "it holds a secret key"
	default:
		if f, err = tx.SaveFile(e.Data); err != nil {
			f.Problem = err.Error()
		}
	}
	f.Name = files.Name(prefix + e.Name)
	return f
}
