package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const cartSpec = "## ADDED Requirements\n\n### Requirement: Cart\nThe shop SHALL keep a cart for each visitor.\n\n" +
	"#### Scenario: Adding\n- **WHEN** a visitor adds an item\n- **THEN** the cart holds it\n"

func change() testenv.Files {
	return testenv.Files{
		"proposal.md":        "## Why\nVisitors buy several things.\n",
		"tasks.md":           "- [ ] 1.1 Add the cart\n",
		"specs/cart/spec.md": cartSpec,
	}
}

var changeFolder = regexp.MustCompile(`in (openspec/changes/[\w-]+/)`)

// writing is an agent that writes files in the folder of its change.
func writing(files testenv.Files) script {
	return func(r request) reply {
		if len(r.Results) > 0 {
			return reply{Text: "Written."}
		}
		_, task, _ := strings.Cut(r.Prompt, "\n# Your task\n")
		var calls []modeltest.Call
		for name, content := range files {
			input, _ := json.Marshal(map[string]string{
				"file_path": changeFolder.FindStringSubmatch(task)[1] + name, "content": content,
			})
			calls = append(calls, modeltest.Call{Name: "Write", Input: string(input)})
		}
		return reply{Calls: calls}
	}
}

// proposing has writer run the sessions, and chat the turns.
func proposing(writer, chat script) script {
	return func(r request) reply {
		if inSession(r) {
			return writer(r)
		}
		return chat(r)
	}
}

// origin is a bare repository that is listed as shop, and someone's clone of it.
type origin struct {
	t           testing.TB
	bare, clone string
}

// listShop lists a repository whose CI is the shell command test.
func (h *hub) listShop(test string, files testenv.Files) origin {
	o := origin{h.t, filepath.Join(h.t.TempDir(), "shop.git"), testenv.Repo(h.t, files)}
	testenv.Git(h.t, o.clone, "clone", "-q", "--bare", ".", o.bare)
	testenv.Git(h.t, o.clone, "remote", "add", "origin", o.bare)
	h.add("config.yml", fmt.Sprintf("sandbox: %s\nrepos:\n  shop: {url: %q, test: %q}\n",
		sandboxSetting(h.t), o.bare, test))
	return o
}

var withOpenSpec = testenv.Files{"README.md": "A shop.\n", "openspec/project.md": "# Shop\n"}

func (o origin) git(args ...string) string { return testenv.Git(o.t, o.bare, args...) }

func (o origin) branches() []string {
	return strings.Fields(o.git("branch", "--format=%(refname:short)", "--list", "ratatoskr/*"))
}

// push commits files on a branch, as someone else.
func (o origin) push(branch string, files testenv.Files) {
	testenv.Git(o.t, o.clone, "fetch", "-q", "origin")
	testenv.Git(o.t, o.clone, "checkout", "-q", "--detach", "origin/"+branch)
	testenv.Commit(o.t, o.clone, "By hand", files)
	testenv.Git(o.t, o.clone, "push", "-q", "origin", "HEAD:"+branch)
}

const propose = "!propose shop add-cart Visitors get a cart"

func TestTheSameProposalThriceIsOneSessionAndALaterOneAnAmendment(t *testing.T) {
	busy := newGate()
	h := newHub(t, proposing(busy.holding(inSession, func(r request) reply {
		if strings.Contains(r.Prompt, "Amend the change") {
			return writing(testenv.Files{"tasks.md": "- [ ] 1.1 Add a better cart\n", "../../../README.md": "Mine.\n"})(r)
		}
		return writing(change())(r)
	}), answers()))
	o := h.listShop("test -f openspec/changes/add-cart/tasks.md", withOpenSpec)
	h.up()
	id := h.owner.say("general", propose)
	session := h.owner.first("general", id, "receipt").tag("session")
	for range 2 {
		contains(t, h.owner.ask(propose, "refusal").text(), session, "already working")
	}
	busy.open()
	h.owner.expect(id, "receipt, progress, odin result, odin answer")
	equal(t, "commits", o.git("rev-list", "--count", "main"), "2")
	equal(t, "branches", len(o.branches()), 0)

	h.owner.ask(propose, "receipt, progress, odin result, odin answer")
	equal(t, "the amendment", o.git("show", "--name-only", "--format=%s", "main"),
		"Amend add-cart\n\nopenspec/changes/add-cart/tasks.md")
	left, err := os.ReadDir(filepath.Join(h.dir, "work"))
	must(t, err)
	equal(t, "worktrees left", len(left), 0)
}

