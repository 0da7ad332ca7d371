package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func changelog(lines ...string) testenv.Files {
	return testenv.Files{"CHANGELOG.md": library["CHANGELOG.md"] + strings.Join(lines, "\n") + "\n"}
}

func TestAWaitingBuildIsRepairedAndAsksAgain(t *testing.T) {
	c := choreCrew()
	c["executor"] = when("still have conflict markers",
		making(bash(`sed -i '/^[<>]\{7\} /d; 3,$ {/^=======$/d}' CHANGELOG.md`), handIn),
		when("did not merge", making(bash(`sed -i '/^[<>]\{7\} /d' CHANGELOG.md`), handIn), c["executor"]))
	h := newHub(t, c.script)
	o := h.listLibrary("approve")
	id, first := h.up().owner.request("!dispatch shop Chore carts")

	o.push("main", changelog("- By the owner."))
	second := h.nth(id, "approval", 2) // with nobody's word
	contains(t, h.runsOf("executor")[1].Prompt, "- CHANGELOG.md")
	lead, whole, _ := strings.Cut(second.Content, "You are asked because")
	contains(t, lead, "What differs from the diff that you saw in request "+first.tag("approval"),
		"-<<<<<<< ", "->>>>>>> ")
	contains(t, lead, "no longer merged with the base", "Passed: test integrity, plan compliance, regression, audit")
	contains(t, whole, "+- Carts.")
	lacks(t, whole, "<<<<<<<")
	contains(t, h.runsOf("auditor")[1].Prompt, "What has changed since", "-<<<<<<< ")
	contains(t, h.owner.ask("!yes "+first.tag("approval"), "refusal").text(), "is void")

	// The yes holds across a clean merge, and the result names both commits.
	o.push("main", testenv.Files{"NEWS.md": "News.\n"})
	checked := o.git("rev-parse", o.branches()[0])
	h.yes(second)
	head := h.result(id, 1, "done").Content
	merged := o.git("rev-parse", "main")
	contains(t, head, "as "+merged[:12], "the checked commit "+checked[:12])
	equal(t, "the changelog", o.git("show", "main:CHANGELOG.md")+"\n",
		changelog("- By the owner.", "- Carts.")["CHANGELOG.md"])
	equal(t, "runs", h.cast(), "scout momus executor auditor executor executor auditor")

	for _, commit := range []string{merged, checked[:7]} {
		trailer := o.git("log", "-1", "--format=%(trailers:key=Ratatoskr-Session,valueonly)", commit)
		equal(t, "the trailer", strings.TrimSpace(trailer), first.tag("session"))
		contains(t, h.run("audit", commit), "Chore carts", "repair 1 of at most 5", "approved: "+second.tag("approval"))
		contains(t, h.owner.ask("!why "+commit, "notice").text(), "Chore carts")
	}
}

func TestARenameIsRepairedForANewCallerOnEitherForge(t *testing.T) {
	for _, forge := range []string{"git", "github"} {
		t.Run(forge, func(t *testing.T) {
			h := newHub(t, choreCrew().script)
			var o origin
			if forge == "git" {
				o = h.listLibrary("approve")
			} else {
				h.allow("sed", "grep")
				o = origin{t: t, clone: testenv.Repo(t, library)}
				shop := h.listOnGitHub(h.useGitHub(), "shop", o.clone)
				h.replace("config.yml", "forge: github", "forge: github, test: "+greeterTest)
				shop.SetDefaultChecks(passing)
				o.bare = shop.Dir
				testenv.Git(t, o.clone, "remote", "add", "origin", o.bare)
			}
			id, first := h.up().owner.request("!dispatch shop Chore rename")
			o.push("main", testenv.Files{"calls/new.sh": library["calls/old.sh"]})
			h.owner.outcome("general", h.owner.say("general", "!yes "+first.tag("approval")))

			second := h.nth(id, "approval", 2)
			contains(t, h.runsOf("executor")[1].Prompt, "calls/new.sh is broken")
			lead, _, _ := strings.Cut(second.Content, "It changes")
			contains(t, lead, "calls/new.sh")
			lacks(t, lead, "calls/old.sh")
			equal(t, "merged on the first yes", o.git("show", "main:lib.sh")+"\n", library["lib.sh"])
			h.yes(second)
			contains(t, h.result(id, 1, "done").Content, "as "+o.git("rev-parse", "main")[:12])
			equal(t, "the new caller", o.git("show", "main:calls/new.sh"), ". ./lib.sh; welcome")
			contains(t, o.git("log", "-1", "main"), "Ratatoskr-Session: "+first.tag("session"))
		})
	}
}

func TestARepairCanHaveItsPlanAmended(t *testing.T) {
	rename := plan.Todo{
		ID: "rename", Title: "rename", Instructions: "Do it.",
		Files: []string{"lib.sh", "calls/old.sh"}, Checks: []string{chores["rename"].check},
	}
	news := plan.Todo{
		ID: "news", Title: "news", Instructions: "Tell it.",
		Files: []string{"NEWS.md"}, Checks: []string{greeterTest, "test -f NEWS.md"},
	}
	excusing := planOf(rename, news)
	excusing.TestChanges = []plan.TestChange{{File: "calls/new_test.sh", Why: "It calls the old name."}}
	c := choreCrew()
	repair := c["executor"]
	c["planner"] = when("list their files in test_changes", planning(excusing), planning(planOf(rename, news)))
	c["executor"] = when("- NEWS.md", making(write("NEWS.md", "Renamed.\n"), handIn),
		when("did not merge", func(r request) reply {
			return making(repair(r).Calls[0], modeltest.Call{
				Name: "SubmitWork", Input: `{"summary": "It is news.", "needs_files": ["NEWS.md"]}`,
			})(r)
		}, repair))
	h := newHub(t, c.script)
	o := h.listLibrary("approve")
	id, _ := h.up().owner.request("!dispatch shop Chore rename")
	o.push("main", testenv.Files{
		"lib.sh":            library["lib.sh"] + "# By the owner.\n",
		"calls/new_test.sh": library["calls/old.sh"],
	})
	h.yes(h.nth(id, "approval", 2))
	h.result(id, 1, "done")
	equal(t, "the new test", o.git("show", "main:calls/new_test.sh"), ". ./lib.sh; welcome")
	contains(t, o.git("show", "main:lib.sh", "main:NEWS.md"), "welcome()", "# By the owner.", "Renamed.")
}

