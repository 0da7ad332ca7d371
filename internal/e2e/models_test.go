package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
)

func TestWithNoModelCommandsWorkAndAMessageSaysHowToAddOne(t *testing.T) {
	h := newHub(t, nil).up()
	contains(t, h.owner.ask("hello", "odin answer").text(), "ANTHROPIC_API_KEY", "providers:")
	contains(t, h.owner.ask("!status", "notice").text(), "No session is running")
	contains(t, h.owner.ask("!sessie research oaks", "refusal").text(), "no model is configured")

	model := modeltest.Start(t, always("Now I can."))
	h.add("config.yml", "providers:\n"+provider("main", "anthropic", model.URL))
	contains(t, h.owner.ask("hello", "odin answer").text(), "Now I can.")
}

func TestAProviderIsFoundInTheEnvironment(t *testing.T) {
	h := newHub(t, nil)
	model := modeltest.Start(t, func(r request) reply { return reply{Text: "by " + r.API} })
	h.env = append(h.env, "OPENAI_BASE_URL="+model.URL+"/v1")
	contains(t, h.up().owner.ask("hello", "odin answer").text(), "by openai")
	h.stop()
	h.env = append(h.env, "ANTHROPIC_API_KEY="+modelKey, "ANTHROPIC_BASE_URL="+model.URL)
	contains(t, h.up().owner.ask("hello", "odin answer").text(), "by anthropic")
}

func TestAnExpiredLoginGetsOneNoticeAndKeepsTheQueue(t *testing.T) {
	var renewed atomic.Bool
	h := newHub(t, func(r request) reply {
		if !renewed.Load() {
			return reply{Status: 401, Error: "the key has expired"}
		}
		return answers()(r)
	}).up()
	first := h.owner.say("general", "first")
	contains(t, h.owner.first("general", first, "notice").Content,
		"Provider main is paused", "MODEL_KEY", "Nothing is lost")
	second, elsewhere := h.owner.say("general", "second"), h.owner.say("bouw", "elsewhere")
	session := h.owner.say("review", "!sessie research oaks")
	h.owner.first("review", session, "progress")
	contains(t, h.owner.first("bouw", elsewhere, "receipt").Content, "waits for a model")
	h.kill()
	h.up()
	eventually(t, "another try", func() bool { return h.calls() > 1 })
	contains(t, h.run("status"), "Provider main is paused")
	eventually(t, "a session that waits", func() bool { return strings.Contains(h.run("status"), "waiting") })

	renewed.Store(true)
	h.owner.expect(second, "odin answer")
	h.owner.expect(first, "notice, odin answer")
	equal(t, "posts", h.owner.outcome("bouw", elsewhere).String(), "receipt, bouwer answer")
	equal(t, "posts", h.owner.outcome("review", session).String(), "receipt, progress, odin result")
	lacks(t, h.run("status"), "paused")
}

func TestAMissingProgramGetsOneNoticeAndKeepsTheQueue(t *testing.T) {
	h := newHub(t, nil)
	h.add("config.yml", "providers:\n  - {name: main, kind: claude-code}\n")
	h.up()
	first := h.owner.say("general", "first")
	contains(t, strings.ToLower(h.owner.first("general", first, "notice").Content), "claude", "install")
	h.owner.say("general", "second")
	equal(t, "posts", h.owner.sync("general").String(), "notice")

	model := modeltest.Start(t, answers())
	h.replace("config.yml", "  - {name: main, kind: claude-code}\n", provider("main", "anthropic", model.URL))
	h.owner.expect(first, "notice, odin answer")
	contains(t, asked(model.Requests()[0]), "first", "second")
}

func TestAWeeklyLimitReportedAsSuccessPausesUntilTheReset(t *testing.T) {
	h := newHub(t, nil)
	// A stand-in that ends as Claude Code does when the subscription is used up.
	program, reset := filepath.Join(t.TempDir(), "claude"), time.Now().Add(72*time.Hour)
	must(t, os.WriteFile(program, fmt.Appendf(nil, `#!/bin/sh
read -r prompt
echo run >>"$0.runs"
echo '{"type":"system","subtype":"init","mcp_servers":[{"name":"hub","status":"connected"}],`+
		`"tools":["mcp__hub__Read","mcp__hub__Grep","mcp__hub__Glob",`+
		`"mcp__hub__ReadShell","mcp__hub__ReadSession","mcp__hub__SearchChat"]}'
echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d,"rateLimitType":"seven_day"}}'
echo '{"type":"result","subtype":"success","is_error":true,"api_error_status":429,`+
		`"api_error":"usage_limit_reached","result":"You have hit your weekly limit"}'
`, reset.Unix()), 0o700))
	h.add("config.yml", "providers:\n  - {name: main, kind: claude-code, command: "+program+"}\n")
	h.up()
	first := h.owner.say("general", "first")
	contains(t, h.owner.first("general", first, "notice").Content, "paused until "+reset.Format("2 Jan"), "weekly limit")
	for range 5 {
		h.owner.say("general", "more")
	}
	h.kill()
	h.up()
	h.owner.first("bouw", h.owner.say("bouw", "after a restart"), "receipt")
	equal(t, "posts", h.owner.sync("general").String(), "notice")
	runs, err := os.ReadFile(program + ".runs")
	must(t, err)
	equal(t, "runs", string(runs), "run\n")
}

