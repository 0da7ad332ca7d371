package claudecode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

const (
	ready = `{"type":"system","subtype":"init","tools":["mcp__hub__Read"],` +
		`"mcp_servers":[{"name":"hub","status":"connected"}]}`
	answer = `{"type":"result","subtype":"success","result":"done"}`
)

// standIn returns a program that runs a shell script. Tests that use it are not
// parallel: a file cannot be run while a forked child holds it open for writing.
func standIn(t *testing.T, script string) config.Provider {
	path := filepath.Join(t.TempDir(), "claude")
	if err := os.WriteFile(path, []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return config.Provider{Command: path}
}

func printing(lines ...string) string { return "cat <<'END'\n" + strings.Join(lines, "\n") + "\nEND\n" }

func TestStreamTrouble(t *testing.T) {
	const hang = "sleep 600"
	for name, c := range map[string]struct {
		script string
		want   model.Trouble
		words  string
	}{
		"foreign tool":   {printing(strings.Replace(ready, `["`, `["Bash","`, 1)) + hang, model.Setup, "Bash"},
		"unasked search": {printing(strings.Replace(ready, `["`, `["WebSearch","`, 1)) + hang, model.Setup, "WebSearch"},
		"dead server":    {printing(strings.Replace(ready, "connected", "failed", 1)) + hang, model.Faulty, "MCP"},
		"missing tool":   {printing(strings.Replace(ready, `"mcp__hub__Read"`, "", 1)) + hang, model.Faulty, "MCP"},
		"unreadable tools": {printing(`{"type":"system","subtype":"init","tools":"Bash"}`) + hang,
			model.Setup, "which tools"},
		"no init":     {printing(answer), model.Setup, "which tools"},
		"old version": {"echo unknown option >&2; exit 1", model.Setup, "unknown option"},
		"crash": {printing(ready) + "echo panic $ANTHROPIC_API_KEY >&2; exit 3",
			model.Faulty, "(exit status 3) panic [key]"},
		"limit as success": {printing(ready, `{"type":"result","subtype":"success","result":"You've hit your weekly limit"}`),
			model.Limited, "weekly"},
	} {
		t.Run(name, func(t *testing.T) {
			req, _ := request("hello")
			_, err := New(standIn(t, c.script), "dummy").Run(t.Context(), req)
			expect(t, err, c.want, c.words)
		})
	}
}

func TestMissingProgram(t *testing.T) {
	req, _ := request("hello")
	_, err := New(config.Provider{Command: filepath.Join(t.TempDir(), "claude")}, "").Run(t.Context(), req)
	expect(t, err, model.Setup, "npm install")
}

func TestAnswerAboutLimitsIsAnAnswer(t *testing.T) {
	req, _ := request("hello")
	script := printing(ready,
		`{"type":"result","subtype":"success","result":"Usage limit reached","modelUsage":{"m":{"outputTokens":3}}}`)
	if text, err := New(standIn(t, script), "").Run(t.Context(), req); text != "Usage limit reached" || err != nil {
		t.Errorf("Run = %q, %v", text, err)
	}
}

func TestMegabytesAndNoise(t *testing.T) {
	long := strings.Repeat("x", 5<<20)
	req, _ := request(long)
	script := "head -c 1000000 /dev/zero >&2\n" + printing("a warning", ready, strings.Replace(answer, "done", long, 1)) +
		"sleep 600"
	if text, err := New(standIn(t, script), "").Run(t.Context(), req); text != long || err != nil {
		t.Errorf("Run = %d bytes, %v", len(text), err)
	}
}

func TestPriceThatOnlyTheProgramKnows(t *testing.T) {
	req, spent := request("hello")
	script := printing(ready,
		`{"type":"stream_event","event":{"type":"message_start","message":{"model":"next",`+
			`"usage":{"input_tokens":10,"output_tokens":1}}}}`,
		`{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"end_turn"},`+
			`"usage":{"output_tokens":5}}}`,
		`{"type":"result","subtype":"success","total_cost_usd":0.5,"modelUsage":{"next":{"inputTokens":10,`+
			`"outputTokens":5,"costUSD":0.5}}}`)
	if _, err := New(standIn(t, script), "dummy").Run(t.Context(), req); err != nil {
		t.Fatal(err)
	}
	want := []model.Usage{{Model: "next", Input: 10, Output: 5, Billing: model.Unpriced},
		{Model: "next", USD: 0.5, Billing: model.Metered}}
	if !slices.Equal(*spent, want) {
		t.Errorf("spent %+v", *spent)
	}
}

func TestProgramSeesNoSecrets(t *testing.T) {
	for _, name := range []string{"NSEC_ODIN", "GITHUB_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"} {
		t.Setenv(name, "private value")
	}
	t.Setenv("XDG_CONFIG_HOME", "/kept")
	seen := filepath.Join(t.TempDir(), "seen")
	req, _ := request("private prompt")
	script := `{ env; echo "$@"; echo "files: $(ls -A)."; ls -l ../mcp.json; } >` + seen + "\n" + printing(ready, answer)
	if _, err := New(standIn(t, script), "").Run(t.Context(), req); err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(seen)
	if err != nil {
		t.Fatal(err)
	}
	for words, want := range map[string]bool{
		"private ": false, "Bearer": false, "=/kept": true, "DISABLE_AUTOUPDATER=1": true,
		"files: .": true, "-rw-------": true,
	} {
		if strings.Contains(string(got), words) != want {
			t.Errorf("%q should be there: %t\n%s", words, want, got)
		}
	}
}
