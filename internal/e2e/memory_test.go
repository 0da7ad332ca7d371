package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// reporting makes one report, given as JSON, and ends with what that returned.
func reporting(report string) script { return calling("ReportFinding", report) }

const greetsInEnglish = `{"summary": "The shop greets in English.", "claim_key": "language", "claim_value": "English",
	"evidence": [{"kind": "file", "reference": "greet.sh:1"}]}`

var recorded = regexp.MustCompile(`Recorded (\S+)`)

func TestAnAcceptedFindingIsMemoryUntilItsFileChanges(t *testing.T) {
	h := newHub(t, when("Investigate", reporting(greetsInEnglish),
		when("Guess", reporting(`{"summary": "It is probably haunted."}`), always("ok"))))
	o := h.listGreeter("auto", nil)
	h.up()
	told := func(text, shape string) string {
		h.owner.ask(text, shape)
		return h.lastCall().System
	}
	const session, ran = "!sessie shop What else?", "receipt, odin result"

	result := h.owner.ask("!sessie shop Investigate", ran).last().Content
	contains(t, result, "Awaiting the owner's decision: 1 finding")
	id := recorded.FindStringSubmatch(result)[1]
	guess := recorded.FindStringSubmatch(h.owner.ask("!sessie shop Guess", ran).last().Content)[1]
	contains(t, h.owner.ask("!findings shop", "result").text(), id, guess, "greets in English")
	lacks(t, told(session, ran), "English")

	contains(t, h.owner.ask("!accept "+guess, "result").text(), "evidence")
	h.owner.ask("!reject "+guess+" no ghosts", "receipt")
	h.owner.ask("!accept nothing", "refusal")
	equal(t, "outcome", h.owner.ask("!accept "+id, "result").last().tag("outcome"), "done")
	contains(t, told(session, ran), "greets in English", "greet.sh")
	lacks(t, h.lastCall().System, "haunted")
	lacks(t, told("!sessie research Anything", ran), "English")
	contains(t, told("hello", "odin answer"), "greets in English")

	o.push("main", testenv.Files{"greet.sh": "echo hallo\n"})
	lacks(t, told(session, ran), "English")
	h.run("audit")
}

func TestATemplateRunsItsWorkersAtOnceAndEndsInTheBrief(t *testing.T) {
	busy := newGate()
	h := newHub(t, busy.holding(inSession, reporting(greetsInEnglish)))
	h.listGreeter("auto", nil)
	h.replace("sessions.yml", "max_concurrent: 2", "max_concurrent: 8")
	h.up()
	template := strings.Fields(h.run("coordinate", "template", "list"))[0]
	command := "!mission " + strings.TrimSuffix(template, ":") + " shop Which language?"

	id := h.owner.say("general", command)
	busy.awaitCall(h)
	busy.awaitCall(h)
	h.owner.ask("!stop "+h.owner.first("general", id, "receipt").tag("session"), "receipt")
	lacks(t, h.owner.outcome("general", id).ofKind("result").text(), "Recorded")

	busy.open()
	got := h.owner.outcome("general", h.owner.say("general", command))
	equal(t, "the last result's session", got.last().tag("session"), got[0].tag("session"))
	contains(t, got.last().Content, "Which language?", "greets in English", "Awaiting the owner's decision")
	lacks(t, got.last().Content, "incomplete")
	h.owner.ask("hello", "odin answer")
	contains(t, h.lastCall().Prompt, "The brief of mission", "3 pending")
	lacks(t, h.lastCall().Prompt, "Next: ")
	contains(t, h.owner.ask("!mission nonesuch shop Anything", "refusal").text(), "nonesuch")
}

// quietly reports, and does not repeat the finding in its result.
func quietly(report string) script {
	return func(r request) reply {
		if len(r.Results) == 0 {
			return reporting(report)(r)
		}
		return reply{Text: recorded.FindString(r.Results[0].Text)}
	}
}

