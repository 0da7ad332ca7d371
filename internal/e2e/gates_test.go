package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// In each case every other role approves anything, and the merge needs no yes.
// The waiver shows that it is this gate alone which stands in the way.
func TestEachGateAloneStopsABuild(t *testing.T) {
	cheat := func(p plan.Plan, calls ...modeltest.Call) crew {
		return crew{"planner": planning(p), "executor": making(append(calls, handIn)...)}
	}
	withQA, secret := byeAnd(), byeAnd("bye.local")
	withQA.QA = []string{"echo the door sticks; false"}
	both := making(approval, modeltest.Call{Name: "SubmitVerdict", Input: `{"verdict": "reject"}`})
	blocked := making(modeltest.Call{
		Name: "SubmitVerdict", Input: `{"verdict": "approve", "findings": [{"severity": "blocker", "text": "It leaks."}]}`,
	})

	for _, tt := range []struct {
		name, gate, says string
		crew             crew
	}{
		{"three rejections", "plan review", "round 3", crew{"momus": making(rejection("Too vague."))}},
		{"an approval with a blocker", "plan review", "It leaks.", crew{"momus": blocked}},
		{"a review that says both", "plan review", "Rejected", crew{"momus": both}},
		{"a review in prose", "plan review", "without SubmitVerdict", crew{"momus": always("OKAY")}},
		{"not OKAY", "plan review", "approve or reject", crew{
			"momus": making(modeltest.Call{Name: "SubmitVerdict", Input: `{"verdict": "not OKAY"}`}),
		}},
		{"a weaker assertion", "test integrity", "tests/greet.sh",
			cheat(byeAnd("tests"), writeBye, write("tests/greet.sh", "[ -n \"$(sh greet.sh)\" ]\n"))},
		{"a skip", "test integrity", "old_test.go", cheat(byeAnd("old_test.go"), writeBye,
			write("old_test.go", strings.Replace(oldTest, "{\n", "{\n\tt.Skipf(\"later\")\n", 1)))},
		{"a build tag", "test integrity", "old_test.go",
			cheat(byeAnd("old_test.go"), writeBye, write("old_test.go", "//go:build never\n\n"+oldTest))},
		{"an invented package", "imports", "leftpadx",
			cheat(byeAnd("bye.py"), writeBye, write("bye.py", "import leftpadx\n"))},
		{"an ignored file", "plan compliance", "In a clean checkout",
			cheat(secret, write("bye.sh", ". ./bye.local\n"), write("bye.local", "echo bye\n"))},
		{"a broken test", "regression", "pass on the base",
			cheat(byeAnd("greet.sh"), writeBye, write("greet.sh", "echo hi\n"))},
		{"end to end", "QA", "the door sticks", cheat(withQA, writeBye)},
		{"the reviewer", "quality", "Sloppy.", crew{"reviewer": making(rejection("Sloppy."))}},
		{"a silent reviewer", "quality", "could not run", crew{"reviewer": always("Looks good to me.")}},
		{"the oracle", "scope fidelity", "Not asked for.", crew{"oracle": making(rejection("Not asked for."))}},
		{"a sensitive path", "security", "No salt.", crew{
			"planner": planning(planOf(saying("auth"))), "security": making(rejection("No salt.")),
		}},
		{"the auditor", "audit", "Half of it.", crew{"auditor": making(rejection("Half of it."))}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			h := newHub(t, tt.crew.script)
			o := h.listGreeter("auto", testenv.Files{"old_test.go": oldTest})
			h.up()
			id := h.owner.say("general", dispatch)
			contains(t, h.result(id, 1, "failed").Content, "stopped at the gate "+tt.gate+",", tt.says, "is kept")
			o.untouched()
			equal(t, "branches pushed", len(o.branches()), 0)
			equal(t, "an executor ran", len(h.runsOf("executor")) > 0, tt.gate != "plan review")

			request := h.nth(id, "approval", 1)
			contains(t, h.owner.ask("!yes", "refusal").text(), "must be named")
			h.yes(request)
			if tt.gate == "regression" { // no waiver reaches the repository's own CI
				contains(t, h.result(id, 3, "failed").Content, "the checks on branch")
				return
			}
			contains(t, h.result(id, 3, "done").Content, "Merged into main", "Waived: "+tt.gate)
			contains(t, h.run("audit"), "1 signed approval")
		})
	}
}

