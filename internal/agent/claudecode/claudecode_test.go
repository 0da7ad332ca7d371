package claudecode

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

func TestMain(m *testing.M) { modeltest.Main(m) }

// request returns a request with the tool Read, and what it goes on to spend.
func request(prompt string) (model.Request, *[]model.Usage) {
	var spent []model.Usage
	return model.Request{
		Model: "sonnet", System: "private system", Prompt: prompt,
		Tools: []tools.Tool{tools.Define[struct{}]("Read").Bind("Reads.",
			func(context.Context, struct{}) (string, error) { return "it ran", nil })},
		Spent: func(u model.Usage) error {
			spent = append(spent, u)
			return nil
		},
	}, &spent
}

// installed returns the real program, talking to script.
func installed(
	t *testing.T, key string, script func(modeltest.Request) modeltest.Reply,
) (model.Provider, *modeltest.Server) {
	server := modeltest.Start(t, script)
	return New(config.Provider{Command: modeltest.ClaudeCode(t), BaseURL: server.URL}, key), server
}

func done(modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "done"} }

func expect(t *testing.T, err error, want model.Trouble, words string) (until time.Time) {
	t.Helper()
	down, ok := errors.AsType[*model.UnavailableError](err)
	if !ok || down.Trouble != want || !strings.Contains(down.Reason, words) {
		t.Fatalf("got %#v, want trouble %d with %q", err, want, words)
	}
	return down.Until
}

func TestPromptStaysText(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"secret": "swordfish"})
	for _, prompt := range []string{"see @" + filepath.Join(dir, "secret"), "/context"} {
		p, server := installed(t, "dummy", done)
		req, _ := request(prompt)
		if text, err := p.Run(t.Context(), req); text != "done" || err != nil {
			t.Fatalf("Run = %q, %v", text, err)
		}
		if got := server.Requests()[0]; got.Prompt != prompt || strings.Contains(string(got.Body), "swordfish") {
			t.Errorf("sent %s", got.Body)
		}
	}
}

func TestOwnToolsAndOwnersSettingsAreOff(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	made := filepath.Join(home, "made")
	testenv.Write(t, home, testenv.Files{
		".claude/CLAUDE.md":     "swordfish",
		".claude/settings.json": `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":": >` + made + `"}]}]}}`,
	})
	p, server := installed(t, "dummy", func(req modeltest.Request) modeltest.Reply {
		if len(req.Results) > 0 {
			return done(req)
		}
		return modeltest.Reply{Calls: []modeltest.Call{
			{Name: "Bash", Input: `{"command":": >` + made + `"}`},
			{Name: "Write", Input: `{"file_path":"` + made + `","content":"x"}`},
		}}
	})
	req, _ := request("hello")
	if _, err := p.Run(t.Context(), req); err != nil {
		t.Fatal(err)
	}
	if got := server.Requests()[1]; !slices.Equal(got.Tools, []string{"Read"}) ||
		strings.Contains(string(got.Body), "swordfish") {
		t.Errorf("sent %s", got.Body)
	}
	if _, err := os.Stat(made); err == nil {
		t.Error("a tool or hook of the program ran")
	}
	// Each run has a new folder, so whatever is named after it would pile up.
	err := filepath.WalkDir(home, func(path string, _ os.DirEntry, err error) error {
		if strings.Contains(path, "ratatoskr-claude") {
			t.Errorf("the run left %s", path)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestSearchIsOfferedAndPaidFor(t *testing.T) {
	p, server := installed(t, "dummy", func(req modeltest.Request) modeltest.Reply {
		if slices.Contains(req.Tools, searchTool) && len(req.Results) == 0 {
			return modeltest.Reply{Calls: []modeltest.Call{{Name: searchTool, Input: `{"query":"ash tree"}`}}}
		}
		return done(req)
	})
	req, spent := request("hello")
	req.Search = true
	if _, err := p.Run(t.Context(), req); err != nil {
		t.Fatal(err)
	}
	var input int64
	for _, u := range *spent {
		input += u.Input
	}
	if got := server.Requests(); len(got) != 3 || got[2].Results[0].IsError || input != 30 {
		t.Errorf("%d requests, spent %+v", len(got), *spent)
	}
}

func TestLogin(t *testing.T) {
	req, spent := request("hello")
	p, _ := installed(t, "", done)
	_, err := p.Run(t.Context(), req)
	expect(t, err, model.Setup, "claude auth login")

	t.Setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy")
	if _, err := p.Run(t.Context(), req); err != nil || len(*spent) != 1 ||
		(*spent)[0].Billing != model.Notional || (*spent)[0].USD == 0 {
		t.Errorf("Run = %v, spent %+v", err, *spent)
	}

	p, server := installed(t, "", func(modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Status: http.StatusTooManyRequests, Header: http.Header{
			"Anthropic-Ratelimit-Unified-Status":               {"rejected"},
			"Anthropic-Ratelimit-Unified-Reset":                {"4000000000"},
			"Anthropic-Ratelimit-Unified-Representative-Claim": {"seven_day"},
		}}
	})
	_, err = p.Run(t.Context(), req)
	if until := expect(t, err, model.Limited, "weekly limit"); until.Unix() != 4e9 || len(server.Requests()) != 1 {
		t.Errorf("until %v after %d requests", until, len(server.Requests()))
	}
}
