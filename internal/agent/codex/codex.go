// Package codex runs agents through the Codex program, and so on the owner's own
// subscription, under the promises of package harness.
//
// Codex does not say which tools it has. So before a program first serves a model,
// it runs once against a server of the hub's own, which sees what it offers.
package codex

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/harness"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/agent/openai"
)

// Program is Codex.
var Program = harness.Program{Name: "Codex", Command: "codex", Package: "@openai/codex"}

type provider struct {
	cfg config.Provider
	key string
}

// New returns the provider that cfg describes. With no key, the program uses its own login.
func New(cfg config.Provider, key string) model.Provider { return &provider{cfg, key} }

// Folder is where the program keeps its login.
func Folder() string {
	home, _ := os.UserHomeDir() // without a home folder there is no login to find
	return cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
}

func (*provider) Searches() bool { return false }

func (p *provider) Run(ctx context.Context, req model.Request) (string, error) {
	req.Model = openai.ModelID(p.cfg, req.Model)
	catalogue, err := p.confirm(ctx, req.Model)
	if err != nil {
		return "", err
	}
	return p.run(ctx, req, catalogue)
}

func (p *provider) run(ctx context.Context, req model.Request, catalogue []byte) (string, error) {
	return Program.Run(ctx, p.cfg.Command, req, func(ctx context.Context, h *harness.Run) (string, error) {
		if err := p.prepareHome(h, catalogue); err != nil {
			return "", err
		}
		cmd := h.Command(p.environment(h), "app-server", "--strict-config")
		input, err := cmd.StdinPipe()
		if err != nil {
			return "", err
		}
		proc, err := h.Start(ctx, cmd)
		if err != nil {
			return "", err
		}
		h.Admit(false)
		return (&turn{provider: p, req: req, input: input}).follow(proc)
	})
}
