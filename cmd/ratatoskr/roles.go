package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/pipeline"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/roles"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type rolesCmd struct {
	List  rolesListCmd  `cmd:"" help:"List the pipeline's roles, each with its record." example:"roles list"`
	Show  rolesShowCmd  `cmd:"" help:"Print a role's file, as it is in force." example:"roles show momus"`
	Eject rolesEjectCmd `cmd:"" help:"Copy a built-in role into the handbook, to edit it." example:"roles eject momus"`
}

// handbookDir returns a folder with the handbook's content.
func handbookDir(ctx context.Context, cfg *config.Config) (string, error) {
	if repo, ok := cfg.Repos[cfg.Handbook]; ok {
		return forgesOf(cfg).Mirrors.View(ctx, repo)
	}
	return cfg.Handbook, nil
}

type roleLine struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Model       string          `json:"model"`
	Source      string          `json:"source"`
	Hash        string          `json:"prompt_hash"`
	Record      pipeline.Record `json:"record"`
}

type roleLines []roleLine

func (list roleLines) String() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ROLE\tMODEL\tSOURCE\tPROMPT\tHELD UP")
	for _, r := range list {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", r.Name, r.Model, r.Source, r.Hash, r.Record)
	}
	table.Flush()
	return b.String()
}

type rolesListCmd struct{ reporting }

func (c *rolesListCmd) Run(ctx context.Context, dir homeDir) error {
	return dir.view(ctx, func(cfg *config.Config, tx *store.Tx) error {
		book, err := handbookDir(ctx, cfg)
		if err != nil {
			return err
		}
		var broken error
		list := roleLines{}
		for _, name := range roles.Names() {
			role, err := roles.Load(os.DirFS(book), name)
			if err != nil {
				broken = errors.Join(broken, err)
				continue
			}
			record, err := pipeline.RecordOf(tx, role)
			if err != nil {
				return err
			}
			list = append(list, roleLine{role.Name, role.Description, role.Model, role.Source, role.Hash(), record})
		}
		return errors.Join(c.print(list), broken)
	})
}

type rolesShowCmd struct {
	reporting
	Name string `arg:"" help:"The role."`
}

type roleText struct {
	Text string `json:"text"`
}

func (r roleText) String() string { return r.Text }

func (c *rolesShowCmd) Run(ctx context.Context, dir homeDir) error {
	cfg, err := dir.load()
	if err != nil {
		return err
	}
	book, err := handbookDir(ctx, cfg)
	if err != nil {
		return err
	}
	text, err := roles.Text(os.DirFS(book), c.Name)
	if err != nil {
		return err
	}
	return c.print(roleText{text})
}

type rolesEjectCmd struct {
	Name string `arg:"" help:"The role."`
}

func (c *rolesEjectCmd) Run(dir homeDir) error {
	cfg, err := dir.load()
	if err != nil {
		return err
	}
	if _, listed := cfg.Repos[cfg.Handbook]; listed {
		return fmt.Errorf("the handbook is the repository %s; in a clone of it, "+
			"run `ratatoskr roles show %s > docs/roles/%[2]s.md`, and push that", cfg.Handbook, c.Name)
	}
	path, err := roles.Eject(cfg.Handbook, c.Name)
	if err == nil {
		fmt.Printf("Wrote %s. An edit there holds from the role's next run on.\n", path)
	}
	return err
}