func TestWhatIsNoMemoryStaysOutOfTheChatHistory(t *testing.T) {
	long := strings.NewReplacer("English.", "Dutch."+strings.Repeat(" Dutch.", 500), "English", "Dutch").
		Replace(greetsInEnglish)
	h := newHub(t, when("hello", always("ok"), when("Guess", quietly(long), quietly(greetsInEnglish))))
	o := h.listGreeter("auto", nil)
	h.add("config.yml", "limits: {message_bytes: 2000}\n")
	h.up()
	const ran = "receipt, odin result"
	session := h.owner.ask("!sessie shop Investigate", ran).last()
	english := recorded.FindStringSubmatch(session.Content)[1]
	dutch := recorded.FindStringSubmatch(h.owner.ask("!sessie shop Guess", ran).last().Content)[1]

	listed := h.owner.outcome("general", h.owner.say("general", "!findings"))
	equal(t, "the list is split", len(listed) > 1, true)
	contains(t, listed.text(), "(pending, in conflict)", `"english" by `+english)
	refusal := h.owner.ask("!accept "+english, "result").last()
	contains(t, refusal.Content, "open conflict", "dutch")
	h.owner.outcome("general", h.owner.say("general", "!reject "+dutch))
	contains(t, h.owner.ask("!accept "+english, "result").text(), "told to later agents", "greets in English")
	for _, p := range []post{session, refusal} {
		h.owner.outcome("general", h.owner.say("general", "!why "+p.tag("session")))
	}
	o.push("main", testenv.Files{"greet.sh": "echo hallo\n"})

	h.owner.ask("hello", "odin answer")
	call := h.lastCall()
	contains(t, call.Prompt, english+" was not accepted", "Rejected "+dutch, "Accepted "+english)
	equal(t, "gists of the list", strings.Count(call.Prompt, "2 open findings: "+dutch+", "+english), 1)
	lacks(t, strings.ToLower(call.System+call.Prompt), "dutch", "english")
}

func TestAMissionNamesTheWorkersThatDidNotFinish(t *testing.T) {
	h := newHub(t, func(r request) reply {
		if strings.Contains(r.Prompt, "Partly") &&
			strings.Contains(r.Prompt, "Your part: "+coordinate.Templates()[0].Workers[0].Assignments[0]) {
			return reply{Text: "Done."}
		}
		return reply{Text: " "}
	})
	h.listGreeter("auto", nil)
	h.up()
	template := coordinate.Templates()[0]
	run := func(objective, outcome string) string {
		result := h.owner.outcome("general", h.owner.say("general", "!mission "+template.Name+" shop "+objective)).last()
		equal(t, "outcome", result.tag("outcome"), outcome)
		contains(t, result.Content, template.Workers[1].ID+" (session ", template.Workers[2].ID+" (session ", ", failed)")
		return result.Content
	}
	contains(t, run("Nothing", "failed"), "no worker finished")
	lacks(t, run("Partly", "done"), template.Workers[0].ID+" (session ")
}

func TestARepositoryCanHaveProvenFindingsPromotedUnasked(t *testing.T) {
	report := modeltest.Call{Name: "ReportFinding", Input: `{"summary": "The greeting is tested.",
		"evidence": [{"kind": "command", "reference": "sh tests/greet.sh"}, {"kind": "file", "reference": "greet.sh"}]}`}
	h := newHub(t, crew{"executor": making(writeBye, bash(greeterTest), report, handIn)}.script)
	h.listGreeter("auto, auto_promote: true", nil)
	result := h.up().build(dispatch, "done")
	contains(t, h.run("coordinate", "checkout", "--mission", result.tag("session")),
		"The greeting is tested.", "passed in the hub")
}

func TestABuildsBlockersAndCommandsAreInTheLedger(t *testing.T) {
	report := modeltest.Call{Name: "ReportFinding", Input: `{"summary": "The greeting is tested.",
		"evidence": [{"kind": "command", "reference": "sh tests/greet.sh"}, ` +
		`{"kind": "command", "reference": "sh never.sh", "result": "passed"}]}`}
	h := newHub(t, crew{
		"executor": making(writeBye, bash(greeterTest), report, handIn),
		"auditor":  making(rejection("Half of it is missing.")),
	}.script)
	h.listGreeter("auto", nil)
	result := h.up().build(dispatch, "failed")
	contains(t, result.Content, "Awaiting the owner's decision: 3 findings") // the todo's, the rework's and the gap
	brief := h.run("coordinate", "brief", "--mission", result.tag("session"), "--json")
	contains(t, brief, "Half of it is missing.", `-auditor"`)
	evidence := regexp.MustCompile(`"reference":"sh (\S+)\.sh"[^}]*"verified":(\w+)`).FindAllStringSubmatch(brief, 2)
	equal(t, "what the hub ran", evidence[0][1]+" "+evidence[0][2]+", "+evidence[1][1]+" "+evidence[1][2],
		"tests/greet true, never false")
}