func TestTheNextProviderTakesOver(t *testing.T) {
	h := newHub(t, func(r request) reply {
		if r.API == "anthropic" {
			return reply{Status: 429, Header: http.Header{"Retry-After": {"3600"}}}
		}
		return reply{Text: "from the spare"}
	})
	h.add("config.yml", provider("spare", "openai", h.model.URL+"/v1"))
	h.up()
	contains(t, h.owner.ask("hello", "notice, odin answer").text(),
		"paused until", "next provider takes over", "from the spare")
	h.owner.ask("again", "odin answer")
	equal(t, "model calls", h.calls(), 3)
}

func TestAnAgentNamesItsProvider(t *testing.T) {
	h := newHub(t, func(r request) reply { return reply{Text: "by " + r.API} })
	h.add("config.yml", provider("spare", "openai", h.model.URL+"/v1"))
	h.replace("handbook/docs/agents/architect.md", "agent:\n", "agent:\n  provider: spare\n")
	h.up()
	contains(t, h.owner.ask("@architect hello", "architect answer").text(), "by openai")
	contains(t, h.owner.ask("hello", "odin answer").text(), "by anthropic")
}

func TestARequestThatAloneDrawsInternalErrorsIsGivenUp(t *testing.T) {
	h := newHub(t, func(r request) reply {
		if strings.Contains(asked(r), "poison") {
			return reply{Status: 500}
		}
		return reply{Text: "ok"}
	}).up()
	poison := h.owner.say("general", "poison")
	eventually(t, "a third try", func() bool { return h.calls() >= 3 })
	equal(t, "the last post", h.owner.outcome("bouw", h.owner.say("bouw", "hello")).last().kind(), "answer")
	contains(t, h.owner.outcome("general", poison).last().Content, "odin could not answer")
	h.owner.ask("hello", "odin answer")
}

// priced makes each call of a script that reports 1,000,000 input tokens cost a dollar.
func (h *hub) priced(limits string) {
	h.replace("config.yml", "MODEL_KEY}",
		"MODEL_KEY, models: {haiku: m, sonnet: m, opus: m}, prices: {m: {input: 1, output: 0}}}")
	h.add("config.yml", "limits: {"+limits+"}\n")
}

func TestTheDailyCapKeepsItsLastFifthForChat(t *testing.T) {
	h := newHub(t, func(request) reply { return reply{Text: "ok", InputTokens: 1_000_000} })
	h.priced("usd_per_day: 5")
	h.up()
	for range 4 {
		contains(t, h.owner.ask("!sessie research oaks", "receipt, odin result").last().Content, "$1.00")
	}
	session := h.owner.say("general", "!sessie research ashes")
	contains(t, h.owner.first("general", session, "progress").Content, "kept for chat", "usd_per_day")
	h.owner.ask("hello", "odin answer")
	h.kill()
	h.up()
	contains(t, h.owner.ask("hello", "refusal").text(), "$5.00", "usd_per_day")
	contains(t, h.owner.ask("!status", "notice").text(), "Spent today: $5.00")
	equal(t, "model calls", h.calls(), 5)

	h.replace("config.yml", "usd_per_day: 5", "usd_per_day: 50")
	h.owner.expect(session, "receipt, progress, odin result")
}

func TestASessionAtItsCapAsksToSpendAsMuchAgain(t *testing.T) {
	h := newHub(t, func(request) reply {
		return reply{Calls: []modeltest.Call{{Name: "Glob", Input: `{"pattern": "*"}`}}, InputTokens: 1_000_000}
	})
	h.priced("usd_per_session: 3")
	h.up()
	id := h.owner.say("general", "!sessie research for ever")
	contains(t, h.owner.first("general", id, "approval").Content, "$3.00 more", "usd_per_session")
	equal(t, "model calls", h.calls(), 3)
	h.owner.ask("!yes", "receipt")
	h.owner.hear("general", "3 times its cap")
	equal(t, "model calls", h.calls(), 6)
	contains(t, h.lastCall().Prompt, "worked on this before")
	h.owner.ask("!no", "receipt")
	contains(t, h.owner.expect(id, "receipt, approval, approval, odin result").last().Content, "said no", "$6.00")
}

func TestAModelWithNoPriceIsCappedByTokens(t *testing.T) {
	h := newHub(t, nil)
	model := modeltest.Start(t, func(request) reply { return reply{Text: "ok", InputTokens: 2000} })
	h.add("config.yml", "limits: {tokens_per_day: 1000}\nproviders:\n"+provider("local", "openai", model.URL+"/v1"))
	h.up().owner.ask("hello", "odin answer")
	contains(t, h.owner.ask("again", "refusal").text(), "tokens_per_day")
}
