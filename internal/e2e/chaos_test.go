//go:build linux

package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

var (
	chaosSeed     = flag.Uint64("chaos.seed", 1, "seeds TestChaos's faults; an even one swaps the forges' relays")
	chaosKills    = flag.Int("chaos.kills", 12, "how often TestChaos kills each of its two hubs")
	chaosPostgres = flag.Bool("chaos.postgres", false, "gives TestChaos's hubs a store in PostgreSQL")
	chaosWorkers  = flag.Int("chaos.workers", 0,
		"gives TestChaos's hubs that store and so many workers, which are killed too")
)

// world is a hub, all that it talks to, and what its owner has asked of it.
type world struct {
	*hub
	*havoc
	workers    []*hub
	link       *link              // nil with the embedded relay
	shop, book string             // git folders
	github     []*githubtest.Repo // the same two, or none
	news       origin             // on plain git, for the plans
	green      map[string]bool    // by each commit that GitHub's CI has judged

	rounds   int
	errands  []errand
	answered map[string]bool // by a request's code, or a question's id
	approved posts           // the requests that got a yes
}

// TestChaos has an owner go through the whole chain, round after round, for as
// long as the kills last, and then judges what relay, forge and disk show. The
// seed fixes the dice and not the scheduler, so a fault may take several runs to
// show again.
func TestChaos(t *testing.T) {
	testenv.Long(t)
	for i, forge := range []string{"git", "github"} {
		t.Run(forge, func(t *testing.T) {
			w := newWorld(t, forge == "github", (*chaosSeed+uint64(i))%2 == 0)
			w.listNews()
			w.up()
			for i := range *chaosWorkers {
				w.workers = append(w.workers, w.worker(strconv.Itoa(i)))
			}
			ctx, cancel := context.WithCancel(t.Context())
			go w.rage(ctx, *chaosKills)
			defer func() { cancel(); <-w.calm }()
			for w.round(); !w.isCalm(); {
				w.round()
			}
			w.judge()
			t.Logf("seed %d: %d rounds, %d messages; %v", *chaosSeed, w.rounds, len(w.errands), w.tally())
		})
	}
}

// chaosCI is red while a change named broken is in the tree, and lists the commits that pass.
const chaosCI = `set -- openspec/changes/broken-*; [ ! -e "$1" ] && mkdir -p "$XDG_CACHE_HOME" && ` +
	`git rev-parse HEAD >> "$XDG_CACHE_HOME/passed"`

func newWorld(t *testing.T, onGitHub, outsideRelay bool) *world {
	w := &world{havoc: newHavoc(*chaosSeed), green: map[string]bool{}, answered: map[string]bool{}}
	w.hub = newHub(t, w.unreliable(chaosScript))
	w.allow("sleep", "mkdir")
	w.keepChannels()
	w.add("config.yml", "limits: {roles_per_day: 1000, builds_per_day: 1000}\n")
	if *chaosPostgres || *chaosWorkers > 0 {
		w.add("config.yml", "database: "+testenv.Database(t)+"\n")
		t.Cleanup(w.stop) // before its database goes
	}
	if outsideRelay {
		w.link = w.useOutsideRelay()
	}
	files := maps.Clone(greeter)
	maps.Copy(files, withOpenSpec)
	w.book = filepath.Join(w.dir, "handbook")
	if !onGitHub {
		w.shop = w.listShop(chaosCI, files).bare
		return w
	}
	server := w.useGitHub()
	w.github = []*githubtest.Repo{
		w.listOnGitHub(server, "shop", testenv.Repo(t, files)), w.listOnGitHub(server, "fleet", w.book),
	}
	w.shop, w.book = w.github[0].Dir, w.github[1].Dir
	w.add("config.yml", "handbook: fleet\n")
	w.replace("config.yml", server.URL, w.unreliableProxy(t, server.URL))
	return w
}

func (w *world) listNews() {
	w.news = origin{w.t, filepath.Join(w.t.TempDir(), "news.git"), testenv.Repo(w.t, greeter)}
	testenv.Git(w.t, w.news.clone, "clone", "-q", "--bare", ".", w.news.bare)
	testenv.Git(w.t, w.news.clone, "remote", "add", "origin", w.news.bare)
	w.replace("config.yml", "repos:\n",
		fmt.Sprintf("repos:\n  news: {url: %q, merge: auto, test: %q}\n", w.news.bare, greeterTest))
}

var editionTask = regexp.MustCompile(`# The task\n> Write (edition-\d+)`)

// newsCrew asks a question, writes an edition's file, and mends the conflict if the owner has written one too.
func newsCrew(file string) crew {
	todo := plan.Todo{
		ID: "write", Title: "Write it", Instructions: "Do.", Files: []string{file}, Checks: []string{"test -s " + file},
	}
	return crew{
		"scout": askingOnce("Which language?", briefing("trivial", new(planOf(todo)))),
		"executor": when("did not merge", making(write(file, "By both.\n"), handIn),
			making(write(file, "By the hub.\n"), handIn)),
	}
}

