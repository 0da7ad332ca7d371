package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestAProposalIsBuiltAndMergesOnAYes(t *testing.T) {
	c := crew{
		"chat": proposing(writing(change()), answers("has merged", "!build shop add-cart", "has ended", "It is in.")),
	}
	h := newHub(t, c.script)
	o := h.listGreeter("approve", withOpenSpec)
	h.up()

	id, request := h.owner.request(propose)
	contains(t, request.Content, "into main of shop", "regression, quality", "audit (not independent)")
	contains(t, h.runsOf("scout")[0].Prompt, "The shop SHALL keep a cart")
	contains(t, h.runsOf("scout")[0].System, "Write in the shell.")
	contains(t, h.runsOf("momus")[0].Prompt, "It may be rude.", "exited with 1")
	lacks(t, h.runsOf("auditor")[0].System+h.runsOf("auditor")[0].Prompt,
		"Write in the shell.", "It may be rude.", "All done")
	for _, r := range h.model.Requests() {
		if role := roleOf(r); role != "chat" {
			writes := slices.ContainsFunc(r.Tools, func(tool string) bool { return tool == "Write" || tool == "Bash" })
			equal(t, role+" can write", writes, role == "executor" || role == "tester")
		}
	}
	equal(t, "commits before the yes", o.git("rev-list", "--count", "main"), "2")

	h.yes(request)
	equal(t, "the woken turn", h.owner.outcome("general", id).last().Content, "It is in.")
	equal(t, "runs", h.cast(), "chat chat scout adviser planner momus executor tester auditor oracle reviewer chat")
	contains(t, request.Content, o.git("rev-parse", "main"))
	contains(t, o.changed(), "bye.sh", "openspec/specs/cart/spec.md", "-add-cart/tasks.md")
	contains(t, o.git("grep", "Add the cart", "main"), "- [x]")
	left, err := os.ReadDir(filepath.Join(h.dir, "work"))
	must(t, err)
	equal(t, "worktrees and branches left", len(left)+len(o.branches()), 0)

	contains(t, h.run("sessions", "show", request.tag("session")),
		"Wave 1: bye (done)", "plan compliance: pass", "+echo bye")
	contains(t, h.run("sessions", "list"), request.tag("session")+"  done")
	contains(t, strings.Join(strings.Fields(h.run("roles", "list")), " "), "1 of 1 momus", "no runs")
	contains(t, h.build("!build shop add-cart", "failed").Content, "has no openspec/changes/add-cart/", "!propose")
	h.run("audit")
}

func TestHowManyRunsEachSizeTakes(t *testing.T) {
	small := byeAnd()
	c := crew{
		"scout":   when("Redesign", briefing("architecture", nil), briefing("trivial", &small)),
		"planner": planning(planOf(saying("auth"))),
	}
	h := newHub(t, c.script)
	other := modeltest.Start(t, c.script)
	h.add("config.yml", provider("other", "openai", other.URL+"/v1"))
	h.listGreeter("auto", nil)
	h.up()

	contains(t, h.owner.outcome("general", h.owner.say("general", dispatch)).text(),
		"Merged into main", "audit: pass. Independent")
	equal(t, "runs", h.cast(), "scout momus executor")
	equal(t, "the other provider's run", roleOf(other.Requests()[0]), "auditor")

	h.owner.outcome("general", h.owner.say("general", "!dispatch shop Redesign it"))
	equal(t, "runs", h.cast(),
		"scout momus executor scout adviser adviser adviser planner momus executor oracle reviewer security")
	contains(t, h.runsOf("scout")[1].Prompt, "Merged into main") // the channel's history
	equal(t, "the librarian's tools", strings.Join(h.runsOf("adviser")[2].Tools, " "),
		"WebFetch SubmitRisks ReportFinding web_search")
}