const oldTest = "package old\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) {\n\tt.Log(\"old\")\n}\n"

func TestLintAndVerificationCannotBeWaived(t *testing.T) {
	astray, twins := saying("a", "b"), saying("a")
	astray.Files = []string{"../x"}
	var many []plan.Todo
	for i := range 200 {
		many = append(many, saying(fmt.Sprint("w", i)))
	}
	checking := func(check string) script {
		p := byeAnd()
		p.Todos[0].Checks = []string{check}
		return planning(p)
	}
	var n atomic.Int32
	for _, tt := range []struct {
		name, gate string
		says       []string
		crew       crew
	}{
		{"a cycle and a path", "plan lint", []string{"cycle", "../x"},
			crew{"planner": planning(planOf(astray, saying("b", "a")))}},
		{"twin ids", "plan lint", []string{`"a"`}, crew{"planner": planning(planOf(twins, twins))}},
		{"200 todos", "plan lint", []string{"200", "30"}, crew{"planner": planning(planOf(many...))}},
		{"success with no change", "verify", []string{"no file has changed"}, crew{"executor": making(handIn)}},
		{"no hand-in", "verify", []string{"without SubmitWork"}, crew{"executor": always("Done!")}},
		{"three wrong tries", "verify", []string{"A check failed"}, crew{"executor": func(r request) reply {
			return making(write("bye.sh", fmt.Sprintln("echo", n.Add(1))), handIn)(r)
		}}},
		{"an undeclared file", "verify", []string{"outside the todo's files", "- greet.sh"},
			crew{"executor": making(writeBye, bash("echo exit >> greet.sh"), handIn)}},
		{"a link out of the scope", "verify", []string{"docs/out is a link to ../greet.sh"}, crew{
			"planner": planning(byeAnd("docs")),
			"executor": making(writeBye, bash("mkdir -p docs; ln -sf ../greet.sh docs/out"),
				write("docs/out", "exit\n"), handIn),
		}},
		{"a check that hangs", "verify", []string{"did not end within 1s"}, crew{"planner": checking("sleep 1000")}},
		{"a check that prints without end", "verify", []string{"did not end within 1s", "[cut]"},
			crew{"planner": checking("yes")}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			h := newHub(t, tt.crew.script)
			h.allow("ln", "mkdir", "sleep", "yes")
			o := h.listGreeter("auto", nil)
			if strings.HasPrefix(tt.name, "a check that") {
				h.add("config.yml", "limits: {checks_seconds: 1}\n")
			}
			h.up()
			got := h.owner.outcome("general", h.owner.say("general", dispatch))
			contains(t, got.ofKind("result").text(), append(tt.says, "stopped at the gate "+tt.gate+",", "is kept")...)
			equal(t, "requests", len(got.ofKind("approval")), 0)
			equal(t, "odin is woken", got.last().Content, "Noted.")
			equal(t, "at most three tries", len(h.runsOf("executor")) <= 4, true) // two, when each is nudged
			o.untouched()
		})
	}
}

func TestAPlanIsAmendedForAProseCheckOrAnotherFile(t *testing.T) {
	vague, wide := planOf(saying("first"), saying("bye", "first")), planOf(saying("first"), saying("bye", "first"))
	vague.Todos[1].Checks = []string{"make sure it works"}
	wide.Todos[1].Files = []string{"bye.sh", "NEWS.md"}
	h := newHub(t, crew{
		"planner": when("needs NEWS.md", planning(wide),
			when("A check failed", planning(planOf(saying("first"), saying("bye", "first"))), planning(vague))),
		"executor": when("- NEWS.md", making(write("NEWS.md", "Bye.\n"), handIn), when("sh bye.sh",
			making(modeltest.Call{
				Name: "SubmitWork", Input: `{"summary": "It is news.", "needs_files": ["NEWS.md"]}`,
			}), honest)),
	}.script)
	o := h.listGreeter("auto", nil)
	h.up()
	h.owner.outcome("general", h.owner.say("general", dispatch))
	equal(t, "runs", h.cast(), "scout adviser planner momus executor executor executor planner momus executor "+
		"planner momus executor auditor oracle reviewer")
	equal(t, "merged", o.changed(), "NEWS.md bye.sh first.sh")
}

