package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestABuildIsWrittenThroughCodexAndAuditedThroughClaudeCode(t *testing.T) {
	codex, claude := modeltest.Codex(t), modeltest.ClaudeCode(t)
	h := newHub(t, nil)
	h.model = modeltest.Start(t, func(r request) reply {
		if len(r.Results) > 0 && roleOf(r) != "executor" {
			return reply{Text: "Done."}
		}
		if roleOf(r) == "executor" { // Codex runs the calls of one message side by side
			return reply{Calls: []modeltest.Call{[]modeltest.Call{writeBye, handIn}[min(len(r.Results), 1)]}}
		}
		return crew{"scout": briefing("trivial", new(byeAnd()))}.script(r)
	})
	h.add("config.yml", fmt.Sprintf("providers:\n  - {kind: codex, command: %q, base_url: %q, api_key_env: MODEL_KEY}\n"+
		"  - {kind: claude-code, command: %q, base_url: %q, api_key_env: MODEL_KEY}\n",
		codex, h.model.URL+"/v1", claude, h.model.URL))
	o := h.listGreeter("auto", nil)
	contains(t, h.up().build(dispatch, "done").Content, "audit: pass. Independent")
	equal(t, "merged", o.changed(), "bye.sh")
	equal(t, "the executor's API", h.runsOf("executor")[0].API, "responses")
	equal(t, "the auditor's API", h.runsOf("auditor")[0].API, "anthropic")
}

// withClaude puts the real program on the hub's PATH.
func (h *hub) withClaude(program string) {
	bin := h.t.TempDir()
	must(h.t, os.Symlink(program, filepath.Join(bin, "claude")))
	h.extendPath(bin)
}

func TestAKeyIsUsedWhenClaudeCodeIsSignedOut(t *testing.T) {
	program := modeltest.ClaudeCode(t)
	h := newHub(t, nil)
	h.withClaude(program)
	model := modeltest.Start(t, always("by the key"))
	h.env = append(h.env, "ANTHROPIC_API_KEY="+modelKey, "ANTHROPIC_BASE_URL="+model.URL)
	contains(t, h.up().owner.ask("hello", "odin answer").text(), "by the key")

	h.stop()
	h.env = append(h.env, "CLAUDE_CODE_OAUTH_TOKEN=a-dummy-login")
	contains(t, h.run("doctor"), "Claude Code is at")
}

func TestClaudeCodeKeepsTheCloudThatItsSettingsName(t *testing.T) {
	program := modeltest.ClaudeCode(t)
	h := newHub(t, nil)
	h.withClaude(program)
	model, folder := modeltest.Start(t, always("by the cloud")), t.TempDir()
	testenv.Write(t, folder, testenv.Files{"settings.json": fmt.Sprintf(`{"env": {"CLAUDE_CODE_USE_VERTEX": 1, `+
		`"CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
		"ANTHROPIC_VERTEX_BASE_URL": %q, "ANTHROPIC_VERTEX_PROJECT_ID": "shop", "CLOUD_ML_REGION": "global"}}`,
		model.URL+"/v1")})
	h.env = append(h.env, "CLAUDE_CONFIG_DIR="+folder)
	contains(t, h.up().owner.ask("hello", "odin answer").text(), "by the cloud")
	lacks(t, h.run("status"), "notional")
}

func TestTheLiveDoctorTellsWhatAModelCannotDo(t *testing.T) {
	passwords := regexp.MustCompile(`password is (\w+)`)
	able := func(r request) reply {
		answer := reply{InputTokens: len(r.Body) / 4}
		if found := passwords.FindAllStringSubmatch(r.System+r.Prompt, 2); len(r.Results) == 0 {
			answer.Calls = []modeltest.Call{toolCall("Unlock", map[string]string{"first": found[0][1], "second": found[1][1]})}
		} else {
			answer.Text = "!try " + r.Results[0].Text
		}
		return answer
	}
	h := newHub(t, nil)
	model := modeltest.Start(t, func(r request) reply {
		answer := able(r)
		switch r.Model {
		case "small":
			return reply{Status: 400, Error: "request (6000 tokens) exceeds the available context size (4096 tokens)"}
		case "silent":
			answer.InputTokens = 4096
		case "mute":
			answer.Calls, answer.Text = nil, "I cannot."
		case "chatty":
			answer.Text = strings.Replace(answer.Text, "!try", "Sure: !try", 1)
		}
		return answer
	})
	h.add("config.yml", "providers:\n")
	for _, name := range []string{"able", "small", "silent", "mute", "chatty"} {
		h.add("config.yml", fmt.Sprintf("  - {name: %s, kind: openai, base_url: %q, models: {sonnet: %[1]s}}\n",
			name, model.URL+"/v1"))
	}
	h.run("doctor")
	equal(t, "model calls without --live", len(model.Requests()), 0)
	out, status := h.try("doctor", "--live")
	equal(t, "exit status", status, 1)
	contains(t, out, "able holds a prompt of 24 KiB, calls a tool and writes a marker",
		"small refuses a prompt", "silent counts only 4096 tokens",
		"OLLAMA_CONTEXT_LENGTH", "mute calls no tool", "chatty calls a tool, but writes")
}