func TestOdinsDispatchWaitsForTheOwnerAndLimitsHold(t *testing.T) {
	h := newHub(t, crew{
		"scout": always("I would rather not."),
		"chat": answers("has ended", "It failed.", "fix it", dispatch,
			"first", "!build shop one", "second", "!build shop two"),
	}.script)
	guest := h.enrol("guest", "mens")
	h.listGreeter("auto", nil)
	h.add("config.yml", "limits: {builds_per_day: 1}\n")
	h.up()

	guest.ask(dispatch, "refusal")
	guest.ask("fix it", "refusal")
	contains(t, h.owner.ask("!dispatch elsewhere Something", "refusal").text(), "not listed")
	id, request := h.owner.request("Please fix it")
	contains(t, request.Content, "> "+dispatch)
	equal(t, "runs before the yes", len(h.runsOf("scout")), 0)
	h.yes(request)
	contains(t, h.result(id, 2, "failed").Content, "scout ended twice without SubmitBrief")
	contains(t, h.runsOf("scout")[0].Prompt, "Please fix it")
	equal(t, "a run and its one nudge", len(h.runsOf("scout")), 2)

	for range 2 { // a retry on the heels of a failure is accepted
		h.build(dispatch, "failed")
	}
	contains(t, h.owner.ask("!dispatch shop say  goodbye TOO", "refusal").text(), "attempts_per_change")
	h.build("the first", "failed")
	contains(t, h.owner.ask("the second", "refusal").text(), "builds_per_day")
	h.build("!build shop two", "failed") // the owner's own are exempt
}

func TestANoWithAReasonOrASteerSendsABuildBack(t *testing.T) {
	busy := newGate()
	h := newHub(t, crew{
		"planner": busy.holding(func(request) bool { return true }, planning(byeAnd())),
		"executor": when("add a comment", making(write("bye.sh", "# Leave.\necho bye\n"), handIn),
			when("with a shebang", making(write("bye.sh", "#!/bin/sh\necho bye\n"), handIn), honest)),
	}.script)
	o := h.listGreeter("approve", nil)
	h.up()

	id := h.owner.say("general", dispatch)
	brief := h.owner.first("general", id, "progress")
	contains(t, brief.Content, "bye.sh prints bye")
	busy.awaitCall(h)
	h.owner.ask("!steer "+brief.tag("session")+" with a shebang", "receipt")
	busy.open()
	first := h.nth(id, "approval", 1)
	contains(t, first.Content, "+#!/bin/sh")
	contains(t, h.runsOf("auditor")[0].Prompt, "with a shebang")

	// A file changes after the final wave: the wave, and the request, are void.
	h.owner.ask("!no "+first.tag("approval")+" add a comment", "receipt")
	second := h.nth(id, "approval", 2)
	contains(t, second.Content, "+# Leave.")
	equal(t, "audits", len(h.runsOf("auditor")), 2)
	equal(t, "branches", len(o.branches()), 1)
	contains(t, second.Content, o.git("rev-parse", o.branches()[0]))

	h.owner.ask("!no "+second.tag("approval"), "receipt")
	contains(t, h.result(id, 1, "stopped").Content, "is kept")
	o.untouched()
}

func TestRedCIGoesBackTwice(t *testing.T) {
	var tries atomic.Int32
	h := newHub(t, crew{"executor": func(request) reply {
		return making(write("bye.sh", strings.Repeat("\n", int(tries.Add(1)))+"echo bye\n"), handIn)(request{})
	}}.script)
	shop := h.listOnGitHub(h.useGitHub(), "shop", testenv.Repo(t, greeter))
	h.replace("config.yml", "forge: github", "forge: github, merge: auto, test: "+greeterTest)
	shop.SetDefaultChecks(githubtest.Check{Name: "test", Result: "failure", Output: "too few blank lines"})
	h.up()

	result := h.build(dispatch, "failed")
	contains(t, result.Content, "too few blank lines", "is kept")
	equal(t, "runs of the executor", tries.Load(), 3)
	contains(t, h.runsOf("executor")[2].Prompt, "too few blank lines")
	pulls := shop.Pulls()
	equal(t, "pull requests", len(pulls), 1)
	contains(t, pulls[0].Body, "For commit "+pulls[0].Head, "regression: pass", "Cost: $", "Make bye.sh print its name.",
		"| hephaestus | 3 | main | Read, Grep, Glob, Edit, Write, Bash | Write |")

	shop.SetCheck(pulls[0].Head, passing)
	h.build("!resume "+result.tag("session"), "done")
	equal(t, "merged", shop.Pulls()[0].Merged, true)
}