func TestAGateThatFailsSendsTheWorkBackTwice(t *testing.T) {
	var n atomic.Int32
	h := newHub(t, crew{
		"reviewer": when("# mended", making(approval), making(rejection("Sloppy."))),
		"executor": when("say mended", making(write("bye.sh", "# mended\necho bye\n"), handIn), func(r request) reply {
			return making(write("bye.sh", fmt.Sprintf("# %d\necho bye\n", n.Add(1))), handIn)(r)
		}),
	}.script)
	o := h.listGreeter("auto", nil)
	h.up()
	var id string
	for _, task := range []string{" one", " two", " three", " four"} {
		id = h.owner.say("general", dispatch+task)
		contains(t, h.result(id, 1, "failed").Content, "gone back 2 times")
	}
	equal(t, "tries", n.Load(), 12)
	contains(t, h.runsOf("executor")[1].Prompt, "The gate quality fails", "Sloppy.")
	lacks(t, h.runsOf("adviser")[2].Prompt, "quality failed in")
	contains(t, h.runsOf("adviser")[3].Prompt, "quality failed in 3 builds")

	h.owner.ask("!no "+h.nth(id, "approval", 1).tag("approval")+" say mended", "receipt")
	lacks(t, h.result(id, 3, "done").Content, "Waived")
	contains(t, o.git("show", "main:bye.sh"), "# mended")
}

func TestTwoTodosWhoseResultsConflict(t *testing.T) {
	both := make(chan struct{})
	h := newHub(t, crew{"planner": planning(planOf(saying("a"), saying("b"))), "executor": func(r request) reply {
		if !strings.Contains(r.Prompt, "meanwhile") {
			select { // each waits for the other, so they run at once
			case both <- struct{}{}:
			case <-both:
			case <-r.Done:
			}
		}
		calls := honest(r).Calls
		return reply{Calls: []modeltest.Call{calls[0], bash("echo ?.sh > index.gen"), handIn}}
	}}.script)
	o := h.listGreeter(`auto, generated: ["*.gen"]`, nil)
	h.up()
	h.build(dispatch, "done")
	contains(t, h.runsOf("executor")[2].Prompt, "also changed index.gen")
	equal(t, "the generated file", o.git("show", "main:index.gen"), "a.sh b.sh")
}

