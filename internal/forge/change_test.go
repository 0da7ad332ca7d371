package forge_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/forge/giteatest"
	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

var passing = githubtest.Check{Name: "test", Result: "success"}

// testChange is a world with one change, to cart.go, on its way to the base.
type testChange struct {
	world
	t             *testing.T
	gitea         *giteatest.Repo // if that is where the repository is
	people        people
	bare, pushURL string // to read the repository, and to push to it by hand
	source        string // a person's checkout, from which the world's repository is cloned
	repo          config.Repo
	ci            forge.CI
	change        forge.Change
	number        int
	last          forge.Verdict
	now           time.Time
}

// people is what they do on a forge.
type people interface {
	AddIssue(title, body string) int
	EditIssue(number int, body string)
	Label(number int, by, label string)
	AddComment(number int, author, body string)
	AddReview(number int, author, state, body string)
	AddRemark(number int, author, path string, line int, body string)
	HubsComments(number int) []string
	Merge(number int)
}

func newChange(t *testing.T, kind string) *testChange {
	source := testenv.Repo(t, testenv.Files{"cart.go": "old", "README": "old"})
	d := &testChange{world: newWorld(t, source), t: t, source: source, now: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)}
	d.repo = config.Repo{Name: "shop", URL: d.Dir, Forge: kind}
	d.people, d.bare, d.pushURL = d.Repo, d.Dir, d.Dir
	if kind == "gitea" {
		d.gitea = onGitea(t, source)
		d.people, d.bare, d.pushURL, d.repo.URL = d.gitea, d.gitea.Dir, d.gitea.PushURL, d.gitea.URL
	}
	d.ci = func(context.Context, forge.Trial) (forge.Light, string, error) { return forge.Green, "passed", nil }
	d.change = d.commit("hub/cart", testenv.Files{"cart.go": "new"})
	return d
}

// openChange is newChange with the change pushed and its pull request open.
func openChange(t *testing.T, kind string) *testChange {
	d := newChange(t, kind)
	d.push()
	return d
}

// eachLander runs a test of the conformance suite on every forge.
func eachLander(t *testing.T, test func(t *testing.T, d *testChange)) {
	for _, kind := range []string{"git", "github", "gitea"} {
		t.Run(kind, func(t *testing.T) { test(t, openChange(t, kind)) })
	}
}

func (d *testChange) commit(branch string, files testenv.Files) forge.Change {
	tree := must(d.forges.Mirrors.Worktree(d.t.Context(), d.repo, branch, filepath.Join(d.t.TempDir(), "tree"), ""))
	testenv.Write(d.t, tree.Dir, files)
	commit := must(tree.Commit(d.t.Context(), "Fix the cart")).Commit
	return forge.Change{Branch: branch, Commit: commit, Title: "Fix the cart", Body: "It leaks."}
}

// lander is made anew for every step, as it is in the hub.
func (d *testChange) lander() forge.Lander { return must(d.forges.Lander(d.t.Context(), d.repo, d.ci)) }

func (d *testChange) push() {
	d.t.Helper()
	wantIs(d.t, d.lander().Push(d.t.Context(), d.change), nil)
	d.number = must(d.open()).Number
}

func (d *testChange) open() (forge.Pull, error) { return d.lander().Open(d.t.Context(), d.change) }

func (d *testChange) pull() (forge.Pull, error) {
	return d.lander().Pull(d.t.Context(), d.change, d.number)
}

func (d *testChange) merge() error {
	if d.repo.Forge != "git" && d.last == (forge.Verdict{}) { // the test is not about the checks
		d.last.Base = d.git("rev-parse", "main")
	}
	var head string
	var err error
	d.patiently(func() error {
		head, err = d.lander().Merge(d.t.Context(), d.change, d.number, d.last)
		if d.gitea != nil && strings.Contains(fmt.Sprint(err), " yet") {
			return err
		}
		return nil
	})
	if err == nil && head != d.git("rev-parse", "main") {
		d.t.Errorf("it is merged as %q, which is not where the base is", head)
	}
	return err
}

// patiently gives a real forge time to catch up with a push.
func (d *testChange) patiently(try func() error) {
	d.t.Helper()
	if d.gitea != nil {
		d.gitea.Patiently(try)
		return
	}
	wantIs(d.t, try(), nil)
}

// verdict lets time pass, and then judges the checks.
func (d *testChange) verdict(after time.Duration) (forge.Verdict, error) {
	d.now = d.now.Add(after)
	v, err := d.lander().Verdict(d.t.Context(), d.change, d.last, d.now)
	if err == nil {
		d.last = v
	}
	return v, err
}

func (d *testChange) wantLight(after time.Duration, light forge.Light, detail string) {
	d.t.Helper()
	if v, err := d.verdict(after); err != nil || v.Light != light || !strings.Contains(v.Detail, detail) {
		d.t.Fatalf("got %+v, %v; want %s with %q", v, err, light, detail)
	}
}

func (d *testChange) turnGreen() {
	d.t.Helper()
	d.SetCheck(d.change.Commit, passing)
	if d.gitea != nil {
		d.gitea.SetStatus(d.change.Commit, "test", "success", "")
	}
	must(d.verdict(0))
	d.wantLight(time.Minute, forge.Green, "passed")
}

func (d *testChange) wantPull(state forge.PullState, head string) {
	d.t.Helper()
	d.patiently(func() error {
		pull, err := d.pull()
		if err == nil && (pull.State != state || head != "" && pull.Head != head) {
			err = fmt.Errorf("got %+v, want %s at %q", pull, state, head)
		}
		return err
	})
}

func (d *testChange) git(args ...string) string { return testenv.Git(d.t, d.bare, args...) }

func (d *testChange) wantOnBase(file, content string) {
	d.t.Helper()
	if got := d.git("show", "main:"+file); got != content {
		d.t.Fatalf("%s on the base holds %q, want %q", file, got, content)
	}
}

// pushByHand has a person commit files on top of one branch and force another
// there. It returns the commit.
func (d *testChange) pushByHand(onto, branch string, files testenv.Files) string {
	dir := d.t.TempDir()
	testenv.Git(d.t, dir, "clone", "-q", "-b", onto, d.pushURL, ".")
	testenv.Commit(d.t, dir, "By hand", files)
	testenv.Git(d.t, dir, "push", "-qf", "origin", "HEAD:refs/heads/"+branch)
	return testenv.Git(d.t, dir, "rev-parse", "HEAD")
}

// hook installs a shell script in the remote.
func (d *testChange) hook(name, script string) {
	dir := filepath.Join(d.bare, "hooks")
	wantIs(d.t, errors.Join(os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700)), nil)
}

func wantIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func wantRefusal(t *testing.T, err error, part string) {
	t.Helper()
	if _, ok := errors.AsType[*forge.RefusedError](err); !ok || !strings.Contains(err.Error(), part) {
		t.Fatalf("got error %v, want a refusal with %q", err, part)
	}
}

func wantRetry(t *testing.T, err error) {
	t.Helper()
	if _, refused := errors.AsType[*forge.RefusedError](err); err == nil || refused || errors.Is(err, forge.ErrHeadMoved) {
		t.Fatalf("got error %v, want one that is worth a retry", err)
	}
}
