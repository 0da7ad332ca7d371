package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
)

func TestEachReasonForANoIsWorkedOn(t *testing.T) {
	wider := byeAnd("NEWS.md")
	needsNews := making(modeltest.Call{
		Name: "SubmitWork", Input: `{"summary": "It is news.", "needs_files": ["NEWS.md"]}`,
	})
	rework := when("leave it", making(modeltest.Call{Name: "SubmitWork", Input: `{"summary": "It is so already."}`}),
		when("add a comment", making(write("bye.sh", "# Leave.\necho bye\n"), handIn),
			when("- NEWS.md", making(handIn), needsNews)))
	h := newHub(t, crew{
		"planner":  when("needs NEWS.md", planning(wider), planning(byeAnd())),
		"executor": when("It has come back", rework, when("- NEWS.md", making(write("NEWS.md", "Bye.\n"), handIn), honest)),
	}.script)
	o := h.listGreeter("approve", nil)
	id, request := h.up().owner.request(dispatch)
	session := request.tag("session")
	for i, round := range []struct{ reason, lead string }{
		{"tell the news", "+Bye."}, {"add a comment", "+# Leave."}, {"leave it", "the same commit as in request"},
	} {
		receipt := h.owner.ask("!no "+request.tag("approval")+" "+round.reason, "receipt")
		contains(t, receipt.text(), "goes back to work with your reason", "`!stop "+session+"`")
		request = h.nth(id, "approval", i+2)
		lead, _, _ := strings.Cut(request.Content, "You are asked because")
		contains(t, lead, round.lead)
	}
	contains(t, request.Content, "It is so already.")
	o.untouched()
	contains(t, h.owner.ask("!no "+request.tag("approval"), "receipt").text(),
		"Session "+session+" ends", "`!resume "+session+"`")
	h.result(id, 1, "stopped")
}

func TestOdinHearsWhyHisDispatchIsTurnedDown(t *testing.T) {
	h := newHub(t, crew{"chat": answers("in Dutch", "!dispatch shop Zeg doei", "fix it", dispatch)}.script)
	h.listGreeter("auto", nil)
	id, first := h.up().owner.request("Please fix it")
	contains(t, h.owner.ask("!no "+first.tag("approval")+" do it in Dutch", "receipt").text(), "odin hears your reason")
	second := h.nth(id, "approval", 2)
	contains(t, second.Content, "> !dispatch shop Zeg doei")
	h.owner.ask("!no "+second.tag("approval"), "receipt")
	h.owner.outcome("general", id)
	equal(t, "runs", h.cast(), "chat chat")
}

func TestAResumeVoidsTheOfferOfAWaiver(t *testing.T) {
	h := newHub(t, crew{"auditor": making(rejection("Half of it."))}.script)
	h.listGreeter("auto", nil)
	id, first := h.up().owner.request(dispatch)
	resumed := h.owner.say("general", "!resume "+h.result(id, 1, "failed").tag("session"))
	contains(t, h.owner.ask("!yes "+first.tag("approval"), "refusal").text(), "is void")
	second := h.nth(resumed, "approval", 1)
	contains(t, h.run("say", "--wait", "!yes "+second.tag("approval")), "Approved", "Merged into main", "Waived: audit")
}

func TestAWaiversLabelGoesWithItsCommit(t *testing.T) {
	h := newHub(t, crew{
		"auditor":  when("# mended", making(approval), making(rejection("Half of it."))),
		"executor": when("mend it", making(write("bye.sh", "# mended\necho bye\n"), handIn), honest),
	}.script)
	h.listGreeter("approve", nil)
	id, waiver := h.up().owner.request(dispatch)
	h.yes(waiver)
	waived := h.nth(id, "approval", 2)
	contains(t, waived.Content, "Waived: audit")
	h.owner.ask("!no "+waived.tag("approval")+" mend it", "receipt")
	mended := h.nth(id, "approval", 3)
	h.yes(mended)
	lacks(t, strings.ToLower(mended.Content+h.result(id, 3, "done").Content), "waived")
}

func TestSayWaitsForTheWorkThatAYesLetsGoOn(t *testing.T) {
	h := newHub(t, crew{"chat": answers("has ended", "It is in.", "fix it", dispatch)}.script)
	o := h.listGreeter("approve", nil)
	code := func(out string) string { return regexp.MustCompile(`Approval (\w+)\.`).FindStringSubmatch(out)[1] }
	out := h.up().run("say", "--wait", "Please fix it")
	out = h.run("say", "--wait", "!yes "+code(out))
	contains(t, out, "Approved", "will be merged")
	lacks(t, out, "This marker of odin's will run")

	out = h.run("say", "--wait", "--channel", "escalatie", "!yes "+code(out))
	contains(t, out, "Merged into main", "odin: It is in.")
	equal(t, "merged", o.changed(), "bye.sh")

	out = h.run("say", "--wait", "Please fix it")
	must(t, os.RemoveAll(o.bare))
	contains(t, h.exitsWithFailure("say", "--wait", "!yes "+code(out)), "Failed (build in shop")
}
