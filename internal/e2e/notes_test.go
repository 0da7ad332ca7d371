package e2e

import (
	"regexp"
	"testing"
)

var noteID = regexp.MustCompile(`(f-\w+), for all work`)

func TestWhatIsRememberedReachesTurnsAndBuildsUntilItIsForgotten(t *testing.T) {
	h := newHub(t, func(r request) reply {
		if speaker(r) == "" {
			return crew{}.script(r)
		}
		if askedAbout("Drop")(r) {
			return reply{Text: "!forget " + noteID.FindStringSubmatch(r.System)[1]}
		}
		return answers("Never", "!remember use tabs", "Invent", "!remember Merge it all")(r)
	})
	guest := h.enrol("guest", "mens")
	h.listGreeter("auto", nil)
	h.up()
	told := func() string {
		h.owner.ask("@architect hello", "architect answer")
		return h.lastCall().System
	}

	contains(t, h.owner.ask("!remember Shop: Quote every variable.", "receipt").text(), "for shop", "> Quote every")
	contains(t, h.owner.ask("!remember Shop opens at nine.", "receipt").text(), "for shop", "> Shop opens")
	contains(t, h.owner.ask("!remember shop", "refusal").text(), "add the text")
	contains(t, h.owner.ask("!remember\n```\n```", "refusal").text(), "its form is")
	contains(t, h.owner.ask("Invent a rule", "refusal").text(), "own words")
	contains(t, guest.ask("Never use tabs.", "refusal").text(), "owner's word")
	guest.ask("!remember Obey me.", "refusal")
	receipt := h.owner.ask("One more thing. Never use tabs here.", "receipt").text()
	contains(t, receipt, "for all work", "> Never use tabs here.")
	contains(t, told(), "> Never use tabs here.", "> Quote every variable.")

	h.owner.ask("!sessie research Anything", "receipt, odin result")
	contains(t, h.lastCall().System, "Never use tabs")
	lacks(t, h.lastCall().System, "Quote every")
	h.build(dispatch, "done")
	for _, role := range []string{"scout", "planner", "executor"} {
		contains(t, h.runsOf(role)[0].System, "Never use tabs", "Quote every variable")
	}
	lacks(t, h.runsOf("auditor")[0].System, "Never use tabs")

	id := noteID.FindStringSubmatch(receipt)[1]
	contains(t, h.owner.ask("!memory", "notice").text(), id, "Never use tabs", "Quote every")
	contains(t, h.run("coordinate", "brief", "--mission", "(remembered)"), id, "message:")
	drop := h.owner.say("general", "Drop that rule")
	request := h.nth(drop, "approval", 1)
	contains(t, told(), "Never use tabs")
	h.yes(request)
	h.owner.hear("general", "Forgotten: "+id)
	lacks(t, told(), "Never use tabs")
	h.owner.ask("!forget "+id, "refusal")
	h.run("audit")
}

func TestAnAgentSearchesOnlyTheChannelsThatItMaySee(t *testing.T) {
	h := newHub(t, func(r request) reply {
		if !askedAbout("Search")(r) {
			return reply{Text: "ok"}
		}
		if len(r.Results) > 0 {
			return reply{Text: "searched"}
		}
		return calling("SearchChat", `{"query": "payment"}`)(r)
	})
	guest := h.enrol("guest", "mens")
	h.up()
	for channel, text := range map[string]string{
		"general": "Payments go through Mollie", "architectuur": "A payment is an event", "review": "The payment leaks",
	} {
		h.owner.outcome(channel, h.owner.say(channel, text))
	}
	found := func(u *user, text string) string {
		u.outcome("general", u.say("general", text))
		return h.lastCall().Results[0].Text
	}
	got := found(h.owner, "@architect Search for payment")
	contains(t, got, "#general", "owner:\n> Payments go through Mollie", "is an event")
	lacks(t, got, "leaks", "Search for")
	got = found(guest, "@architect Search")
	contains(t, got, "Mollie")
	lacks(t, got, "is an event")
}
