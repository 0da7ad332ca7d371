package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// windowed is s on a server that refuses more than a window, at three bytes a token.
func windowed(tokens int, refused *atomic.Int32, s script) script {
	return func(r request) reply {
		size := len(r.Body) / 3
		if size > tokens {
			refused.Add(1)
			return reply{Status: 400, Error: fmt.Sprintf("prompt is too long: %d tokens > %d maximum", size, tokens)}
		}
		answer := s(r)
		answer.InputTokens = size
		return answer
	}
}

func TestABuildOfThreeHundredCallsFitsASmallWindow(t *testing.T) {
	var refused, calls, summaries atomic.Int32
	work := crew{"scout": briefing("trivial", new(byeAnd())), "executor": func(request) reply {
		switch n := calls.Add(1); {
		case n >= 300:
			return reply{Calls: []modeltest.Call{writeBye, handIn}}
		case n%2 == 1:
			attempt := write("bye.sh", strings.Repeat(fmt.Sprintf("# Try %d.\n", n), 150))
			return reply{Text: "Next I try another wording.", Calls: []modeltest.Call{attempt}}
		}
		return reply{Calls: []modeltest.Call{{Name: "Read", Input: `{"file_path": "bye.sh"}`}}}
	}}
	h := newHub(t, windowed(32_000, &refused, when("# Your window is full", func(request) reply {
		return reply{Text: fmt.Sprintf("Summary %d: I am still trying.", summaries.Add(1))}
	}, work.script)))
	o := h.listGreeter("auto", nil)
	h.replace("config.yml", "MODEL_KEY}", "MODEL_KEY, prices: {claude-sonnet-5-5: {input: 0.1, output: 0.1}}}")
	h.up().build(dispatch, "done")
	equal(t, "merged", o.changed(), "bye.sh")
	equal(t, "runs of the executor", len(h.runsOf("executor")), 1)
	equal(t, "refusals", refused.Load(), 1)
	t.Logf("%d calls, with %d summaries", calls.Load(), summaries.Load())
	if summaries.Load() == 0 {
		t.Error("it never needed a summary")
	}
}

func TestAChatGoesOnInASmallWindow(t *testing.T) {
	var refused atomic.Int32
	h := newHub(t, windowed(8000, &refused, always("ok"))).up()
	for i := range 12 {
		h.owner.ask(fmt.Sprintf("Message %d.%s", i, strings.Repeat(" word", 400)), "odin answer")
	}
	contains(t, h.lastCall().Prompt, "Message 11.", "left out")
	equal(t, "refusals", refused.Load(), 1)
	contains(t, h.owner.ask(strings.Repeat("word ", 5000), "notice").text(), "larger window")
	h.owner.ask("hello", "odin answer")
}

func TestARequestThatIsRefusedForItselfPausesNobody(t *testing.T) {
	h := newHub(t, func(r request) reply {
		switch {
		case strings.Contains(asked(r), "large"):
			return reply{Status: 429, Error: "Request too large on tokens per min (TPM): Limit 30000, Requested 45000."}
		case strings.Contains(asked(r), "rude"):
			return reply{Status: 403, Error: "Your input was flagged for harassment."}
		}
		return reply{Text: "ok"}
	}).up()
	contains(t, h.owner.ask("large", "notice").text(), "could not answer", "Request too large")
	contains(t, h.owner.ask("rude", "notice").text(), "could not answer", "flagged")
	h.owner.ask("hello", "odin answer")
}

func TestATurnWaitsOutARateLimitAndIsNotPaidForAgain(t *testing.T) {
	testenv.Long(t)
	var limited atomic.Bool
	h := newHub(t, func(r request) reply {
		if len(r.Results) > 0 && !limited.Swap(true) {
			return reply{Status: 429, Header: http.Header{"Retry-After": {"32"}}}
		}
		return calling("Glob", `{"pattern": "*"}`)(r)
	})
	h.add("config.yml", "limits: {turn_seconds: 25}\n")
	contains(t, h.up().owner.ask("hello", "notice, odin answer").text(), "paused until")
	equal(t, "model calls", h.calls(), 3)
	lacks(t, h.run("status"), "paused")
}

func TestAnExecutorInALoopLosesOnlyItsTry(t *testing.T) {
	h := newHub(t, crew{
		"executor": when("stuck in a loop", honest, making(modeltest.Call{Name: "Glob", Input: `{"pattern": "*"}`})),
	}.script)
	h.listGreeter("auto", nil)
	h.up().build(dispatch, "done")
	equal(t, "runs of the executor", len(h.runsOf("executor")), 2)
}

func TestAMarkerAfterAnUnopenedThoughtGetsTheRetry(t *testing.T) {
	h := newHub(t, func(r request) reply {
		switch {
		case speaker(r) == "":
			return reply{Text: "musing</think>Oaks are trees."}
		case isRetry(r):
			return reply{Text: "<think>So.</think>!sessie research oaks"}
		}
		return reply{Text: "musing</think>!sessie research ashes"}
	}).up()
	got := h.owner.ask("hello", "receipt, odin result").text()
	contains(t, got, "research: oaks", "Oaks are trees.")
	lacks(t, got, "musing", "ashes")
}

func TestABuildAsksWhenItsAuditorHadNoRoomForTheDiff(t *testing.T) {
	long := "echo bye\n" + strings.Repeat("# a line that makes the diff longer than the window holds\n", 1500)
	h := newHub(t, crew{
		"scout":    briefing("trivial", new(byeAnd())),
		"executor": making(write("bye.sh", long), handIn),
	}.script)
	h.listGreeter("auto", nil)
	h.replace("config.yml", "MODEL_KEY}", "MODEL_KEY, context_tokens: 16000}")
	_, request := h.up().owner.request(dispatch)
	contains(t, request.Content, "will be merged", "had no room for the whole diff")
}
