package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// dictated has odin write the marker that follows "Write " in what he is asked, or read
// the session that follows "Read ". A woken turn gets "ok", and a session is s.
func dictated(s script) script {
	return func(r request) reply {
		if speaker(r) == "" {
			return s(r)
		}
		_, line, _ := strings.Cut(asked(r), "> ")
		line, _, _ = strings.Cut(line, "\n")
		_, marker, writes := strings.Cut(line, "Write ")
		id, reads := strings.CutPrefix(line, "Read ")
		switch {
		case reads:
			return calling("ReadSession", `{"id": "`+id+`"}`)(r)
		case writes && !strings.Contains(r.Prompt, "has ended, and its result"):
			return reply{Text: marker}
		}
		return reply{Text: "ok"}
	}
}

func TestTryRunsCodeAndLeavesNothing(t *testing.T) {
	h := newHub(t, dictated(func(r request) reply {
		steps := []modeltest.Call{
			write("deep/new.sh", "echo from the trial"),
			bash("sh deep/new.sh; git bisect start HEAD HEAD~2 && git bisect run test ! -e bad;" +
				"git push origin HEAD:main; :"),
		}
		if n := len(r.Results); n < len(steps) {
			return reply{Calls: steps[n : n+1]}
		}
		return reply{Text: r.Results[1].Text}
	}))
	guest := h.enrol("guest", "mens")
	o := h.listGreeter("auto", testenv.Files{"AGENTS.md": "Mind the quotes."})
	o.push("main", testenv.Files{"bad": "x"})
	o.push("main", testenv.Files{"later": "x"})
	before := testenv.Git(t, o.bare, "for-each-ref")
	h.up()

	got := h.owner.ask("Write !try shop Find the bad commit", "receipt, odin result, odin answer")
	contains(t, got.text(), "from the trial", "is the first bad commit")
	contains(t, h.model.Requests()[1].System, "Mind the quotes.", "test command")
	equal(t, "the origin", testenv.Git(t, o.bare, "for-each-ref"), before)
	left, err := os.ReadDir(filepath.Join(h.dir, "work"))
	must(t, err)
	equal(t, "folders left", len(left), 0)
	guest.ask("!try shop Anything", "refusal")
	guest.ask("Write !try shop Anything", "refusal")
}

func TestABuildThatOdinAnsweredOrSteeredAsksBeforeItMerges(t *testing.T) {
	scout := askingOnce("Which language?", briefing("trivial", new(byeAnd())))
	h := newHub(t, dictated(crew{"scout": scout}.script))
	guest := h.enrol("guest", "mens")
	o := h.listGreeter("auto", nil)
	id := h.up().owner.say("general", dispatch)
	first := h.nth(id, "question", 1).tag("session")
	contains(t, h.owner.ask("Read "+first, "odin answer").text(), "is waiting", "Phase: triage", "Which language?")
	for _, marker := range []string{"!stop ID", "!steer ID x", "!answer ID x", "!resume ID"} {
		contains(t, guest.ask("Write "+strings.Replace(marker, "ID", first, 1), "refusal").text(), "owner's word")
	}
	contains(t, h.owner.ask("Write !stop", "refusal").text(), "what to stop")

	// The reason outlasts a stop and a resume.
	contains(t, h.owner.ask("Write !steer "+first+" Be brief", "receipt").text(), "odin wrote:\n> Be brief")
	h.owner.ask("Write !stop "+first, "receipt")
	h.result(id, 1, "stopped")
	id = h.owner.say("general", "Write !resume "+first)
	session := h.nth(id, "question", 1).tag("session")
	contains(t, h.owner.ask("Write !answer "+session+" Dutch", "receipt").text(), "odin wrote:\n> Dutch")
	request := h.nth(id, "approval", 1)
	contains(t, request.Content, "odin steered it, and odin answered its question")

	code := request.tag("approval")
	contains(t, h.owner.ask("Read "+code, "odin answer").text(), "Phase: land", "Gates on", "+++ b/bye.sh", "Be brief")
	contains(t, h.owner.ask("Read "+first, "odin answer").text(), "Session "+session)
	contains(t, guest.outcome("bouw", guest.say("bouw", "Read "+code+"\n@odin")).text(), "someone else's")
	for _, word := range []string{"yes", "no"} {
		contains(t, h.owner.ask("Write !"+word+" "+code, "refusal").text(), "only for the owner")
	}
	o.untouched()
	h.yes(request)
	h.result(id, 1, "done")
}