var cartName = regexp.MustCompile(`(cart|broken)-\d+`)

// chaosScript proposes the cart that is asked for, and builds it once that has merged.
func chaosScript(r request) reply {
	cart := cartName.FindString(r.Prompt)
	switch edition := editionTask.FindStringSubmatch(r.Prompt); {
	case edition != nil && roleOf(r) != "chat":
		return newsCrew(edition[1] + ".md").script(r)
	case speaker(r) != "":
		cart = cartName.FindString(asked(r))
		return answers("has merged", "!build shop "+cart, "has ended", "It is in.",
			"We need", "!propose shop "+cart+" A cart")(r)
	case changeFolder.MatchString(r.Prompt) && roleOf(r) == "chat":
		folder := changeFolder.FindAllString(r.Prompt, -1)
		return writing(testenv.Files{
			"proposal.md": change()["proposal.md"], "tasks.md": change()["tasks.md"],
			"specs/" + cartName.FindString(folder[len(folder)-1]) + "/spec.md": cartSpec,
		})(r)
	}
	return crew{
		"planner": planning(planOf(saying(cart))),
		// The sleeper is there to be left behind by a hub that is killed.
		"executor": func(r request) reply {
			return reply{Calls: append([]modeltest.Call{bash("sleep 600 & sleep 0.3")}, honest(r).Calls...)}
		},
	}.script(r)
}

// errand is a message, and the posts that must follow from it.
type errand struct{ id, text, shape string }

func (w *world) send(text, shape string) {
	w.errands = append(w.errands, errand{w.owner.say("general", text), text, shape})
}

// round asks for one of everything at once, and attends to it until all has ended.
func (w *world) round() {
	w.rounds++
	since, first := time.Now().Add(-time.Second), len(w.errands)
	numbered := func(format string) string { return fmt.Sprintf(format, w.rounds) }
	w.send(numbered("We need cart-%d"), "receipt, odin result done, receipt, approval, odin result done, odin answer")
	w.send(numbered("!propose shop broken-%d Its checks are red"), "receipt, odin result failed")
	w.send(numbered("!role\nname: scribe%d\nmodel: haiku\nchannels: [general]\n"+
		"mandate: Keeps the minutes.\nprompt: Be brief."),
		"receipt, odin result done")
	w.send(numbered("!role update reviewer\nmandate: Is unwanted, %d times over."),
		"receipt, approval, odin result stopped")
	w.send(numbered("!sessie research oak number %d"), "receipt, odin result done")
	w.send(numbered("!plan Edition %d\n1. !dispatch news Write edition-%[1]d\n2. after 1: !sessie research its readers"),
		"receipt, receipt, question, odin result done, receipt, odin result done, odin result done")
	w.send(numbered("@architect question %d"), "architect answer")
	w.send("!help", "notice")

	eventually(w.t, numbered("the end of round %d"), func() bool {
		time.Sleep(200 * time.Millisecond) // each look costs the machine that the hub needs
		w.runCI()
		seen := w.owner.history(since)
		for _, request := range seen.ofKind("approval") {
			w.decide(request, request.follows(w.errands[first].id))
		}
		for _, question := range seen.ofKind("question") {
			w.crossAndAnswer(question)
		}
		for _, e := range w.errands[first:] {
			if len(seen.following(e.id).finals()) == 0 {
				return false
			}
		}
		return true
	})
}

func (w *world) decide(request post, yes bool) {
	code := request.tag("approval")
	if w.answered[code] {
		return
	}
	w.answered[code] = true
	if !yes {
		w.send("!no "+code, "receipt")
		return
	}
	lacks(w.t, testenv.Git(w.t, w.shop, "ls-tree", "main"), fmt.Sprintf("cart-%d.sh", w.rounds))
	w.approved = append(w.approved, request)
	w.send("!yes "+code, "receipt")
}

// crossAndAnswer first pushes the very file that the build is about to write, so that the build needs a repair.
func (w *world) crossAndAnswer(question post) {
	if w.answered[question.ID] {
		return
	}
	w.answered[question.ID] = true
	w.news.push("main", testenv.Files{fmt.Sprintf("edition-%d.md", w.rounds): "By the owner.\n"})
	w.send("!answer "+question.tag("session")+" Dutch", "receipt")
}

// runCI is GitHub's: it judges each new commit of a pull request that is still open.
func (w *world) runCI() {
	for _, repo := range w.github {
		for _, pull := range repo.Pulls() {
			if _, judged := w.green[pull.Head]; judged || pull.Merged {
				continue
			}
			check := passing
			w.green[pull.Head] = !isBroken(pull.Branch)
			if isBroken(pull.Branch) {
				check.Result = "failure"
			}
			repo.SetCheck(pull.Head, check)
		}
	}
}
