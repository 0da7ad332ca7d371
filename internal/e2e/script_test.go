package e2e

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
)

var introduction = regexp.MustCompile(`posted in Markdown under your name, ([\w-]+)\.`)

// speaker is the agent whose turn r is, or "" for a session.
func speaker(r request) string {
	if match := introduction.FindStringSubmatch(r.System); match != nil {
		return match[1]
	}
	return ""
}

// asked is the part of a turn's prompt that the agent is to answer.
func asked(r request) string {
	_, now, _ := strings.Cut(r.Prompt, "\n# To answer now\n")
	return now
}

func isRetry(r request) bool    { return strings.Contains(r.Prompt, "\n# Your answer so far\n") }
func isFollowUp(r request) bool { return strings.Contains(asked(r), "You have consulted") }

func always(text string) script { return func(request) reply { return reply{Text: text} } }

// answers replies to the first key that occurs in what was asked, given as
// pairs of key and answer. A session reports, and anything else gets "ok".
func answers(pairs ...string) script {
	return func(r request) reply {
		if speaker(r) == "" {
			return reply{Text: "report on: " + r.Prompt}
		}
		for i := 0; i < len(pairs); i += 2 {
			if strings.Contains(asked(r), pairs[i]) {
				return reply{Text: pairs[i+1]}
			}
		}
		return reply{Text: "ok"}
	}
}

// calling makes tool calls, given as pairs of name and input, and then answers
// with what they returned.
func calling(pairs ...string) script {
	return func(r request) reply {
		if len(r.Results) == 0 {
			var calls []modeltest.Call
			for i := 0; i < len(pairs); i += 2 {
				calls = append(calls, modeltest.Call{Name: pairs[i], Input: pairs[i+1]})
			}
			return reply{Calls: calls}
		}
		var b strings.Builder
		for i, result := range r.Results {
			fmt.Fprintf(&b, "[%d failed=%t] %s\n", i, result.IsError, result.Text)
		}
		return reply{Text: b.String()}
	}
}

// gate holds a scripted call until the test opens it.
type gate struct{ reached, opened chan struct{} }

func newGate() gate { return gate{make(chan struct{}, 100), make(chan struct{})} }

func (g gate) hold(r request) {
	g.reached <- struct{}{}
	select {
	case <-g.opened:
	case <-r.Done:
	}
}

// holding is s, but for the calls that match, which wait at the gate first.
func (g gate) holding(match func(request) bool, s script) script {
	return func(r request) reply {
		if match(r) {
			g.hold(r)
		}
		return s(r)
	}
}

func (g gate) awaitCall(h *hub) {
	h.t.Helper()
	eventually(h.t, "a model call", func() bool { return len(g.reached) > 0 })
	<-g.reached
}

func (g gate) open() { close(g.opened) }

func inSession(r request) bool { return speaker(r) == "" }

func askedAbout(text string) func(request) bool {
	return func(r request) bool { return strings.Contains(asked(r), text) }
}
