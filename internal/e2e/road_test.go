package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
)

func (h *hub) modelsOf(role string) (models string) {
	for _, r := range h.runsOf(role) {
		models += regexp.MustCompile("haiku|sonnet|opus").FindString(r.Model) + " "
	}
	return strings.TrimSpace(models)
}

func TestTheShortRoad(t *testing.T) {
	brief := build.Brief{
		Size: "standard", Goal: "Visitors are told goodbye when they leave.", Subject: "Add a farewell",
		Criteria: []string{"bye.sh prints bye"}, Files: []string{"greet.sh:1"}, Notes: "Imitate the greeting.",
		Plan: new(byeAnd()),
	}
	h := newHub(t, crew{
		"scout": making(toolCall("SubmitBrief", brief)),
		"momus": making(modeltest.Call{
			Name:  "SubmitVerdict",
			Input: `{"verdict": "approve", "findings": [{"severity": "important", "text": "Mind the newline."}]}`,
		}),
		"chat": answers("has ended", "It is in.", "walnuts", "Noted.", "farewell", dispatch+"\n\nI have asked for it."),
	}.script)
	o := h.listGreeter("auto", nil)
	h.up().owner.ask("We sell walnuts", "odin answer")
	id, request := h.owner.request("We need a farewell")
	h.yes(request)
	equal(t, "odin hears of his own build", h.owner.outcome("general", id).last().Content, "It is in.")

	equal(t, "runs", h.cast(), "chat chat scout momus executor auditor chat")
	equal(t, "models", h.modelsOf("momus")+" "+h.modelsOf("auditor"), "sonnet sonnet")
	equal(t, "the subject", o.git("log", "-1", "--format=%s", "main"), "Add a farewell")
	order := regexp.MustCompile(`walnuts|Noted|We need a farewell|I have asked|!yes`).
		FindAllString(h.runsOf("scout")[0].Prompt, -1)
	equal(t, "the chat", strings.Join(order, ", "), "walnuts, Noted, We need a farewell, I have asked, !yes")
	for _, role := range []string{"momus", "executor", "auditor"} {
		lacks(t, h.runsOf(role)[0].Prompt, "walnuts")
	}
	contains(t, h.runsOf("momus")[0].Prompt, "greet.sh:1", "Imitate the greeting.")
	contains(t, h.runsOf("executor")[0].Prompt,
		"Say goodbye too", "greet.sh:1", "Imitate the greeting.", "Mind the newline.")
}

func TestWhoMeetsABuildOnEachRoad(t *testing.T) {
	vacuous := byeAnd()
	vacuous.Todos[0].Checks = []string{"true"}
	wrong := func(word string) script { return making(write("bye.sh", "echo "+word+"\n"), handIn) }
	short := briefing("standard", new(byeAnd()))
	for _, tt := range []struct {
		name, settings, runs, auditor string
		crew                          crew
	}{
		{"short", "auto", "scout momus executor auditor", "sonnet", crew{"scout": short}},
		{"a sensitive path", "auto", "scout momus executor auditor security", "sonnet",
			crew{"scout": briefing("trivial", new(planOf(saying("auth"))))}},
		{"road: full", "auto, road: full", "scout adviser planner momus executor auditor oracle reviewer", "opus",
			crew{"scout": short}},
		{"a plan of two todos", "auto", "scout adviser planner momus executor auditor oracle reviewer", "opus",
			crew{"scout": briefing("standard", new(planOf(saying("a"), saying("b"))))}},
		{"one failure", "auto", "scout momus executor executor auditor", "sonnet",
			crew{"scout": short, "executor": when("A check failed", honest, wrong("hi"))}},
		{"two failures", "auto", "scout momus planner momus executor executor auditor oracle reviewer", "opus", crew{
			"scout":    briefing("standard", new(byeAnd("first.txt"))),
			"momus":    when("first.txt", making(rejection("Too wide.")), making(approval)),
			"executor": when("A check failed", honest, wrong("hi")),
		}},
		{"checks that pass already", "auto", "scout scout momus executor auditor", "sonnet",
			crew{"scout": when("already pass on the base", short, briefing("trivial", &vacuous))}},
		{"and still do", "auto", "scout adviser planner planner momus executor auditor oracle reviewer", "opus",
			crew{"planner": planning(vacuous)}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			h := newHub(t, tt.crew.script)
			h.listGreeter(tt.settings, nil)
			got := h.up().owner.outcome("general", h.owner.say("general", dispatch))
			equal(t, "the last post", got.last().tag("outcome"), "done")
			equal(t, "runs", h.cast(), tt.runs)
			equal(t, "the auditor's model", h.modelsOf("auditor"), tt.auditor)
		})
	}
}

func TestFinalReviewersRunSideBySideAndArePointedAtARework(t *testing.T) {
	together := newGate()
	unless := func(why string) script {
		return together.holding(inSession, when("# mended", making(approval), making(rejection(why))))
	}
	h := newHub(t, crew{
		"reviewer": unless("Sloppy."), "auditor": unless("Half of it."),
		"oracle":   together.holding(inSession, making(approval)),
		"executor": when("It has come back", making(write("bye.sh", "# mended\necho bye\n"), handIn), honest),
	}.script)
	h.listGreeter("auto", nil)
	id := h.up().owner.say("general", dispatch)
	for range 3 {
		together.awaitCall(h)
	}
	together.open()
	h.result(id, 1, "done")
	equal(t, "one rework for both", len(h.runsOf("executor")), 2)
	contains(t, h.runsOf("executor")[1].Prompt, "Sloppy.", "Half of it.")
	_, since, _ := strings.Cut(h.runsOf("reviewer")[1].Prompt, "# Your verdict on an earlier commit")
	contains(t, since, "Sloppy.", "+# mended", "\n>  echo bye")
	lacks(t, h.runsOf("auditor")[1].Prompt, "Sloppy.")
}

func TestEveryProviderThatWroteCountsAgainstTheAudit(t *testing.T) {
	h := newHub(t, crew{"scout": briefing("trivial", new(byeAnd())), "executor": func(r request) reply {
		if len(r.Results) == 0 {
			return reply{Calls: []modeltest.Call{writeBye}}
		}
		return reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"31"}}}
	}}.script)
	second := modeltest.Start(t, crew{"executor": making(handIn)}.script)
	third := modeltest.Start(t, crew{}.script)
	h.add("config.yml", provider("second", "openai", second.URL+"/v1")+provider("third", "openai", third.URL+"/v1"))
	h.listGreeter("auto", nil)
	result := h.up().build(dispatch, "done")
	contains(t, result.Content, "audit: pass. Independent")
	equal(t, "the third provider's run", roleOf(third.Requests()[0]), "auditor")
	contains(t, h.run("sessions", "show", "--json", result.tag("session")),
		`"role":"hephaestus","runs":1,"providers":["main","second"]`)
}
