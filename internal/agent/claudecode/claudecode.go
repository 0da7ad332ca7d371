// Package claudecode runs agents through the Claude Code program, and so on the
// owner's own subscription, under the promises of package harness.
package claudecode

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/harness"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

const (
	// searchTool is the only one of the program's own tools that a run may have.
	searchTool = "WebSearch"
	toolPrefix = "mcp__" + harness.ServerName + "__"
)

// Program is Claude Code.
var Program = harness.Program{Name: "Claude Code", Command: "claude", Package: "@anthropic-ai/claude-code"}

type provider struct {
	cfg config.Provider
	key string
}

// New returns the provider that cfg describes. With no key, the program uses
// its own login, or the cloud that its settings name.
func New(cfg config.Provider, key string) model.Provider {
	return &provider{cfg, key}
}

func (*provider) Searches() bool { return true }

func (p *provider) Run(ctx context.Context, req model.Request) (string, error) {
	return Program.Run(ctx, p.cfg.Command, req, func(ctx context.Context, h *harness.Run) (string, error) {
		cmd, err := p.command(h, req)
		if err != nil {
			return "", err
		}
		proc, err := h.Start(ctx, cmd)
		if err != nil {
			return "", err
		}
		return p.follow(proc, req, h.Bridge)
	})
}

// command puts the prompts and the token in files and on standard input.
func (p *provider) command(h *harness.Run, req model.Request) (*exec.Cmd, error) {
	system, servers := filepath.Join(h.Dir, "system"), filepath.Join(h.Dir, "mcp.json")
	prompt, err := json.Marshal(req.Prompt)
	if len(req.Pictures) > 0 {
		var blocks []byte
		for _, picture := range req.Pictures {
			blocks = fmt.Appendf(blocks, `{"type":"image","source":{"type":"base64","media_type":%q,"data":%q}},`,
				picture.Type, picture.Base64())
		}
		prompt = fmt.Appendf(nil, `[%s{"type":"text","text":%s}]`, blocks, prompt)
	}
	err = cmp.Or(err,
		os.WriteFile(system, []byte(req.System), 0o600),
		os.WriteFile(servers, fmt.Appendf(nil,
			`{"mcpServers":{%q:{"type":"http","url":%q,"headers":{"Authorization":"Bearer %s"}}}}`,
			harness.ServerName, h.URL, h.Token), 0o600))
	if err != nil {
		return nil, err
	}

	own, allowed := "", "mcp__"+harness.ServerName
	if req.Search {
		own, allowed = searchTool, allowed+","+searchTool
	}
	cmd := h.Command(p.environment(h.Dir), "-p",
		"--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--tools", own, "--allowedTools", allowed, "--permission-mode", "dontAsk",
		"--setting-sources", "", "--no-session-persistence", "--strict-mcp-config", "--mcp-config", servers,
		"--max-turns", strconv.Itoa(model.MaxSteps), "--system-prompt-file", system,
		"--model", cmp.Or(p.cfg.Models[req.Model], req.Model))
	// Without client_composed, @/a/path inlines that file and a leading / runs a command.
	const userMessage = `{"type":"user","client_composed":true,"message":{"role":"user","content":%s}}` + "\n"
	cmd.Stdin = strings.NewReader(fmt.Sprintf(userMessage, prompt))
	return cmd, nil
}

func (p *provider) environment(dir string) []string {
	env := append(loginEnvironment(p.key == ""),
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		"CLAUDE_CODE_MAX_RETRIES="+strconv.Itoa(model.Retries),
		"XDG_CACHE_HOME="+dir, // or each run leaves a folder of logs in HOME
		"ENABLE_TOOL_SEARCH=false",
		// The hub bounds a tool's time and output; the program's bounds are lower.
		"MCP_TOOL_TIMEOUT=86400000",
		"CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT=86400000",
		"MAX_MCP_OUTPUT_TOKENS="+strconv.Itoa(model.OutputBudget))
	if p.cfg.BaseURL != "" {
		env = append(env, "ANTHROPIC_BASE_URL="+p.cfg.BaseURL)
	}
	if p.key != "" {
		return append(env, "ANTHROPIC_API_KEY="+p.key)
	}
	return append(env, cloud()...)
}
