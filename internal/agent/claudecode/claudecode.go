// Package claudecode runs agents through the Claude Code program, and so on the
// owner's own subscription.
//
// Each run is one process, in an empty folder, with its own tools switched off
// and the hub's served to it over MCP. No tool runs until the program has shown
// that it has no others. It sees none of the hub's secrets, and neither it nor
// its children outlive the run or the hub, even one that is killed.
package claudecode

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

// searchTool is the only one of the program's own tools that a run may have.
const searchTool = "WebSearch"

type provider struct {
	cfg config.Provider
	key string
}

// New returns the provider that cfg describes. With no key, the program uses
// its own login.
func New(cfg config.Provider, key string) model.Provider {
	return &provider{cfg, key}
}

func (*provider) Searches() bool { return true }

func (p *provider) Run(ctx context.Context, req model.Request) (string, error) {
	dir, err := os.MkdirTemp("", "ratatoskr-claude-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)

	server, err := serve(ctx, req.Tools)
	if err != nil {
		return "", err
	}
	defer server.close()

	cmd, err := p.command(dir, req, server)
	if err != nil {
		return "", err
	}
	proc, err := start(cmd, dir)
	if err != nil {
		return "", unusable(err)
	}
	defer proc.stop()
	defer context.AfterFunc(ctx, proc.stop)()

	text, err := p.follow(proc, req, server)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return text, err
}

func unusable(err error) error {
	return &model.UnavailableError{Trouble: model.Setup, Reason: fmt.Sprintf(
		"cannot start Claude Code: %v; install it (npm install -g @anthropic-ai/claude-code), or set command in config.yml", err)}
}

// command prepares the program. Other users can read its arguments, so prompts
// and the token travel in files under dir and on standard input.
func (p *provider) command(dir string, req model.Request, server *toolServer) (*exec.Cmd, error) {
	path, err := exec.LookPath(cmp.Or(p.cfg.Command, "claude"))
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, unusable(err)
	}
	work, system, servers := filepath.Join(dir, "work"), filepath.Join(dir, "system"), filepath.Join(dir, "mcp.json")
	prompt, err := json.Marshal(req.Prompt)
	err = cmp.Or(err,
		os.Mkdir(work, 0o700),
		os.WriteFile(system, []byte(req.System), 0o600),
		os.WriteFile(servers, server.config(), 0o600))
	if err != nil {
		return nil, err
	}

	own, allowed := "", "mcp__"+serverName
	if req.Search {
		own, allowed = searchTool, allowed+","+searchTool
	}
	cmd := exec.Command(path, "-p",
		"--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--tools", own, "--allowedTools", allowed, "--permission-mode", "dontAsk",
		"--setting-sources", "", "--no-session-persistence", "--strict-mcp-config", "--mcp-config", servers,
		"--max-turns", strconv.Itoa(model.MaxSteps), "--system-prompt-file", system,
		"--model", cmp.Or(p.cfg.Models[req.Model], req.Model))
	cmd.Dir, cmd.Env = work, p.environment(dir)
	// Without client_composed, @/a/path inlines that file and a leading / runs a command.
	cmd.Stdin = strings.NewReader(`{"type":"user","client_composed":true,"message":{"role":"user","content":` + string(prompt) + "}}\n")
	return cmd, nil
}

// inherited is what the program needs to run, to find its login and to get out
// of the network.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LANGUAGE",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "CLAUDE_CONFIG_DIR",
}

func (p *provider) environment(dir string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(inherited, name) && !strings.HasPrefix(name, "LC_") && !strings.HasPrefix(name, "XDG_") &&
			(name != "CLAUDE_CODE_OAUTH_TOKEN" || p.key != "")
	})
	// Tool calls and their token must not pass through a proxy.
	direct := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"), "localhost")
	if direct != "*" {
		direct += "," + loopback
	}
	env = append(env, "NO_PROXY="+direct, "no_proxy="+direct,
		"DISABLE_AUTOUPDATER=1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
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
		env = append(env, "ANTHROPIC_API_KEY="+p.key)
	}
	return env
}
