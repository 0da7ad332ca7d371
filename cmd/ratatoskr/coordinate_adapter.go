package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/ratatoskr/ratatoskr/internal/coordinate/starter"
)

type adapterTemplateCmd struct {
	reporting
	Client  string `arg:"" help:"mcp (any MCP client), codex, langgraph or crewai."`
	Mission string `required:"" help:"The mission that it works in." placeholder:"M"`
	Worker  string `help:"The worker that it reports as; the default is the client's name." placeholder:"W"`
}

func (c *adapterTemplateCmd) Run(dir homeDir) error {
	program, err := os.Executable()
	if err != nil {
		return fmt.Errorf("could not find this program's own path: %w", err)
	}
	file, err := starter.For(c.Client, starter.Target{
		Program: program, Home: string(dir), Mission: c.Mission, Worker: cmp.Or(c.Worker, c.Client),
	})
	if err != nil {
		return err
	}
	return c.print(file)
}
