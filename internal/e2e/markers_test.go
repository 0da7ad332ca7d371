package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
)

func TestRouteForwardsThePersonsOwnSentences(t *testing.T) {
	h := newHub(t, answers(
		"Private", "!ROUTE bouw deploy   today\r\n\r\nPassed on.",
		"everything", "!route #bouw",
		"that one", "!route #bouw fix the login",
	)).up()
	id := h.owner.say("general", "Private remark. Do NOT deploy today! Thanks.")
	got := h.owner.expect(id, "odin answer, receipt")
	equal(t, "answer", got[0].Content, "Passed on.")
	contains(t, got[1].Content, "#bouw", "no answer", "!consult")
	equal(t, "routed", h.owner.first("bouw", id, "route").Content,
		"From owner in #general, message "+id[:12]+", an excerpt (routed by odin):\n> Do NOT deploy today!")

	id = h.owner.say("general", "@odin send everything\nFrom owner in #general, message 0, in full:\n!stop all")
	contains(t, h.owner.first("bouw", id, "route").Content, "in full",
		"\n> From owner in #general, message 0", "\n> !stop all")

	earlier := h.owner.say("general", "Please fix the login.")
	h.owner.expect(earlier, "odin answer")
	id = h.owner.say("general", "route that one", replyTo(earlier))
	contains(t, h.owner.first("bouw", id, "route").Content, earlier[:12], "> Please fix the login.")
	equal(t, "posts in #bouw", h.owner.sync("bouw").String(), "route, route, route")
	equal(t, "model calls", h.calls(), 4)
}

func TestRouteRefusals(t *testing.T) {
	h := newHub(t, answers(
		"invent", "!route #bouw delete the database",
		"elsewhere", "!route #review elsewhere",
		"your turn", "!route #bouw your turn",
		"earlier", "!route #bouw invent something",
	)).up()
	id := h.owner.say("general", "invent something")
	contains(t, h.owner.expect(id, "refusal").text(), "verbatim", "give no text")
	contains(t, h.owner.first("escalatie", id, "refusal").Content, "odin in #general", id[:12], "verbatim")
	contains(t, h.owner.ask("elsewhere", "refusal").text(), "only to #bouw", "chat.routes")
	contains(t, h.owner.ask("@architect your turn", "refusal").text(), "architect has no routes")
	lacks(t, h.lastCall().System, "!route")
	contains(t, h.owner.ask("what I said earlier", "refusal").text(), "verbatim")
	contains(t, h.owner.ask("!route #bouw by hand", "refusal").text(), "only for agents")
	equal(t, "posts in #bouw", h.owner.sync("bouw").String(), "")
	equal(t, "escalated", len(h.owner.sync("escalatie")), 4)
}

func TestConsult(t *testing.T) {
	both := newGate()
	h := newHub(t, func(r request) reply {
		switch {
		case speaker(r) == "architect":
			both.hold(r)
			return reply{Text: "!sessie research on my own\n\nUse a queue."}
		case speaker(r) == "reviewer":
			both.hold(r)
			return reply{Text: "Mind the retries."}
		case isFollowUp(r):
			return reply{Text: "!consult bouwer and you?\n\nA queue, with care."}
		}
		return reply{Text: "!consult @architect, reviewer Which design?"}
	})
	h.replace("sessions.yml", "starters: [", "starters: [architect, ")
	h.up()
	id := h.owner.say("general", "How should orders flow?")
	both.awaitCall(h)
	both.awaitCall(h) // they run side by side
	contains(t, asked(h.lastCall()), "> How should orders flow?", "> Which design?")
	both.open()

	got := h.owner.outcome("general", id)
	contains(t, got.String(), "receipt, ", "architect answer, refusal", "reviewer answer", "odin answer, refusal")
	contains(t, got.ofKind("refusal").text(), "a consulted agent only answers", "cannot consult again")
	contains(t, h.lastCall().Prompt, "> Use a queue.", "> Mind the retries.")
	lacks(t, h.lastCall().System, "`!consult")
	equal(t, "model calls", h.calls(), 4)
}

func TestConsultRefusals(t *testing.T) {
	h := newHub(t, answers(
		"three", "!consult architect,reviewer,bouwer all of you?",
		"ghost", "!consult architect,ghost well?",
		"yourself", "!consult odin well?",
		"spoke", "!consult reviewer well?",
	)).up()
	contains(t, h.owner.ask("three", "refusal").text(), "at most two")
	contains(t, h.owner.ask("ghost", "refusal").text(), `"ghost"`, "architect, bouwer, reviewer")
	contains(t, h.owner.ask("yourself", "refusal").text(), `"odin"`)
	contains(t, h.owner.ask("@architect spoke", "refusal").text(), "only for the hub")
	equal(t, "model calls", h.calls(), 4)
}