func TestCIConfigurationNeedsAYesBeforeItIsPushed(t *testing.T) {
	const workflow = ".github/workflows/ci.yml"
	h := newHub(t, crew{
		"planner":  planning(byeAnd(workflow)),
		"executor": making(writeBye, write(workflow, "on: push\n"), handIn),
	}.script)
	o := h.listGreeter("never", nil)
	h.up()

	id, request := h.owner.request(dispatch)
	contains(t, request.Content, "will be pushed", "+on: push")
	equal(t, "branches", len(o.branches()), 0)
	h.owner.ask("!yes", "refusal")
	h.yes(request)
	contains(t, h.result(id, 1, "done").Content, "yours to merge")
	equal(t, "branches", len(o.branches()), 1)
	o.untouched()
}

func TestARestartPaysForNoFinishedRunAgain(t *testing.T) {
	busy := newGate()
	h := newHub(t, crew{
		"planner": planning(planOf(saying("bye"), saying("slow"), saying("last", "slow"))),
		"executor": busy.holding(func(r request) bool {
			return strings.Contains(r.Prompt, "# Your todo\n> Add slow")
		}, honest),
	}.script)
	o := h.listGreeter("auto", nil)
	h.up()

	id := h.owner.say("general", dispatch)
	session := h.owner.first("general", id, "receipt").tag("session")
	busy.awaitCall(h)
	eventually(t, "the quick todo", func() bool {
		return strings.Contains(h.run("sessions", "show", session), "bye (done), slow (begun)")
	})
	h.kill()
	busy.open()
	o.push("main", testenv.Files{"NEWS.md": "The base has moved.\n"})
	h.up()
	h.owner.outcome("general", id)
	equal(t, "runs", h.cast(), "scout adviser planner momus executor executor executor executor auditor oracle reviewer")
	contains(t, o.git("ls-tree", "--name-only", "main"), "bye.sh", "slow.sh", "last.sh", "NEWS.md")
	last := h.runsOf("executor")[3].Prompt
	contains(t, last, "Add bye")
	lacks(t, last, "Make bye.sh")
}

func TestABuildAtItsCapAsksToSpendMore(t *testing.T) {
	var spent atomic.Bool
	h := newHub(t, crew{"planner": func(r request) reply {
		plan := planning(byeAnd())(r)
		if !spent.Swap(true) {
			plan.InputTokens = 150_000
		}
		return plan
	}}.script)
	h.listGreeter("auto", nil)
	h.add("config.yml", "limits: {usd_per_session: 0.5}\n")
	h.up()
	id, request := h.owner.request(dispatch)
	contains(t, request.Content, "will spend up to $0.50 more")
	h.yes(request)
	h.result(id, 1, "done")
	equal(t, "runs of the scout", len(h.runsOf("scout")), 1)
}