func TestABuildThatWaitsToPushIsRepairedToo(t *testing.T) {
	const workflow = ".github/workflows/ci.yml"
	h := newHub(t, crew{
		"scout":    briefing("trivial", new(byeAnd(workflow))),
		"executor": making(writeBye, write(workflow, "on: push\n"), handIn),
	}.script)
	o := h.listGreeter("auto", nil)
	id, _ := h.up().owner.request(dispatch)
	o.push("main", testenv.Files{"bye.sh": "echo ciao\n"})
	second := h.nth(id, "approval", 2)
	contains(t, second.Content, "will be pushed")
	equal(t, "branches", len(o.branches()), 0)
	h.yes(second)
	h.result(id, 1, "done")
}

func TestRepairsEndAfterFive(t *testing.T) {
	var o origin
	var pushes atomic.Int32
	c := choreCrew()
	c["auditor"] = func(r request) reply { // the owner is always a step ahead
		if n := pushes.Add(1); n <= 6 {
			o.push("main", changelog(fmt.Sprint("- Number ", n)))
		}
		return making(approval)(r)
	}
	h := newHub(t, c.script)
	o = h.listLibrary("auto")
	result := h.up().build("!dispatch shop Chore carts", "failed")
	contains(t, result.Content, "repaired 5 times", "CHANGELOG.md", "!resume")
	equal(t, "runs of the executor", len(h.runsOf("executor")), 6)
	h.build("!resume "+result.tag("session"), "done")
	contains(t, o.git("show", "main:CHANGELOG.md"), "- Number 6\n- Carts.")
}

func TestWorkLeavesACommitThatTheBaseHasDropped(t *testing.T) {
	h := newHub(t, choreCrew().script)
	o := h.listLibrary("approve")
	o.push("main", testenv.Files{"mistake.txt": "Pushed by mistake.\n"})
	id, first := h.up().owner.request("!dispatch shop Chore one")
	o.git("update-ref", "refs/heads/main", "main^")
	h.yes(first)
	second := h.nth(id, "approval", 2)
	contains(t, second.Content, "with nothing altered")
	h.yes(second)
	h.result(id, 1, "done")
	lacks(t, o.git("ls-tree", "--name-only", "main"), "mistake.txt")
	equal(t, "runs", h.cast(), "scout momus executor tester auditor auditor")
}

func TestTwoChangesToOneSpecAreBothArchived(t *testing.T) {
	files := testenv.Files{}
	for _, name := range []string{"one", "two"} {
		for file, content := range change() {
			files["openspec/changes/"+name+"/"+file] = strings.ReplaceAll(content,
				"Requirement: Cart", "Requirement: Cart "+name)
		}
	}
	h := newHub(t, crew{
		"planner": when("changes/one/", planning(planOf(saying("one"))), planning(planOf(saying("two")))),
	}.script)
	o := h.listGreeter("approve", files)
	h.up()
	one, _ := h.owner.request("!build shop one")
	two, _ := h.owner.request("!build shop two")
	h.approveUntilItEnds(one)
	h.approveUntilItEnds(two)
	h.result(two, 1, "done")
	spec := o.git("show", "main:openspec/specs/cart/spec.md")
	contains(t, spec, "Requirement: Cart one", "Requirement: Cart two")
	lacks(t, spec, "<<<<<<<")
}

func TestAProposalIsWrittenAgainOnABaseThatHasMoved(t *testing.T) {
	busy := newGate()
	both := testenv.Files{"tasks.md": "- [ ] 1.1 Add the cart\n- [ ] 1.2 Price it\n"}
	h := newHub(t, proposing(when("has reached the base", writing(nil),
		when("conflict markers", writing(both), busy.holding(inSession, writing(change())))), answers()))
	o := h.listShop("true", withOpenSpec)
	id := h.up().owner.say("general", propose)
	busy.awaitCall(h)
	o.push("main", testenv.Files{"openspec/changes/add-cart/tasks.md": "- [ ] 1.1 Price it\n"})
	busy.open()
	h.result(id, 1, "done")
	equal(t, "the tasks", o.git("show", "main:openspec/changes/add-cart/tasks.md")+"\n", both["tasks.md"])
	equal(t, "branches", len(o.branches()), 0)
}

func TestARoleChangeIsMadeAgainOnABaseThatHasMoved(t *testing.T) {
	h := newHub(t, answers()).up()
	const file = "handbook/docs/agents/reviewer.md"
	id, first := h.owner.request("!role update reviewer\nmodel: haiku")
	edited := regexp.MustCompile(`model: \w+`).ReplaceAllString(h.read(file), "model: opus # by hand") +
		"\nA line by hand.\n"
	h.write(file, edited)
	h.handbookGit("commit", "-qam", "By hand")
	second := h.nth(id, "approval", 2)
	contains(t, second.Content, "What differs from the diff that you saw in request "+first.tag("approval"))
	h.yes(second)
	h.result(id, 1, "done")
	contains(t, h.read(file), "model: haiku", "A line by hand.")
}