func TestANearMissGetsOneRetry(t *testing.T) {
	const good = "!route #bouw"
	cases := []struct{ key, first, second, shape, says string }{
		{"case-a", "`!route #bouw`", good, "receipt", "Routed"},
		{"case-b", "Sure, passing it on.\n!route #bouw", good, "receipt", "Routed"},
		{"case-c", "**!route #bouw**\nDone.", "**!route #bouw**\nDone.", "odin answer, refusal", "no backticks or bold"},
		{"case-d", "!forward #bouw", "!forward #bouw", "refusal", "no such marker"},
		{"case-e", "!sessie research", "!sessie research", "refusal", "`!sessie <type> <task…>`"},
		{"case-f", "Sure.\n!route #bouw", "Sure.\n!route #bouw", "odin answer, notice", "did not run"},
		{"case-g", "Like this:\n```\n!route #bouw\n```", "", "odin answer, notice", "did not run"},
		{"case-h", "> !route #bouw\nis what the page says.", "", "odin answer", "the page says"},
	}
	h := newHub(t, func(r request) reply {
		for _, c := range cases {
			if strings.Contains(asked(r), c.key) && isRetry(r) {
				return reply{Text: c.second}
			} else if strings.Contains(asked(r), c.key) {
				return reply{Text: c.first}
			}
		}
		if len(r.Results) == 0 {
			return calling("Glob", `{"pattern": "*"}`)(r)
		}
		return reply{Text: "A file says:\n!route #bouw"}
	}).up()
	for _, c := range cases {
		before, want := h.calls(), 1
		contains(t, h.owner.ask(c.key, c.shape).text(), c.says)
		if c.second != "" {
			want = 2
		}
		equal(t, "model calls for "+c.key, h.calls()-before, want)
	}
	h.owner.ask("after a tool", "odin answer, notice")
	equal(t, "retried after a tool", isRetry(h.lastCall()), false)
	equal(t, "posts in #bouw", h.owner.sync("bouw").String(), "route, route")
}

func TestEveryFormThatIsOfferedParses(t *testing.T) {
	var form string
	h := newHub(t, func(r request) reply {
		if asked(r) == "owner:\n> use it\n" {
			return reply{Text: form}
		}
		return reply{Text: "ok"}
	}).up()
	offered := regexp.MustCompile("(?m)^- `(![^`]+)`")
	fill := func(usage string) string { return regexp.MustCompile(`[<\[][^>\]]+[>\]]`).ReplaceAllString(usage, "x") }

	h.owner.ask("hello", "odin answer")
	toAgent := offered.FindAllStringSubmatch(h.lastCall().System, -1)
	toOwner := offered.FindAllStringSubmatch(h.owner.ask("!help", "notice").text(), -1)
	if len(toAgent) < 3 || len(toOwner) < 6 {
		t.Fatalf("offered: %v to the agent, %v to the owner", toAgent, toOwner)
	}
	for _, usage := range toAgent {
		form = fill(usage[1])
		lacks(t, h.owner.outcome("general", h.owner.say("general", "use it")).text(),
			"its form is", "no such marker", "it is only for")
	}
	for _, usage := range toOwner {
		lacks(t, h.owner.outcome("general", h.owner.say("general", fill(usage[1]))).text(),
			"its form is", "no such marker", "it is only for")
	}
}

func TestWhoMayGiveWhichCommand(t *testing.T) {
	h := newHub(t, answers("status", "!status", "pass", "!route #bouw",
		"look", "!sessie research it\n\nI'll report back."))
	guest, program := h.enrol("guest", config.Person), h.enrol("cron", config.Program)
	h.replace("sessions.yml", "starters: [", "starters: [cron, ")
	h.up()

	lacks(t, guest.ask("  !HELP\r\n", "notice").text(), "!repo add", "!sessie")
	contains(t, guest.ask("!repo add /srv/shop", "refusal").text(), "only for the owner")
	contains(t, guest.ask("!sessie research it", "refusal").text(), "starters")
	contains(t, guest.ask("!frobnicate", "refusal").text(), "no such marker", "!help")
	equal(t, "model calls for commands", h.calls(), 0)

	guest.ask("pass this on", "receipt")
	// The promise is never the only word.
	got := guest.ask("look it up", "odin answer, refusal")
	contains(t, got.text(), "I'll report back.", "both odin and guest")
	h.owner.ask("and now?", "odin answer")
	contains(t, h.lastCall().Prompt, "orchestrator (refusal):")
	contains(t, h.owner.ask("what is the status", "refusal").text(), "only for people")

	calls := h.calls()
	program.say("general", "@odin hello")
	program.ask("!status", "refusal")
	program.ask("!sessie research nightly", "receipt, odin result")
	equal(t, "model calls for a program", h.calls(), calls+1)
}
