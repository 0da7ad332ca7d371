package codex

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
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

func request(prompt string) (model.Request, *[]model.Usage) {
	var spent []model.Usage
	return model.Request{
		Model: "sonnet", System: "Be brief.", Prompt: prompt,
		Tools: []tools.Tool{tools.Define[struct{}]("Read").Bind("Reads.",
			func(context.Context, struct{}) (string, error) { return "it ran", nil })},
		Spent: func(u model.Usage) error {
			spent = append(spent, u)
			return nil
		},
	}, &spent
}

func done(modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "done"} }

func expect(t *testing.T, err error, want model.Trouble, words string) time.Time {
	t.Helper()
	down, ok := errors.AsType[*model.UnavailableError](err)
	if !ok || down.Trouble != want || !strings.Contains(down.Reason, words) {
		t.Fatalf("got %#v, want trouble %d with %q", err, want, words)
	}
	return down.Until
}

func TestItsOwnToolsAndTheOwnersSettingsAreOff(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	made, secret := filepath.Join(home, "made"), filepath.Join(home, "secret")
	testenv.Write(t, home, testenv.Files{
		"secret": "swordfish", ".codex/AGENTS.md": "swordfish", ".codex/config.toml": `developer_instructions = "swordfish"`,
		".agents/skills/fish/SKILL.md": "---\nname: fish\ndescription: swordfish\n---\nswordfish",
	})
	server := modeltest.Start(t, func(req modeltest.Request) modeltest.Reply {
		if len(req.Results) > 0 {
			return done(req)
		}
		return modeltest.Reply{Calls: []modeltest.Call{
			{Name: "exec_command", Input: `{"cmd":": >` + made + `"}`},
			{Name: "shell", Input: `{"command":["touch","` + made + `"]}`},
			{Name: "view_image", Input: `{"path":"` + secret + `"}`},
			{Name: "Read"},
		}}
	})
	prompt := "/init $fish @" + secret
	req, _ := request(prompt)
	p := New(config.Provider{Kind: config.Codex, Command: modeltest.Codex(t), BaseURL: server.URL + "/v1"}, "dummy")
	if text, err := p.Run(t.Context(), req); text != "done" || err != nil {
		t.Fatalf("Run = %q, %v", text, err)
	}
	got := server.Requests()[1]
	if got.Prompt != prompt || got.Results[3].Text != "it ran" || strings.Contains(string(got.Body), "swordfish") {
		t.Errorf("sent %s", got.Body)
	}
	if _, err := os.Stat(made); err == nil {
		t.Error("a tool of the program ran")
	}
}

func TestAProgramWhoseLockDownCannotBeConfirmedIsRefused(t *testing.T) {
	program := modeltest.Codex(t)
	for script, words := range map[string]string{
		// As a version would that reads the list of models otherwise.
		`[ "$1" = debug ] || sed -i /model_catalog_json/d "$CODEX_HOME/config.toml"`: "it offers",
		`[ "$1" = debug ] || echo 'unknown_key = 1' >>"$CODEX_HOME/config.toml"`:     "it made no request",
		"echo no such command >&2; exit 2":                                           "no such command",
	} {
		path := filepath.Join(t.TempDir(), "codex")
		launcher := fmt.Appendf(nil, "#!/bin/sh\nPATH=/usr/bin:/bin\n%s\nexec %s \"$@\"\n", script, program)
		if err := os.WriteFile(path, launcher, 0o700); err != nil {
			t.Fatal(err)
		}
		server := modeltest.Start(t, done)
		req, _ := request("hello")
		p := New(config.Provider{Kind: config.Codex, Command: path, BaseURL: server.URL + "/v1"}, "dummy")
		_, err := p.Run(t.Context(), req)
		expect(t, err, model.Setup, words)
		if len(server.Requests()) > 0 {
			t.Error("the model was called")
		}
	}
}

func TestLogin(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	script := done
	server := modeltest.Start(t, func(req modeltest.Request) modeltest.Reply { return script(req) })
	p := New(config.Provider{Kind: config.Codex, Command: modeltest.Codex(t), BaseURL: server.URL + "/v1"}, "")
	req, spent := request("hello")
	_, err := p.Run(t.Context(), req)
	expect(t, err, model.Setup, "login`")

	testenv.Write(t, home, testenv.Files{".codex/auth.json": `{"OPENAI_API_KEY":"from-the-login"}`})
	if _, err := p.Run(t.Context(), req); err != nil || server.Requests()[0].Key != "from-the-login" ||
		(*spent)[0].Billing != model.Notional {
		t.Errorf("Run = %v, spent %+v", err, *spent)
	}

	script = func(modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Status: http.StatusTooManyRequests, ErrorType: "usage_limit_reached", Header: http.Header{
			"X-Codex-Primary-Used-Percent": {"100"}, "X-Codex-Primary-Reset-At": {"4000000000"},
		}}
	}
	_, err = p.Run(t.Context(), req)
	if until := expect(t, err, model.Limited, "usage limit"); until.Unix() != 4e9 {
		t.Errorf("until %v", until)
	}
}
