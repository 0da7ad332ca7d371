package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/handbook"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

type initCmd struct {
	Owner string `help:"The owner's public key. Without it, a key is made in your config folder." placeholder:"NPUB"`
}

func (c *initCmd) Run(ctx context.Context, dir homeDir) error {
	report, err := home.Init(ctx, string(dir), c.Owner)
	if err != nil {
		return err
	}
	if len(report.Created) == 0 {
		fmt.Printf("%s is complete; nothing was changed.\n", dir)
	} else {
		fmt.Printf("Wrote %s in %s.\n", prose.Count(len(report.Created), "file"), dir)
	}
	if report.OwnerKey != "" {
		fmt.Printf("The owner's secret key is in %s. Back it up: it is what signs for you.\n", report.OwnerKey)
	}
	for _, note := range report.Notes {
		fmt.Println(note)
	}
	return nil
}

func forgesOf(cfg *config.Config) *forge.Forges {
	return forge.New(cfg.Dir, func() *config.Config { return cfg })
}

type handbookCheckCmd struct {
	reporting
	Dir string `arg:"" optional:"" type:"path" help:"The handbook; the default is the one you are in, else the home's."`
}

// verdict is the gate's result for a whole handbook.
type verdict struct {
	Passed   []string  `json:"passed"`
	Refused  []refused `json:"refused"`
	Warnings []string  `json:"warnings"`
}

type refused struct {
	File    string   `json:"file"`
	Reasons []string `json:"reasons"`
}

func (v verdict) String() string {
	var b strings.Builder
	for _, r := range v.Refused {
		for _, reason := range r.Reasons {
			fmt.Fprintf(&b, "%s: %s\n", r.File, reason)
		}
	}
	for _, warning := range v.Warnings {
		fmt.Fprintf(&b, "warning: %s\n", warning)
	}
	fmt.Fprintf(&b, "%s passed the gate (%s), %d refused.",
		prose.Count(len(v.Passed), "definition"), strings.Join(v.Passed, ", "), len(v.Refused))
	return b.String()
}

func (c *handbookCheckCmd) Run(ctx context.Context, dir homeDir) error {
	folder, err := c.folder(ctx, dir)
	if err != nil {
		return err
	}
	book, err := handbook.Load(os.DirFS(folder))
	if err != nil {
		return fmt.Errorf("%s: %w", folder, err)
	}
	v := verdict{Passed: []string{}, Refused: []refused{}, Warnings: append([]string{}, book.Warnings...)}
	for _, agent := range book.Agents {
		v.Passed = append(v.Passed, agent.Handle)
	}
	for _, r := range book.Refused {
		v.Refused = append(v.Refused, refused{r.File, r.Reasons})
	}
	if err := c.print(v); err != nil || len(v.Refused) == 0 {
		return err
	}
	return errReported
}

// folder returns the folder that was given. The default is the current folder if
// it is a handbook, and otherwise the home's handbook.
func (c *handbookCheckCmd) folder(ctx context.Context, dir homeDir) (string, error) {
	if c.Dir != "" {
		return c.Dir, nil
	}
	if _, err := os.Stat(filepath.Join("docs", "agents")); err == nil {
		return ".", nil
	}
	cfg, err := dir.load()
	if err != nil {
		return "", err
	}
	return handbookDir(ctx, cfg)
}
