package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const forgeToken = "ghp_scriptedForgeToken0123456789"

var passing = githubtest.Check{Name: "test", Result: "success"}

// useGitHub points the hub at a fake GitHub. What is added to config.yml next
// stands under repos.
func (h *hub) useGitHub() *githubtest.Server {
	testenv.Long(h.t)
	server := githubtest.New(h.t)
	h.env = append(h.env, "FORGE_TOKEN="+forgeToken)
	h.add("config.yml", fmt.Sprintf("sandbox: %s\ngithub: {owner: %s, api_url: %q, token_env: FORGE_TOKEN}\nrepos:\n",
		sandboxSetting(h.t), githubtest.Owner, server.URL))
	return server
}

// listOnGitHub lists a copy of the repository at source, whose one required check is test.
func (h *hub) listOnGitHub(server *githubtest.Server, name, source string) *githubtest.Repo {
	repo := server.AddRepo(name, source)
	h.add("config.yml", fmt.Sprintf("  %s: {url: %s, forge: github, required_checks: [test]}\n", name, repo.Dir))
	return repo
}

// awaitPull returns the nth pull request, once it is there.
func awaitPull(t testing.TB, repo *githubtest.Repo, n int) githubtest.Pull {
	t.Helper()
	eventually(t, "a pull request", func() bool { return len(repo.Pulls()) >= n })
	return repo.Pulls()[n-1]
}

func TestFromAQuestionToAMergeAndFromANewRoleToItsClosing(t *testing.T) {
	for _, forge := range []string{"git", "github"} {
		t.Run(forge, func(t *testing.T) {
			h := newHub(t, proposing(writing(change()), answers(
				"You are woken", "It is written down.",
				"You have consulted", propose+"\n\nThe architect agrees.",
				"One cart or many", "One cart a visitor.",
				"need a cart", "!consult architect One cart or many?",
				"need minutes", "!role\n"+scribeSpec,
				"enough minutes", "!close role scribe",
			)))
			shop, book := "", h.dir+"/handbook"
			if forge == "git" {
				shop = h.listShop("true", withOpenSpec).bare
			} else {
				server := h.useGitHub()
				repos := []*githubtest.Repo{
					h.listOnGitHub(server, "shop", testenv.Repo(t, withOpenSpec)),
					h.listOnGitHub(server, "fleet", book),
				}
				for _, repo := range repos {
					repo.SetDefaultChecks(passing)
				}
				shop, book = repos[0].Dir, repos[1].Dir
				h.add("config.yml", "handbook: fleet\n")
			}
			h.up()

			got := h.owner.ask("We need a cart",
				"receipt, architect answer, odin answer, receipt, progress, odin result, odin answer")
			equal(t, "the woken turn", got.last().Content, "It is written down.")
			equal(t, "the merged spec", testenv.Git(t, shop, "show", "main:openspec/changes/add-cart/specs/cart/spec.md"),
				strings.TrimSpace(cartSpec))
			writer := h.model.Requests()[slices.IndexFunc(h.model.Requests(), inSession)]
			contains(t, writer.Prompt, "We need a cart", "architect:\n> One cart a visitor.")

			h.owner.ask("I need minutes", "receipt, progress, odin result")
			h.owner.ask("@scribe hello", "scribe answer")

			id, request := h.owner.request("That is enough minutes")
			h.kill()
			h.up()
			h.owner.ask("@scribe still there?", "scribe answer")
			h.owner.ask("!yes "+request.tag("approval"), "receipt")
			h.owner.expect(id, "receipt, approval, progress, odin result")
			h.owner.ask("@scribe still there?", "odin answer")
			contains(t, testenv.Git(t, book, "show", "main:docs/agents/scribe.md"), "status: inactief")
			for _, dir := range []string{shop, book} {
				equal(t, "branches", testenv.Git(t, dir, "branch", "--format=%(refname:short)"), "main")
			}
			contains(t, h.run("audit"), "1 signed approval")
		})
	}
}

func TestOnGitHubOnlyAConfirmedGreenMergeCleansUp(t *testing.T) {
	h := newHub(t, proposing(writing(change()), answers()))
	server := h.useGitHub()
	shop := h.listOnGitHub(server, "shop", testenv.Repo(t, withOpenSpec))
	server.LoseReply(githubtest.CreatePull)
	h.up()

	id := h.owner.say("general", propose+" with "+forgeToken+" [skip ci]")
	pull := awaitPull(t, shop, 1)
	contains(t, pull.Body, "with [redacted]")
	lacks(t, testenv.Git(t, shop.Dir, "log", "-1", pull.Branch), "[skip ci]")
	eventually(t, "the wait for checks", func() bool { return strings.Contains(h.run("status"), "waits for the checks") })
	equal(t, "merged with no check", shop.Pulls()[0].Merged, false)

	tried := make(chan struct{}, 100)
	undo := server.Override(githubtest.MergePull, func(w http.ResponseWriter, r *http.Request) {
		githubtest.Refuse(http.StatusBadGateway, "Bad Gateway")(w, r)
		tried <- struct{}{}
	})
	shop.SetCheck(pull.Head, passing)
	eventually(t, "two tries to merge", func() bool { return len(tried) > 1 })
	equal(t, "the branch", testenv.Git(t, shop.Dir, "rev-parse", pull.Branch), pull.Head)

	undo()
	server.LoseReply(githubtest.MergePull)
	equal(t, "outcome", h.owner.outcome("general", id).ofKind("result").last().tag("outcome"), "done")
	equal(t, "pull requests", len(shop.Pulls()), 1)
	equal(t, "branches", testenv.Git(t, shop.Dir, "branch", "--format=%(refname:short)"), "main")
}

func TestOnGitHubRedChecksAndAMovedHeadKeepThePullRequestOpen(t *testing.T) {
	h := newHub(t, proposing(writing(change()), answers()))
	server := h.useGitHub()
	shop := h.listOnGitHub(server, "shop", testenv.Repo(t, testenv.Files{"README.md": "A shop.\n"}))
	shop.SetDefaultChecks(githubtest.Check{Name: "test", Result: "failure", Output: "the cart leaks"})
	server.Once(githubtest.CheckRuns, githubtest.Refuse(http.StatusTooManyRequests, "Slow down", "Retry-After", "1"))
	h.up()

	result := h.owner.outcome("general", h.owner.say("general", propose)).last()
	contains(t, result.Content, "failed", "the cart leaks", "is kept")

	shop.SetCheck(shop.Pulls()[0].Head, passing)
	id, request := h.owner.request("!resume " + result.tag("session"))
	shop.MoveHead(1)
	h.owner.outcome("general", h.owner.say("general", "!yes "+request.tag("approval")))
	contains(t, h.owner.outcome("general", id).last().Content, "approval is void")
	equal(t, "pull requests", len(shop.Pulls()), 1)
	equal(t, "state", shop.Pulls()[0].State, "open")
}
