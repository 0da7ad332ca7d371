package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/openspec"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const (
	guideBytes  = 24 << 10
	changeBytes = 96 << 10
)

// prime fixes the base, and finds what would stop the build before it costs anything.
func (r *run) prime(ctx context.Context) error {
	mirror, err := r.mirrors.Fetch(ctx, r.repo)
	if err != nil {
		return err
	}
	if r.Base = mirror.Head(); r.Base == "" {
		return fmt.Errorf("%s has no commits to build on; push a first one", r.repo.Name)
	}
	err = r.inCheckout(ctx, r.Base, func(root *os.Root) (err error) {
		_, r.Test = fence.Detect(root.Name())
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			if r.Guide, err = readStart(root.FS(), name, guideBytes); !errors.Is(err, fs.ErrNotExist) {
				break
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if r.Change != "" {
			if r.Task, err = r.readChange(root.FS(), mirror.Base); err != nil {
				return err
			}
		}
		if r.Mode == ReviewPlan {
			return nil
		}
		_, err = r.setUpBase(ctx, root.Name())
		return err
	})
	if err != nil {
		return err
	}
	r.Head, r.Phase, r.job.Kept = r.Base, triaging, "What it has done so far is kept."
	if r.Mode == ReviewPlan {
		r.Phase = consulting
	}
	r.log("", "the base is %.12s, of %s", r.Base, mirror.Base)
	return nil
}

func (r *run) setUpBase(ctx context.Context, dir string) (*landing.Shell, error) {
	shell, err := r.dock.Shell(ctx, r.repo, dir, landing.ForAgents)
	if err != nil {
		return nil, err
	}
	ran, err := shell.SetUp(ctx)
	if err == nil && !ran.Passed() {
		err = fmt.Errorf("the set-up of %s fails on its base; mend that, or set its `setup` under repos in config.yml:\n%s", r.repo.Name, quoteOutput(ran))
	}
	return shell, err
}

func readStart(fsys fs.FS, name string, n int) (string, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(n)+1))
	if len(data) > n {
		return prose.Head(string(data), n) + "\n[cut: read the rest in " + name + "]", err
	}
	return string(data), err
}

// readChange returns an OpenSpec change as a task.
func (r *run) readChange(fsys fs.FS, base string) (string, error) {
	folder := "openspec/changes/" + r.Change
	if _, err := fs.Stat(fsys, folder); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s of %s has no %s/; `!propose` the change first, or `!read changes %[2]s` to list those that there are", base, r.Repo, folder)
	}
	problems, err := openspec.Validate(fsys, r.Change)
	if err == nil && len(problems) > 0 {
		err = fmt.Errorf("the change could not be archived once built, so amend it first with `!propose`:\n%s", bullets(problems, 500))
	}
	if err != nil {
		return "", err
	}
	var task strings.Builder
	fmt.Fprintf(&task, "Build the change in %s/. Leave openspec/ alone: code ticks and archives the change afterwards.\n", folder)
	err = fs.WalkDir(fsys, folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(name, ".md") {
			return err
		}
		text, err := readStart(fsys, name, max(changeBytes-task.Len(), 0))
		fmt.Fprintf(&task, "\n--- %s\n%s", name, text)
		return err
	})
	return task.String(), err
}

func (r *run) triage(ctx context.Context) error {
	briefs, err := ask(ctx, r, call{role: "scout", prompt: r.background(), commit: r.Base, tools: readingTools}, briefForm, func(b Brief) error {
		if err := b.check(); err != nil || b.Size != trivial || b.Plan == nil {
			return err
		}
		return r.lint(ctx, *b.Plan)
	})
	if r.score("scout", err); err != nil {
		return err
	}
	r.Brief, r.Phase = briefs[len(briefs)-1], consulting
	if r.Brief.Size == trivial {
		if r.Plan, r.Phase = r.Brief.Plan, reviewing; r.Plan == nil {
			r.Phase = planning
		}
	}
	r.Brief.Plan = nil
	r.log("scout", "the task is %s: %s", r.Brief.Size, prose.Line(r.Brief.Goal, 200))
	r.tell("works to this brief, which `!steer %s <text>` amends:\n%s", r.job.ID, prose.Quote(strings.TrimSpace(r.Brief.String())))
	return nil
}

// consult asks one adviser a step.
func (r *run) consult(ctx context.Context) error {
	advisers := []string{"metis"}
	if r.Brief.Size == architecture {
		advisers = append(advisers, "oracle", "librarian")
	}
	c := call{role: advisers[len(r.Advice)], commit: r.Base, tools: readingTools, prompt: r.background() + "\nName the risks that a plan for this must meet.\n"}
	switch c.role {
	case "metis":
		if err := r.job.Update(ctx, func(tx *store.Tx) error {
			recurring, err := recurringFailures(tx, r.repo.Name)
			c.prompt += section("What has gone wrong here in three builds or more", bullets(recurring, 500))
			return err
		}); err != nil {
			return err
		}
	case "librarian": // who can reach the web has no files to send there
		c = call{role: c.role, tools: []string{"WebFetch", "WebSearch"}, unbiased: true, prompt: r.assignment()}
	}
	handed, err := ask(ctx, r, c, risksForm, func(risks) error { return nil })
	if r.score(c.role, err); err != nil {
		return err
	}
	found := handed[len(handed)-1].Risks
	r.Advice = append(r.Advice, advice{c.role, found})
	r.log(c.role, "names %s", prose.Count(len(found), "risk"))
	if len(r.Advice) == len(advisers) {
		if r.Phase = planning; r.Mode == ReviewPlan {
			r.Phase = reviewing
		}
	}
	return nil
}
