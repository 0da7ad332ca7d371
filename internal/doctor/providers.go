package doctor

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/agent/anthropic"
	"github.com/ratatoskr/ratatoskr/internal/agent/claudecode"
	"github.com/ratatoskr/ratatoskr/internal/agent/codex"
	"github.com/ratatoskr/ratatoskr/internal/agent/harness"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/agent/openai"
)

func (e *exam) providers(ctx context.Context) {
	const area = "provider"
	providers := agent.Providers(e.state.Config)
	if len(providers) == 0 {
		e.note(area, Fault, "%v", agent.ErrNoModel)
	}
	programs := map[config.ProviderKind]harness.Program{
		config.ClaudeCode: claudecode.Program, config.Codex: codex.Program,
	}
	for _, p := range providers {
		program, isProgram := programs[p.Kind]
		if !isProgram {
			e.api(ctx, area, p)
		} else if path, err := exec.LookPath(p.Command); err != nil {
			e.note(area, Fault, "%s: %v; install %s, or set the provider's command in config.yml", p.Name, err, program.Name)
		} else {
			e.note(area, OK, "%s: %s is at %s. Only `doctor --live` tries its login", p.Name, program.Name, path)
		}
		if e.live {
			e.tryModel(ctx, p)
		}
	}
	for _, note := range agent.Searchless(e.state.Config) {
		e.note(area, Warning, "%s", note)
	}
}

// api asks for the list of models, which takes the key and costs nothing.
func (e *exam) api(ctx context.Context, area string, p config.Provider) {
	key := os.Getenv(p.APIKeyEnv)
	address, header := openai.Address(p, "models"), openai.Header(p, key)
	if p.Kind == config.Anthropic {
		list := anthropic.Address(p).JoinPath("v1/models")
		list.RawQuery = strings.TrimPrefix(list.RawQuery+"&limit=1000", "&") // or the list comes in short pages
		address = list.String()
		header.Set("Anthropic-Version", anthropic.Version)
	}
	if key == "" && (p.Kind == config.Anthropic || p.BaseURL == "") {
		e.note(area, Fault, "%s has no key; %s", p.Name, model.KeyFix(p.APIKeyEnv))
		return
	}
	switch status, body, err := e.get(ctx, "the provider "+p.Name, address, header); {
	case err != nil:
		e.note(area, Fault, "%s cannot be reached (%v); check the network, and its base_url in config.yml", p.Name, err)
	case status == http.StatusOK:
		e.note(area, OK, "%s lists its models. None was called", p.Name)
		if missing := unlisted(body, e.modelsAt(p)); len(missing) > 0 {
			e.note(area, Warning, "%s does not list %s, which the hub would ask for. "+
				"An alias may still work; if not, name one that it lists under its models: in config.yml",
				p.Name, strings.Join(missing, ", "))
		}
	case status == http.StatusUnauthorized:
		e.note(area, Fault, "%s refuses the key; %s", p.Name, model.KeyFix(p.APIKeyEnv))
	default:
		e.note(area, Warning, "%s answers %d when asked for its models, so the key is unproven; "+
			"if `ratatoskr say --wait hello` fails, check the key and base_url", p.Name, status)
	}
}

// clock is how far this machine is ahead of a server.
type clock struct {
	server string
	ahead  time.Duration
}

// get returns a response's status and body, and notes the server's time. It follows
// no redirect, which could carry a key off.
func (e *exam) get(ctx context.Context, server, address string, header http.Header) (int, []byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, nil, errors.New("its address is no URL")
	}
	req.Header = header
	client := http.Client{
		Timeout:       serverTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if err != nil {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err // the address may hold a secret
		}
		return 0, nil, err
	}
	defer resp.Body.Close()
	if date, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		e.clocks = append(e.clocks, clock{server, time.Since(date)})
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 8<<20)) // a body that is cut off does not parse
	return resp.StatusCode, body, nil
}

func (e *exam) clock() {
	const area = "clock"
	const fix = "set the time by NTP, on Linux with `timedatectl set-ntp true`"
	if len(e.clocks) == 0 {
		e.note(area, OK, "No server gave a time to compare with. It is %s here", time.Now().Format("2 Jan 2006 15:04 MST"))
	}
	for _, c := range e.clocks {
		switch off := c.ahead.Abs().Round(time.Second); {
		case off > 15*time.Minute:
			e.note(area, Fault, "This machine's clock is %s off that of %s, and relays refuse such messages; %s",
				off, c.server, fix)
		case off > 30*time.Second:
			e.note(area, Warning, "This machine's clock is %s off that of %s, "+
				"so a quick `!yes` may seem older than its request; %s", off, c.server, fix)
		default:
			e.note(area, OK, "This machine's clock agrees with that of %s", c.server)
		}
	}
}