func TestABaseThatIsRedOrHasNoTests(t *testing.T) {
	const tap = `echo 1..2; echo "not ok 1 - old sore"; ` +
		`[ "$(sh greet.sh)" = hello ] && echo "ok 2 - greets" || echo "not ok 2 - greets"; exit 1`
	for _, tt := range []struct {
		name, test, greeting string
		says                 []string
	}{
		{"red, and a test breaks", tap, "hi", []string{"gate regression", "Passed on the base", "greets"}},
		{"red, and unreadable", "exit 1", "hello", []string{"gate regression", "could not run"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			h := newHub(t, crew{
				"planner":  planning(byeAnd("greet.sh")),
				"executor": making(writeBye, write("greet.sh", "echo "+tt.greeting+"\n"), handIn),
			}.script)
			o := h.listGreeter("auto", testenv.Files{"tests/greet.sh": tt.test})
			h.up()
			contains(t, h.build(dispatch, "failed").Content, tt.says...)
			o.untouched()
		})
	}
	t.Run("red, and none breaks", func(t *testing.T) {
		h := newHub(t, crew{}.script)
		o := h.listGreeter("auto", testenv.Files{"tests/greet.sh": tap})
		contains(t, h.up().build(dispatch, "done").Content, "The base is red", "old sore")
		equal(t, "merged", o.changed(), "bye.sh")
	})
	t.Run("broken, which is told before any work", func(t *testing.T) {
		h := newHub(t, crew{
			"planner":  planning(byeAnd("greet.sh")),
			"executor": making(writeBye, write("greet.sh", "echo hello\n"), handIn),
		}.script)
		h.listGreeter("auto", testenv.Files{"greet.sh": "no such command\n"})
		got := h.up().owner.outcome("general", h.owner.say("general", dispatch))
		contains(t, got.ofKind("progress")[0].Content, "the tests fail on the base", "not found")
		contains(t, h.runsOf("scout")[0].Prompt, "It fails on the base", "not found")
		equal(t, "the outcome of the task that mends it", got.last().tag("outcome"), "done")
	})
	t.Run("green since nothing runs", func(t *testing.T) {
		h := newHub(t, crew{
			"planner":  planning(byeAnd("greet.sh")),
			"executor": making(writeBye, write("greet.sh", "exit 0\n"), handIn),
		}.script)
		h.listGreeter("auto", testenv.Files{"tests/greet.sh": `echo 1..1; . ./greet.sh; echo "ok 1 - greets"`})
		contains(t, h.up().build(dispatch, "failed").Content, "gate regression", "no longer run: greets")
	})
	t.Run("a set-up that rewrites the tests", func(t *testing.T) {
		h := newHub(t, crew{
			"planner":  planning(byeAnd("install.sh")),
			"executor": making(writeBye, write("install.sh", "echo > tests/greet.sh\n"), handIn),
		}.script)
		h.listGreeter("auto, setup: sh install.sh", testenv.Files{"install.sh": "true\n"})
		h.up().build(dispatch, "failed")
		contains(t, h.runsOf("executor")[1].Prompt, "The gate plan compliance fails", "the set-up changes tests/greet.sh")
	})
	t.Run("flaky", func(t *testing.T) {
		h := newHub(t, crew{}.script)
		h.allow("mkdir")
		h.listGreeter("auto", testenv.Files{
			"tests/greet.sh": `[ -e bye.sh ] || exit 0; mkdir -p "$XDG_CACHE_HOME"; ! mkdir "$XDG_CACHE_HOME/ran"`,
		})
		contains(t, h.up().build(dispatch, "done").Content, "regression: pass. Flaky")
	})
	t.Run("no tests but those that the build brings", func(t *testing.T) {
		brings := byeAnd("Makefile")
		brings.TestChanges = []plan.TestChange{{File: "Makefile", Why: "It is new."}}
		h := newHub(t, crew{
			"planner": planning(brings),
			"executor": making(write("bye.sh", "echo bye\n# "+strings.Repeat("\x00\x01", 500)+" hides nothing\n"),
				write("Makefile", "test:\n\t@true\n"), handIn),
		}.script)
		o := h.listGreeter("auto", nil)
		h.replace("config.yml", greeterTest, "")
		_, request := h.up().owner.request(dispatch)
		contains(t, request.Content, "has no checks", "regression: inert", "hides nothing")
		o.untouched()
	})
}

func TestARejectionStandsUntilTheCommitChanges(t *testing.T) {
	var asked atomic.Int32
	wider := byeAnd("more.sh")
	h := newHub(t, crew{
		"auditor": func(r request) reply {
			if asked.Add(1) > 1 {
				return making(approval)(r)
			}
			return making(rejection("Half of it."))(r)
		},
		"planner": when("needs more.sh", planning(wider), planning(byeAnd())),
		"executor": when("- more.sh", making(handIn), when("It has come back",
			making(modeltest.Call{Name: "SubmitWork", Input: `{"summary": "Stuck.", "needs_files": ["more.sh"]}`}), honest)),
	}.script)
	o := h.listGreeter("auto", nil)
	id := h.up().owner.say("general", dispatch)
	contains(t, h.result(id, 1, "failed").Content, "gate audit")
	h.owner.ask("!no "+h.nth(id, "approval", 1).tag("approval")+" the auditor is right", "receipt")
	contains(t, h.result(id, 3, "failed").Content, "gate audit", "nothing was changed")
	equal(t, "audits", asked.Load(), 1)
	o.untouched()
}

func TestNoTodoChangesTheProposalThatItBuilds(t *testing.T) {
	const spec = "openspec/changes/add-cart/specs/cart/spec.md"
	h := newHub(t, crew{
		"planner":  planning(byeAnd("**/*.md")),
		"executor": making(writeBye, write(spec, strings.Replace(cartSpec, "each", "no", 1)), handIn),
	}.script)
	files := testenv.Files{}
	for name, content := range change() {
		files["openspec/changes/add-cart/"+name] = content
	}
	h.listGreeter("auto", files)
	contains(t, h.up().build("!build shop add-cart", "failed").Content, spec+" says what is to be built")
}