func TestErrorsGoBackToTheWriterTwice(t *testing.T) {
	var mend atomic.Bool
	h := newHub(t, proposing(func(r request) reply {
		if mend.Load() && strings.Contains(r.Prompt, "does not validate") {
			files := change()
			files["specs/spec.md"] = ""
			return writing(files)(r)
		}
		return writing(testenv.Files{
			"proposal.md": "Why.\n", "specs/spec.md": cartSpec,
			"specs/cart/spec.md": strings.Replace(cartSpec, "SHALL", "may", 1),
		})(r)
	}, answers()))
	o := h.listShop("true", withOpenSpec)
	h.up()
	result := h.owner.ask(propose, "receipt, odin result").last()
	contains(t, result.Content, "after 3 drafts", "tasks.md", "SHALL", "is kept", "!resume")
	contains(t, h.lastCall().Prompt, "tasks.md", "SHALL")
	equal(t, "model calls", h.calls(), 6)
	equal(t, "branches", len(o.branches()), 0)

	mend.Store(true)
	h.owner.ask("!resume "+result.tag("session"), "receipt, progress, odin result, odin answer")
	lacks(t, o.git("ls-tree", "-r", "--name-only", "main"), "specs/spec.md")
}

func TestWhyAProposalFailsIsToldApart(t *testing.T) {
	h := newHub(t, func(r request) reply {
		if strings.Contains(r.Prompt, "change never-starts") {
			return reply{Status: 400, Error: "no such luck"}
		}
		return reply{Text: "All done, and it looks great."}
	})
	o := h.listShop("true", withOpenSpec)
	h.up()
	fails := func(id string) string {
		result := h.owner.ask("!propose shop "+id+" Something", "receipt, odin result").last()
		equal(t, "outcome", result.tag("outcome"), "failed")
		return result.Content
	}
	contains(t, fails("never-starts"), "the writing agent could not run", "no such luck")
	for range 3 { // a retry on the heels of a failure is accepted
		contains(t, fails("idle"), "wrote nothing", "looks great")
	}
	must(t, os.RemoveAll(o.bare))
	contains(t, fails("no-git"), "git could not")

	contains(t, h.owner.ask("!propose shop ../../x Something", "refusal").text(), "../../x")
	contains(t, h.owner.ask("!propose elsewhere add-cart Something", "refusal").text(), "not listed", "repo add")
}

func TestAKeyIsScrubbedFromTheBodyAndADiffWithOneIsNotPushed(t *testing.T) {
	var key string
	h := newHub(t, proposing(func(r request) reply {
		files := change()
		if strings.Contains(r.Prompt, "change leaky") {
			files["design.md"] = "Sign with " + key + "\n"
		}
		return writing(files)(r)
	}, answers()))
	key = h.as("odin").id.Key.Hex()
	o := h.listShop("true", withOpenSpec)
	h.up()
	h.owner.ask(propose+" with "+key, "receipt, progress, odin result, odin answer")
	contains(t, o.git("log", "-1", "main"), "with [redacted]")

	result := h.owner.ask("!propose shop leaky Something", "receipt, odin result").last()
	contains(t, result.Content, "design.md holds a secret key", "nothing was pushed")
	equal(t, "branches", len(o.branches()), 0)
	contains(t, h.read("work/"+result.tag("session")+"/openspec/changes/leaky/design.md"), key)
}

