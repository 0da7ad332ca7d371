package main

import (
	"cmp"
	"context"
	"encoding/json"
	"os"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/coordinate/mcpserver"
	"github.com/ratatoskr/ratatoskr/internal/status"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/tools"
	"github.com/ratatoskr/ratatoskr/readshell"
)

type mcpCmd struct {
	Coordinator bool   `help:"Also offer review, promotion and approval."`
	Worker      string `help:"The only worker that the client can report as." placeholder:"W"`
	Dir         string `default:"." type:"existingdir" help:"The checkout whose files the client can cite." placeholder:"DIR"`
}

func (c *mcpCmd) Run(ctx context.Context, dir homeDir) error {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return err
	}
	actor := "mcp"
	if c.Coordinator {
		actor = "coordinator"
	}
	client, err := dir.missionClient(ctx, cmp.Or(c.Worker, actor))
	if err != nil {
		return err
	}
	defer client.Store.Close()
	return mcpserver.Serve(ctx, mcpserver.Options{
		Client: client, Coordinator: c.Coordinator, Worker: c.Worker, Place: coordinate.Within(c.Dir),
		Repo:  func(ctx context.Context, name string) (string, error) { return dir.missionRepo(ctx, name, c.Dir) },
		Extra: []tools.Tool{dir.readShellTool(), dir.statusTool(client.Store)},
	})
}

// readShellTool loads the settings for each call, because a server outlives edits to them.
func (dir homeDir) readShellTool() tools.Tool {
	bind := func(cfg *config.Config) tools.Tool { return readshell.New(forgesOf(cfg)).Tool(cfg) }
	cfg, err := dir.load()
	if err != nil { // the server still starts, and each call of the tool reports the error
		cfg = &config.Config{Dir: string(dir)}
	}
	tool := bind(cfg)
	tool.Name, tool.Call = "read_shell", func(ctx context.Context, input json.RawMessage) (string, error) {
		cfg, err := dir.load()
		if err != nil {
			return "", err
		}
		return bind(cfg).Call(ctx, input)
	}
	return tool
}

func (dir homeDir) statusTool(st *store.Store) tools.Tool {
	return tools.Define[struct{}]("session_status").Bind(
		"Tell which of the hub's sessions run or wait, and what was spent today.",
		func(ctx context.Context, _ struct{}) (string, error) {
			cfg, err := dir.load()
			if err != nil {
				return "", err
			}
			report, err := store.Get(ctx, st, func(tx *store.Tx) (status.Report, error) { return status.Read(tx, cfg) })
			return report.String(), err
		})
}
