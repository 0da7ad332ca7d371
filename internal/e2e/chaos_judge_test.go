//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// judge reads the relay, the forge and the machine, and never the hub's store.
func (w *world) judge() {
	last := w.owner.say("general", "!help") // what was still to be sent comes before its answer
	var all posts
	eventually(w.t, "the last answer", func() bool {
		all = w.owner.history(time.Unix(1, 0))
		return len(all.following(last)) > 0
	})
	w.judgePosts(all)
	w.judgeMerges()
	w.judgeWorktrees(all)
	w.judgeWorkers()
	if len(w.processes()) == 0 {
		w.t.Error("the search for processes does not even find the hub")
	}
	w.stop()
	eventually(w.t, "every process to end", func() bool { return len(w.processes()) == 0 })
	contains(w.t, w.run("audit"), "The log is whole", fmt.Sprint(" ", len(w.approved), " signed approval"))
}

// aboutTrouble matches what the hub says anew in each outage.
var aboutTrouble = regexp.MustCompile(
	`^(Provider .+ is paused|Your message waits for a model|Session \w+ (waits\.|is still working))`)

func (w *world) judgePosts(all posts) {
	for _, e := range w.errands {
		got := all.following(e.id)
		var shapes, texts []string
		for _, p := range got.where(func(p post) bool { return !aboutTrouble.MatchString(p.Content) }) {
			if slices.Contains(texts, p.Content) {
				w.t.Errorf("%q has this post twice: %s", e.text, p.Content)
			}
			texts = append(texts, p.Content)
			if p.kind() != "progress" {
				shapes = append(shapes, strings.TrimSpace(posts{p}.String()+" "+p.tag("outcome")))
			}
		}
		// A relay's history keeps no order within a second.
		want := strings.Split(e.shape, ", ")
		if !slices.Equal(slices.Sorted(slices.Values(shapes)), slices.Sorted(slices.Values(want))) || len(got.finals()) != 1 {
			w.t.Errorf("%q led to %q with %d final posts, want %q with one:\n%s",
				e.text, shapes, len(got.finals()), want, got.text())
		}
	}
}

func isBroken(name string) bool { return strings.Contains(name, "broken-") }

// judgeMerges expects of each round a proposal, its build and a role on the base
// branches, and the red proposal and the refused update on branches of their own.
func (w *world) judgeMerges() {
	git := func(dir string, args ...string) string { return testenv.Git(w.t, dir, args...) }
	merges := func(dir string) []string {
		return strings.Fields(git(dir, "rev-list", "--first-parent", "--min-parents=1", "main"))
	}
	equal(w.t, "merges into the shop", len(merges(w.shop)), 2*w.rounds)
	equal(w.t, "merges into the handbook", len(merges(w.book)), w.rounds)
	equal(w.t, "the owner's and the hub's commits on the news", len(merges(w.news.bare)), 2*w.rounds)
	for round := 1; round <= w.rounds; round++ {
		equal(w.t, "the repaired edition", w.news.git("show", fmt.Sprintf("main:edition-%d.md", round)), "By both.")
	}
	for _, dir := range []string{w.shop, w.book} {
		equal(w.t, "branches left in "+dir, len(strings.Fields(git(dir, "branch", "--list", "ratatoskr/*"))), w.rounds)
	}
	lacks(w.t, git(w.shop, "ls-tree", "-r", "main"), "broken-")
	lacks(w.t, git(w.book, "show", "main:docs/agents/reviewer.md"), "unwanted")

	var builds []string // the commits that were merged
	if w.github == nil {
		lists, err := filepath.Glob(filepath.Join(w.dir, "cache/shop/gates/*/passed"))
		must(w.t, err)
		equal(w.t, "lists of commits that passed", len(lists), 1)
		passed, err := os.ReadFile(lists[0])
		must(w.t, err)
		contains(w.t, string(passed), merges(w.shop)...)
		builds = strings.Fields(git(w.shop, "log", "--format=%H", "--no-merges", "main", "--", "cart-*.sh"))
	}
	for i, repo := range w.github {
		equal(w.t, "pull requests", len(repo.Pulls()), []int{3, 2}[i]*w.rounds)
		for _, pull := range repo.Pulls() {
			if pull.Merged && !w.green[pull.Head] {
				w.t.Errorf("%s was merged with no green check", pull.Branch)
			}
			if pull.Merged && strings.Contains(pull.Branch, "/build-") {
				builds = append(builds, pull.Head)
			}
		}
	}
	equal(w.t, "builds", len(builds), w.rounds)
	contains(w.t, w.approved.text(), builds...)
}

// judgeWorktrees allows only those of unmerged work, which `!resume` needs.
func (w *world) judgeWorktrees(all posts) {
	kept := map[string]bool{}
	for _, result := range all.ofKind("result") {
		kept[result.tag("session")] = result.tag("outcome") != "done"
	}
	left, err := os.ReadDir(filepath.Join(w.dir, "work"))
	must(w.t, err)
	for _, entry := range left {
		if !kept[strings.TrimSuffix(entry.Name(), ".branch")] {
			w.t.Errorf("work/%s is left", entry.Name())
		}
	}
}

// judgeWorkers stops them. One that was killed keeps the folders of a session that
// went on elsewhere, so those are made old, and its next start must sweep them.
func (w *world) judgeWorkers() {
	if len(w.workers) > 0 && !slices.ContainsFunc(w.model.Requests(), func(r request) bool { return r.Key != modelKey }) {
		w.t.Error("no worker has called the model")
	}
	for _, worker := range w.workers {
		left := func() []string {
			paths, err := filepath.Glob(filepath.Join(worker.dir, "work", "*"))
			must(w.t, err)
			return paths
		}
		if paths := left(); len(paths) > 0 {
			for _, path := range paths {
				w.count("left on a worker until the sweep")
				must(w.t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
			}
			worker.killAndStart("worker")
			eventually(w.t, "a worker's sweep", func() bool { return len(left()) == 0 })
		}
		worker.stop()
	}
}

// processes lists those that work in, or name, one of the test's folders.
func (w *world) processes() (found []string) {
	root := filepath.Dir(filepath.Dir(w.dir)) + "/"
	all, err := filepath.Glob("/proc/[0-9]*")
	must(w.t, err)
	for _, process := range all {
		// One that has ended meanwhile has neither.
		dir, _ := os.Readlink(process + "/cwd")
		args, _ := os.ReadFile(process + "/cmdline")
		if strings.Contains(dir+string(args), root) {
			found = append(found, process)
		}
	}
	return found
}