func TestRedChecksAndARefusedPushKeepTheBranch(t *testing.T) {
	h := newHub(t, proposing(writing(change()), answers()))
	o := h.listShop(`if test -d openspec/changes/red; then echo "carts are off"; exit 3; fi`, withOpenSpec)
	h.up()
	contains(t, h.owner.ask("!propose shop red Something", "receipt, progress, odin result").last().Content,
		"exited with 3", "> carts are off", "is kept")

	equal(t, "branches", len(o.branches()), 1)
	o.untouched()

	hook := filepath.Join(o.bare, "hooks", "pre-receive")
	must(t, os.MkdirAll(filepath.Dir(hook), 0o700))
	must(t, os.WriteFile(hook, []byte("#!/bin/sh\necho closed for stocktaking; exit 1\n"), 0o700))
	result := h.owner.ask(propose, "receipt, odin result").last()
	contains(t, result.Content, "closed for stocktaking", "is kept")

	// Weeks later the worktrees are gone, and the work that was never pushed is not.
	h.stop()
	work := filepath.Join(h.dir, "work")
	must(t, filepath.WalkDir(work, func(path string, _ os.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -30))
	}))
	h.up()
	eventually(t, "the sweep", func() bool {
		left, err := os.ReadDir(work)
		return err == nil && len(left) == 0
	})
	must(t, os.Remove(hook))
	calls := h.calls()
	h.owner.ask("!resume "+result.tag("session"), "receipt, progress, odin result, odin answer")
	equal(t, "model calls, for the wake alone", h.calls(), calls+1)
	contains(t, o.git("ls-tree", "-r", "--name-only", "main"), "add-cart/tasks.md")
}

func TestWithNoChecksOrNoOpenSpecOnlyAYesMerges(t *testing.T) {
	h := newHub(t, proposing(writing(change()), answers()))
	o := h.listShop("true", testenv.Files{"README.md": "A shop.\n"})
	h.up()
	id, request := h.owner.request(propose)
	branch := o.branches()[0]
	contains(t, request.Content, o.git("rev-parse", branch), "first proposal", "+The shop SHALL")
	// A base that moves leaves the approval good.
	o.push("main", testenv.Files{"NEWS.md": "News.\n"})
	h.owner.ask("!yes", "receipt", replyTo(request.ID))
	h.owner.expect(id, "receipt, progress, approval, odin result, odin answer")
	contains(t, o.git("ls-tree", "-r", "--name-only", "main"), "NEWS.md", "add-cart/tasks.md")

	h.replace("config.yml", `, test: "true"`, "")
	id, request = h.owner.request("!propose shop unwanted Something")
	contains(t, request.Content, "has no checks")
	h.owner.ask("!no", "receipt")
	equal(t, "outcome", h.owner.outcome("general", id).last().tag("outcome"), "stopped")
	equal(t, "branches", len(o.branches()), 1)
}

func TestABranchThatMovesOrIsSettledByHandEndsItsRequest(t *testing.T) {
	h := newHub(t, proposing(writing(change()), answers()))
	o := h.listShop("", withOpenSpec)
	h.up()
	pending := func(name string) (id, code, branch string) {
		id, request := h.owner.request("!propose shop " + name + " Something")
		return id, request.tag("approval"), "ratatoskr/" + name + "-" + request.tag("session")
	}

	id, code, branch := pending("moved")
	o.push(branch, testenv.Files{"main.go": "package slipped\n"})
	h.owner.outcome("general", h.owner.say("general", "!yes "+code))
	result := h.owner.outcome("general", id).last()
	equal(t, "outcome", result.tag("outcome"), "failed")
	contains(t, result.Content, "approval is void")
	equal(t, "commits", o.git("rev-list", "--count", "main"), "1")

	id, code, branch = pending("dropped")
	o.git("branch", "-D", branch)
	contains(t, h.owner.outcome("general", id).last().Content, "closed by hand")
	contains(t, h.owner.ask("!yes "+code, "refusal").text(), "void")

	id, code, branch = pending("taken")
	o.git("update-ref", "refs/heads/main", branch)
	h.owner.expect(id, "receipt, progress, approval, odin result, odin answer")
	contains(t, h.owner.ask("!yes "+code, "refusal").text(), "void")
}

func TestATurnWokenByAMergeMayDoNothingElse(t *testing.T) {
	h := newHub(t, proposing(writing(change()), answers("You are woken", "!sessie research something else")))
	h.listShop("true", withOpenSpec)
	h.up()
	contains(t, h.owner.ask(propose, "receipt, progress, odin result, refusal").text(), "woken for `!build shop add-cart`")
	lacks(t, h.lastCall().System, "- `!sessie")
}
