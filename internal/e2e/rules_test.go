package e2e

import (
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestACheckThatIsNotRequiredAsksAndCostsNoRework(t *testing.T) {
	h := newHub(t, crew{}.script)
	shop := h.watchShop("merge: auto")
	shop.SetDefaultChecks(passing, githubtest.Check{Name: "spelling", Result: "failure"})
	id, request := h.up().owner.request(dispatch)
	contains(t, request.Content, "not required has not passed: spelling")
	h.yes(request)
	h.result(id, 1, "done")
	equal(t, "runs of the executor", len(h.runsOf("executor")), 1)
}

func TestAJobThatNeverStartedIsToldAndRunsNoModel(t *testing.T) {
	h := newHub(t, crew{}.script)
	shop := h.watchShop("merge: auto")
	shop.SetDefaultChecks(githubtest.Check{Name: "test", Result: "failure", Unpaid: true})
	id := h.up().owner.say("general", dispatch)
	h.owner.hear("general", "account payments have failed")
	shop.SetCheck(shop.Pulls()[0].Head, passing)
	h.result(id, 1, "done")
	equal(t, "runs of the executor", len(h.runsOf("executor")), 1)
}

func TestAYesCarriesOverToACleanUpdateOfTheBranch(t *testing.T) {
	for _, by := range []string{"the hub", "a person"} {
		t.Run(by, func(t *testing.T) {
			h := newHub(t, crew{}.script)
			shop := h.watchShop("merge: approve")
			shop.SetRules(githubtest.Rules{UpToDate: true, Checks: []string{"test"}})
			id, request := h.up().owner.request(dispatch)
			shop.SetDefaultChecks(githubtest.Check{Name: "test"})
			shop.moveBase(testenv.Files{"NEWS.md": "News.\n"})
			theirs, old := "", shop.Pulls()[0].Head
			if by == "a person" {
				theirs = shop.UpdateBranch(1)
			}
			h.yes(request)
			eventually(t, "the hub's update", func() bool { head := shop.Pulls()[0].Head; return head != old && head != theirs })
			eventually(t, "the wait for checks", func() bool {
				return strings.Contains(h.run("status"), "waits for the checks")
			})
			equal(t, "merged before its checks", shop.Pulls()[0].Merged, false)
			shop.SetCheck(shop.Pulls()[0].Head, passing)
			h.result(id, 1, "done")
			equal(t, "requests", len(h.owner.sync("general").ofKind("approval")), 1)
			contains(t, h.owner.ask("!why "+request.tag("session"), "notice").text(),
				"request "+request.tag("approval")+" holds for")
			contains(t, h.run("audit"), "1 signed approval",
				"Carried over: request "+request.tag("approval")+" holds for "+shop.Pulls()[0].Head[:12])
		})
	}
}

func TestAYesDoesNotCarryOverToARepair(t *testing.T) {
	h := newHub(t, crew{
		"executor": when("did not merge", making(write("bye.sh", "# Both.\necho bye\n"), handIn), honest),
	}.script)
	shop := h.watchShop("merge: approve")
	shop.SetRules(githubtest.Rules{UpToDate: true, Reviews: 1})
	id, request := h.up().owner.request(dispatch)
	h.yes(request)
	h.owner.hear("general", "approving review is required")
	shop.moveBase(testenv.Files{"bye.sh": "# Theirs.\n"})
	contains(t, h.nth(id, "approval", 2).Content, "+# Both.")
	equal(t, "merged", shop.Pulls()[0].Merged, false)
}

func TestAMergeWaitsForItsReviewAndThenInTheQueue(t *testing.T) {
	h := newHub(t, crew{}.script)
	shop := h.watchShop("merge: approve")
	shop.SetRules(githubtest.Rules{Reviews: 1, Queue: true})
	contains(t, h.run("doctor"), "needs an approving review", "has a merge queue")
	id, request := h.up().owner.request(dispatch)
	h.yes(request)
	h.owner.hear("general", "approving review is required")
	shop.AddReview(1, "bob", "APPROVED", "")
	h.owner.hear("general", "its turn in the merge queue")
	contains(t, request.Content, "Commit "+shop.Queued(1)+", of")
	shop.Merge(1)
	h.result(id, 1, "done")
}

func TestAYesToGreenChecksDoesNotCarryOverToSkippedOnes(t *testing.T) {
	h := newHub(t, crew{}.script)
	shop := h.watchShop("merge: approve")
	shop.SetRules(githubtest.Rules{UpToDate: true})
	id, request := h.up().owner.request(dispatch)
	shop.SetDefaultChecks(githubtest.Check{Name: "test", Result: "skipped"})
	shop.moveBase(testenv.Files{"NEWS.md": "News.\n"})
	h.yes(request)
	contains(t, h.nth(id, "approval", 2).Content, "no checks for this change")
	equal(t, "merged", shop.Pulls()[0].Merged, false)
}