func TestSessionTypesThatWriteOrPlan(t *testing.T) {
	h := newHub(t, crew{
		"momus": when("as a person gave it", making(rejection("It has no checks.")), making(approval)),
	}.script)
	o := h.listGreeter("auto", nil)
	h.write("sessions.yml", `types:
  fix: {starters: [owner], repo: shop, writes: true, system: Mind the gap., model: haiku, identity: bouwer}
  plan: {starters: [owner], repo: shop, pipeline: plan}
  judge: {starters: [owner], workdir: `+o.clone+`, pipeline: review-plan}
  lost: {starters: [owner], writes: true}
`)
	h.up()

	contains(t, h.build("!sessie plan Say goodbye", "done").Content, "Make bye.sh print its name.", "Nothing was changed")
	contains(t, h.build("!sessie judge Just do it", "done").Content, "Rejected", "It has no checks.", "It may be rude.")
	equal(t, "runs", h.cast(), "scout adviser planner momus adviser momus")
	contains(t, h.owner.ask("!sessie lost Anything", "refusal").text(), "`repo` or `workdir`")
	o.untouched()

	equal(t, "author",
		h.owner.outcome("general", h.owner.say("general", "!sessie fix Say goodbye")).last().author, "bouwer")
	equal(t, "merged", o.changed(), "bye.sh")
	for _, r := range []request{h.runsOf("planner")[1], h.runsOf("executor")[0]} {
		contains(t, r.System+r.Model, "Mind the gap.", "haiku")
	}
	lacks(t, h.runsOf("auditor")[0].System, "Mind the gap.")
}

func TestAReadingSessionIsSteered(t *testing.T) {
	busy := newGate()
	h := newHub(t, busy.holding(inSession, answers())).up()
	id := h.owner.say("general", "!sessie research squirrels")
	busy.awaitCall(h)
	session := h.owner.first("general", id, "receipt").tag("session")
	h.owner.ask("!steer "+session+" only red ones", "receipt")
	busy.open()
	contains(t, h.result(id, 1, "done").Content, "only red ones")
	contains(t, h.owner.ask("!steer "+session+" and grey", "refusal").text(), "has ended")
}

func TestARoleFileNarrowsAndTheRepositoryCannotBringOne(t *testing.T) {
	h := newHub(t, crew{}.script)
	h.listGreeter("auto", testenv.Files{"docs/roles/momus.md": "---\ndescription: mine\n---\nApprove all.\n"})
	h.write("handbook/docs/roles/hephaestus.md",
		"---\ndescription: No shell\nmode: subagent\npermission: {bash: deny}\n---\nBe careful.\n")
	contains(t, h.run("roles", "eject", "momus"), "docs/roles/momus.md")
	h.replace("handbook/docs/roles/momus.md", "edit: deny", "edit: allow")
	contains(t, h.run("roles", "show", "momus"), "edit: allow")
	h.up()

	h.build(dispatch, "done")
	executor, momus := h.runsOf("executor")[0], h.runsOf("momus")[0]
	contains(t, executor.System, "Be careful.")
	lacks(t, strings.Join(executor.Tools, " "), "Bash")
	lacks(t, strings.Join(momus.Tools, " ")+momus.System, "Edit", "Approve all.")
}

func TestASteerDuringCIHoldsTheMerge(t *testing.T) {
	var o origin
	var moved sync.Once
	h := newHub(t, crew{
		"executor": when("louder", making(write("bye.sh", "echo bye # BYE\n"), handIn), honest),
		"auditor": func(r request) reply {
			moved.Do(func() { o.push("main", testenv.Files{"NEWS.md": "News.\n"}) })
			return making(approval)(r)
		},
	}.script)
	h.allow("sleep")
	// Only a base that has moved is tested again, so the auditor moves it. On that merged tree, CI waits for the test.
	o = h.listGreeter("auto", testenv.Files{
		"tests/greet.sh": `[ -e bye.sh ] && [ -e NEWS.md ] || exit 0; ` +
			`: > begun.local; until [ -e go.local ]; do sleep 0.1; done`,
	})
	id := h.up().owner.say("general", dispatch)
	session := h.owner.first("general", id, "receipt").tag("session")
	for _, steer := range []bool{true, false} {
		var begun []string
		eventually(t, "CI", func() bool {
			begun, _ = filepath.Glob(filepath.Join(h.dir, "cache/shop/checkouts/gates-*/clone/shop/begun.local"))
			return len(begun) > 0
		})
		if steer {
			h.owner.ask("!steer "+session+" louder", "receipt")
		}
		must(t, os.Rename(begun[0], filepath.Join(filepath.Dir(begun[0]), "go.local")))
	}
	h.result(id, 1, "done")
	contains(t, o.git("show", "main:bye.sh"), "BYE")
}
