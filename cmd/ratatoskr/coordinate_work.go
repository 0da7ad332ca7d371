package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// startFlags are shared by the two commands that start a mission.
type startFlags struct {
	missionFlags
	Repo string `help:"The listed repository whose memory it adds to; the default is the one you are in." placeholder:"NAME"`
}

func (f startFlags) start(ctx context.Context, dir homeDir, objective string, workers ...store.Worker) error {
	repo, err := dir.missionRepo(ctx, f.Repo, ".")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return err
	}
	return printMission(ctx, dir, f.missionFlags, func(d coordinate.Client) (coordinate.Roster, error) {
		return d.Start(ctx, store.Mission{ID: f.Mission, Objective: objective, Repo: repo}, workers...)
	})
}

type missionStartCmd struct {
	startFlags
	Objective string `arg:"" help:"What the mission is to find out."`
}

func (c *missionStartCmd) Run(ctx context.Context, dir homeDir) error {
	return c.start(ctx, dir, c.Objective)
}

type templateListCmd struct{ reporting }

type templateList struct {
	Templates []coordinate.Template `json:"templates"`
}

func (l templateList) String() string {
	var b strings.Builder
	for _, t := range l.Templates {
		fmt.Fprintf(&b, "%s: %s\n", t.Name, t.Objective)
	}
	return b.String()
}

func (c *templateListCmd) Run() error { return c.print(templateList{coordinate.Templates()}) }

type templateShowCmd struct {
	reporting
	Name string `arg:"" help:"The template."`
}

func (c *templateShowCmd) Run() error {
	t, err := coordinate.FindTemplate(c.Name)
	if err != nil {
		return err
	}
	return c.print(t)
}

type templateApplyCmd struct {
	startFlags
	Name      string `arg:"" help:"The template."`
	Objective string `help:"In place of the template's." placeholder:"TEXT"`
}

func (c *templateApplyCmd) Run(ctx context.Context, dir homeDir) error {
	t, err := coordinate.FindTemplate(c.Name)
	if err != nil {
		return err
	}
	return c.start(ctx, dir, cmp.Or(c.Objective, t.Objective), t.Workers...)
}

type workerFlags struct {
	missionFlags
	Worker string `required:"" help:"The worker's id." placeholder:"W"`
}

type workerCreateCmd struct{ workerFlags }

func (c *workerCreateCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Roster, error) {
		return d.AddWorker(ctx, c.Mission, c.Worker)
	})
}

type assignCmd struct {
	workerFlags
	Task string `arg:"" help:"What the worker is to do."`
}

func (c *assignCmd) Run(ctx context.Context, dir homeDir) error {
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Roster, error) {
		return d.Assign(ctx, c.Mission, c.Worker, c.Task)
	})
}

type reportFindingCmd struct {
	workerFlags
	Summary     string   `required:"" help:"What was found." placeholder:"TEXT"`
	ClaimKey    string   `help:"The question that it answers, such as auth.failure.cause." placeholder:"KEY"`
	ClaimValue  string   `help:"The short answer." placeholder:"VALUE"`
	Confidence  *float64 `help:"From 0 to 1." placeholder:"N"`
	Evidence    []string `sep:"none" help:"Repeatable. The kinds are file, command, url, git, log, document and transcript; a file is hashed." placeholder:"KIND:REFERENCE"`
	GitMetadata string   `type:"path" help:"Also cite this checkout's branch, commit and changed files." placeholder:"PATH"`
	TestCommand string   `help:"Also cite a test that you ran. It is not run again." placeholder:"COMMAND"`
	TestStatus  string   `help:"passed, failed or its exit status." placeholder:"STATUS"`
}

func (c *reportFindingCmd) Run(ctx context.Context, dir homeDir) error {
	report := coordinate.Report{Claim: coordinate.Claim{
		Summary: c.Summary, Key: c.ClaimKey, Value: c.ClaimValue, Confidence: c.Confidence,
	}}
	for _, text := range c.Evidence {
		kind, reference, ok := strings.Cut(text, ":")
		if !ok {
			return fmt.Errorf("the evidence %.100q names no kind: write KIND:REFERENCE, such as file:main.go:12", text)
		}
		report.Evidence = append(report.Evidence, coordinate.Citation{Kind: kind, Reference: reference})
	}
	if (c.TestCommand == "") != (c.TestStatus == "") {
		return errors.New("--test-command and --test-status go together: give both or neither")
	}
	if c.TestCommand != "" {
		test := coordinate.Citation{Kind: "command", Reference: c.TestCommand, Result: c.TestStatus}
		report.Evidence = append(report.Evidence, test)
	}
	return printMission(ctx, dir, c.missionFlags, func(d coordinate.Client) (coordinate.Finding, error) {
		r := coordinate.Reporter{Mission: c.Mission, Worker: c.Worker, Place: coordinate.Anywhere, Git: c.GitMetadata}
		return d.Report(ctx, r, report)
	})
}