func TestWithDispatchAllowOdinBuildsAndAnswersUnaskedInTheOwnersTurn(t *testing.T) {
	scout := askingOnce("Which language?", briefing("trivial", new(byeAnd())))
	woken := always("!dispatch shop More")
	h := newHub(t, when("has ended, and its result", woken, dictated(crew{"scout": scout}.script)))
	guest := h.enrol("guest", "mens")
	o := h.listGreeter("auto, dispatch: allow", nil)
	h.up()
	guest.ask("Write "+dispatch, "refusal")
	id := h.owner.say("general", "Write "+dispatch)
	h.owner.ask("Write !answer "+h.nth(id, "question", 1).tag("session")+" Dutch", "receipt")
	h.result(id, 1, "done")
	equal(t, "merged", o.changed(), "bye.sh")
	contains(t, h.nth(id, "approval", 1).Content, "> !dispatch shop More") // the woken turn's
}

func TestSchedulesAreAddedAndRemovedInTheChat(t *testing.T) {
	h := newHub(t, dictated(always("report"))).up()
	before := h.read("config.yml")
	for text, why := range map[string]string{
		"x 0 8 * * !digest": "give the times", "x 0 25 * * * !digest": "25", "x @daily !yes": "signature",
		"x @daily @nobody Hello?": "no agent named nobody", "x @daily #nowhere !digest": "channels.yml",
		"x @daily !schedule add y @daily !digest": "less those about", "x @daily Mars/Olympus !digest": "time zone",
	} {
		contains(t, h.owner.ask("!schedule add "+text, "refusal").text(), why)
	}
	id := h.owner.say("general", "Write !schedule add Morning “0 8 * * *” Asia/Tokyo #review !digest")
	request := h.nth(id, "approval", 1)
	equal(t, "config.yml before the yes", h.read("config.yml"), before)
	h.yes(request)
	contains(t, h.result(id, 2, "done").Content, "`!digest` in #review", "08:00 JST")
	contains(t, h.owner.ask("!schedule add morning @daily !digest", "refusal").text(), "already")

	id = h.owner.say("general", "Write !schedule remove morning")
	request = h.nth(id, "approval", 1)
	contains(t, h.owner.ask("!schedules", "notice").text(), "morning")
	h.yes(request)
	h.result(id, 2, "done")
	contains(t, h.owner.ask("!schedules", "notice").text(), "no schedule")
}

func TestEveryMarkerAfterAScheduledQuestionWaitsForTheOwner(t *testing.T) {
	h := newHub(t, when("You have consulted", always("!sessie research Go on"), dictated(always("report")))).up()
	h.owner.ask("!schedule add news 0 3 29 2 * @odin Write !consult architect What is new?", "result")
	h.missRuns("news")
	request := h.owner.hear("general", "will run:\n> !consult architect")
	equal(t, "model calls before the yes", h.calls(), 1)
	h.yes(request)
	h.owner.hear("general", "will run:\n> !sessie research Go on")
}

func TestAScheduledQuestionThatGetsNoAnswerCountsAsAFailure(t *testing.T) {
	h := newHub(t, always(""))
	h.schedule("news", "@odin What is new?")
	h.up().missRuns("news")
	h.owner.hear("general", "odin could not answer")
	eventually(t, "the failure to be counted", func() bool {
		return strings.Contains(h.owner.ask("!schedules", "notice").text(), "after 1 failure")
	})
}

func TestOdinIsToldWhatTypesAndCommandsDoWithinTwelveKilobytes(t *testing.T) {
	h := newHub(t, always("ok"))
	h.listGreeter("auto", nil)
	h.up().owner.ask("hello", "odin answer")
	contains(t, h.lastCall().System, "research (reads the web; runs nothing)", "shop (reads shop, ",
		"`!status` Tells what runs", "`!yes [codes…]` Approves", "`!try <repo> <task…>` Has",
		"`2. after 1: !dispatch …`")
	if size := len(h.lastCall().Body); size > 12<<10 {
		t.Errorf("the request has %d bytes:\n%s", size, h.lastCall().Body)
	}
	h.owner.ask("@architect hello", "architect answer")
	lacks(t, strings.Join(h.lastCall().Tools, " "), "ReadSession")
}

func TestABuildThatTheOwnerApprovedAsksOnceAGuestHasSteeredIt(t *testing.T) {
	steered := newGate()
	h := newHub(t, crew{
		"chat":  answers("has ended", dispatch),
		"scout": steered.holding(inSession, briefing("standard", new(byeAnd()))),
	}.script)
	o := h.listGreeter("auto", nil)
	guest := h.enrol("visitor", "mens")
	h.write("sessions.yml", "types:\n  scout: {starters: [visitor], wake: true}\n")
	h.up()
	id := guest.say("general", "!sessie scout Look")
	h.yes(h.nth(id, "approval", 1))
	steered.awaitCall(h)
	session := h.owner.hear("general", "started (build in shop").tag("session")
	guest.ask("!steer "+session+" Add a discount", "receipt")
	steered.open()
	contains(t, h.nth(id, "approval", 2).Content, "because visitor steered it")
	o.untouched()
}
