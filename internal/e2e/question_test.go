package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
)

func asking(question string) script {
	return making(modeltest.Call{
		Name:  "AskOwner",
		Input: fmt.Sprintf(`{"question": %q, "options": ["English", "Dutch"], "default": "English"}`, question),
	})
}

// askingOnce asks until the question has an answer, and then is s.
func askingOnce(question string, s script) script {
	return when("Question: "+question, s, asking(question))
}

func TestABuildAsksThriceAndEveryLaterRoleSeesTheAnswers(t *testing.T) {
	h := newHub(t, crew{
		"scout": when("# The task\n> Say goodbye", askingOnce("Which language?", briefing("standard", nil)),
			briefing("trivial", new(planOf(saying("other"))))),
		"planner":  askingOnce("Which file?", planning(byeAnd())),
		"executor": when("# The task\n> Say goodbye", askingOnce("How loud?", honest), honest),
	}.script)
	guest := h.enrol("guest", "mens")
	h.listGreeter("auto", nil)
	h.replace("sessions.yml", "max_concurrent: 2", "max_concurrent: 1")
	id := h.up().owner.say("general", dispatch)

	first := h.nth(id, "question", 1)
	session := first.tag("session")
	contains(t, first.Content, "Which language?", "- Dutch", "!answer "+session)
	equal(t, "the owner is tagged", first.tag("p"), h.owner.id.Key.Public())
	h.owner.hear("escalatie", "Which language?")
	h.build("!dispatch shop Something else", "done") // the wait holds no slot
	h.kill()
	h.up()
	contains(t, guest.ask("!answer "+session+" Klingon", "refusal").text(), "only the owner")
	h.owner.ask("@odin what do you think?", "odin answer", replyTo(first.ID))
	h.owner.ask("!answer "+session+" Frisian", "receipt")

	second := h.nth(id, "question", 2)
	contains(t, h.owner.ask("Or else Danish", "refusal", replyTo(first.ID)).text(), "has asked another")
	h.owner.ask("In bye.sh", "receipt", replyTo(second.ID))
	h.nth(id, "question", 3)
	contains(t, h.run("say", "--wait", "!answer "+session+" Softly"), "Merged into main")

	for _, role := range []string{"executor", "reviewer", "oracle", "auditor"} {
		runs := h.runsOf(role)
		contains(t, runs[len(runs)-1].Prompt, "Answer: Frisian", "Answer: In bye.sh", "Answer: Softly")
		lacks(t, strings.Join(runs[len(runs)-1].Tools, " "), "AskOwner")
	}
	contains(t, h.runsOf("adviser")[0].Prompt, "Answer: Frisian")
	lacks(t, strings.Join(h.runsOf("momus")[0].Tools, " "), "AskOwner", "Decline")
	equal(t, "questions", len(h.owner.sync("general").ofKind("question")), 3)
	lacks(t, h.result(id, 1, "done").Content, "default")
	contains(t, h.owner.ask("!answer "+session+" Loudly", "refusal").text(), "has ended")
}

func TestQuestionsThatNobodyAnswersTakeTheirDefaultsInTurn(t *testing.T) {
	h := newHub(t, crew{
		"planner":  planning(planOf(saying("a"), saying("b"))),
		"executor": when("> Add a\n", askingOnce("About a?", honest), askingOnce("About b?", honest)),
	}.script)
	o := h.listGreeter("auto", nil)
	h.add("config.yml", "limits: {question_seconds: 1}\n")
	contains(t, h.up().build(dispatch, "done").Content, "its default was taken",
		"About a?", "About b?", "Default: English")
	contains(t, h.runsOf("auditor")[0].Prompt, "the default holds: English")
	equal(t, "merged", o.changed(), "a.sh b.sh")
}

func TestAQuestionIsAskedAgainAfterAResume(t *testing.T) {
	h := newHub(t, crew{"scout": askingOnce("Which language?", briefing("trivial", new(byeAnd())))}.script)
	h.listGreeter("auto", nil)
	id := h.up().owner.say("general", dispatch)
	session := h.nth(id, "question", 1).tag("session")
	h.owner.ask("!stop "+session, "receipt")
	h.result(id, 1, "stopped")
	resumed := h.owner.say("general", "!resume "+session)
	h.owner.ask("Dutch", "receipt", replyTo(h.nth(resumed, "question", 1).ID))
	h.result(resumed, 1, "done")
	equal(t, "runs of the scout", len(h.runsOf("scout")), 2)
}

func TestRunPutsAQuestionAtTheTerminal(t *testing.T) {
	h := newHub(t, crew{"scout": askingOnce("Which language?", briefing("trivial", new(byeAnd())))}.script)
	o := h.listGreeter("auto", nil)
	run := h.command(t.Context(), "run", "shop", "Say goodbye")
	terminal, err := pty.Start(run)
	must(t, err)
	defer terminal.Close()
	var screen syncBuffer
	go terminal.WriteTo(&screen) //nolint:errcheck // the copy ends with the program
	eventually(t, "the question", func() bool { return strings.Contains(screen.String(), "Type your answer") })
	contains(t, screen.String(), "Which language?")
	_, err = terminal.WriteString("no, Frisian\n")
	must(t, err)
	must(t, run.Wait())
	contains(t, h.runsOf("executor")[0].Prompt, "Answer: no, Frisian")
	equal(t, "merged", o.changed(), "bye.sh")
}

func TestARoleThatDeclinesEndsTheBuild(t *testing.T) {
	declining := making(modeltest.Call{Name: "Decline", Input: `{"reason": "There is no such API."}`})
	never := newGate()
	for role, c := range map[string]crew{
		"scout":   {"scout": declining},
		"planner": {"planner": declining},
		"executor": {
			"planner":  planning(planOf(saying("a"), saying("slow"))),
			"executor": when("> Add a\n", declining, never.holding(inSession, honest)),
		},
	} {
		t.Run(role, func(t *testing.T) {
			h := newHub(t, c.script)
			o := h.listGreeter("auto", nil)
			got := h.up().owner.outcome("general", h.owner.say("general", dispatch))
			result := got.ofKind("result").last()
			equal(t, "outcome", result.tag("outcome"), "failed")
			contains(t, result.Content, "declined", "> There is no such API.")
			lacks(t, result.Content, "!resume")
			equal(t, "requests", len(got.ofKind("approval")), 0)
			equal(t, "no run after it but odin's", strings.HasSuffix(h.cast(), role+" chat") && len(h.runsOf(role)) <= 2, true)
			contains(t, h.owner.ask("!resume "+result.tag("session"), "refusal").text(), "was declined")
			o.untouched()
		})
	}
}
