package fence

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// must turns an error into a panic, which fails the test at the caller's line.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

// wantFiles compares the top of a checkout with want.
func wantFiles(t *testing.T, dir string, want testenv.Files) {
	t.Helper()
	got := testenv.Files{}
	for _, e := range must(os.ReadDir(dir)) {
		if e.Name() != ".git" {
			got[e.Name()] = string(must(os.ReadFile(filepath.Join(dir, e.Name()))))
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func shop(url string) config.Repo { return config.Repo{Name: "shop", URL: url} }

func TestFetchFollowsTheRemote(t *testing.T) {
	m := NewMirrors(t.TempDir(), nil)
	want := func(url, base string, branches ...string) {
		t.Helper()
		got := must(m.Fetch(t.Context(), shop(url)))
		if got.Base != base || !slices.Equal(slices.Sorted(maps.Keys(got.Branches)), branches) {
			t.Errorf("got %+v, want base %q of %q", got, base, branches)
		}
	}
	source := testenv.Repo(t, nil)
	testenv.Git(t, source, "branch", "fix")
	want(source, "main", "fix", "main")

	testenv.Git(t, source, "branch", "-m", "fix", "fix/cart")
	testenv.Git(t, source, "branch", "-m", "main", "trunk")
	want(source, "trunk", "fix/cart", "trunk")

	clone := t.TempDir()
	testenv.Git(t, source, "clone", "-q", ".", clone)
	testenv.Git(t, clone, "switch", "-qc", "my-work")
	want(clone, "trunk", "my-work", "trunk")

	bare := t.TempDir()
	testenv.Git(t, bare, "init", "-q", "--bare", "-b", "never-pushed")
	want(bare, "")
	testenv.Git(t, source, "push", "-q", bare, "trunk")
	want("file://"+bare, "trunk", "trunk")
	testenv.Git(t, source, "push", "-q", bare, "fix/cart")
	_, err := m.Fetch(t.Context(), shop(bare))
	wantError(t, err, "no default branch")
}

func TestFetchRefuses(t *testing.T) {
	m := NewMirrors(t.TempDir(), nil)
	source := testenv.Repo(t, nil)
	for _, name := range []string{"", ".", "..", "a/b", "a?b", "-a"} {
		_, err := m.Fetch(t.Context(), config.Repo{Name: name, URL: source})
		wantError(t, err, "not a bare name")
	}
	ran := filepath.Join(t.TempDir(), "ran")
	for _, url := range []string{"--upload-pack=touch " + ran, "ext::touch " + ran, t.TempDir()} {
		_, err := m.Fetch(t.Context(), shop(url))
		wantError(t, err, "could not fetch shop")
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("a URL ran as a command")
	}
}

func TestView(t *testing.T) {
	m := NewMirrors(t.TempDir(), nil)
	source := t.TempDir()
	testenv.Git(t, source, "init", "-q", "-b", "main")
	view := must(m.View(t.Context(), shop(source)))
	want := func(url string, files testenv.Files) {
		t.Helper()
		if got := must(m.View(t.Context(), shop(url))); got != view {
			t.Errorf("the view moved from %s to %s", view, got)
		}
		wantFiles(t, view, files)
	}
	want(source, nil)

	testenv.Commit(t, source, "One", testenv.Files{"a": "1", "b": "1"})
	want(source, testenv.Files{"a": "1", "b": "1"})

	testenv.Git(t, source, "rm", "-q", "b")
	testenv.Commit(t, source, "Two", testenv.Files{"a": "2"})
	testenv.Write(t, source, testenv.Files{"a": "not committed"})
	want(source, testenv.Files{"a": "2"})

	other := testenv.Repo(t, testenv.Files{"c": "1"})
	want(other, testenv.Files{"c": "1"})

	if err := os.RemoveAll(other); err != nil {
		t.Fatal(err)
	}
	_, err := m.View(t.Context(), shop(other))
	wantError(t, err, "could not fetch")
}

func TestRepairsWhatAKilledGitLeft(t *testing.T) {
	dir := t.TempDir()
	m := NewMirrors(dir, nil)
	source := testenv.Repo(t, testenv.Files{"a": "1"})
	testenv.Git(t, source, "branch", "gone")
	testenv.Write(t, dir, testenv.Files{"shop/git.new/config.lock": ""})
	must(m.View(t.Context(), shop(source)))

	testenv.Write(t, filepath.Join(dir, "shop"), testenv.Files{
		"git/refs/remotes/origin/main.lock": "",
		"git/packed-refs.lock":              "",
		"git/worktrees/view/index.lock":     "",
		"git/worktrees/1/locked":            "initializing",
		"git/worktrees/1/gitdir":            filepath.Join(dir, "1", ".git"),
		"git/worktrees/1/HEAD":              strings.Repeat("0", 40),
		"git/worktrees/1/commondir":         "",
		"view/half-written":                 "",
	})
	testenv.Git(t, source, "branch", "-D", "gone")
	testenv.Commit(t, source, "Two", testenv.Files{"a": "2"})
	wantFiles(t, must(m.View(t.Context(), shop(source))), testenv.Files{"a": "2"})

	// A branch is also written with no fetch before it.
	testenv.Write(t, filepath.Join(dir, "shop"), testenv.Files{"git/refs/bases/work.lock": ""})
	head := testenv.Git(t, source, "rev-parse", "HEAD")
	must(0, m.SetBranch(t.Context(), shop(source), "work", head, head))
}

func TestCheckout(t *testing.T) {
	m := NewMirrors(t.TempDir(), nil)
	source := testenv.Repo(t, testenv.Files{"a": "1"})
	dir := filepath.Join(t.TempDir(), "checkouts", "1")
	must(m.Checkout(t.Context(), shop(source), dir))
	testenv.Write(t, dir, testenv.Files{"left over": ""})

	testenv.Commit(t, source, "Two", testenv.Files{"a": "2"})
	remove := must(m.Checkout(t.Context(), shop(source), dir))
	wantFiles(t, dir, testenv.Files{"a": "2"})
	if err := remove(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the checkout is still there")
	}
}

func TestTheUsersHooksAndEnvironmentDoNotApply(t *testing.T) {
	home, source := t.TempDir(), testenv.Repo(t, testenv.Files{"a": "1"})
	testenv.Write(t, home, testenv.Files{".gitconfig": "[core]\nhooksPath = " + home + "\n"})
	if err := os.WriteFile(filepath.Join(home, "post-checkout"), []byte("#!/bin/sh\n: > hooked\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("GIT_INDEX_FILE", filepath.Join(home, "no", "index"))
	wantFiles(t, must(NewMirrors(t.TempDir(), nil).View(t.Context(), shop(source))), testenv.Files{"a": "1"})
}

func TestSharedHome(t *testing.T) {
	dir, source := t.TempDir(), testenv.Repo(t, testenv.Files{"a": "1"})
	var group errgroup.Group
	for range 4 {
		m, checkout := NewMirrors(dir, nil), t.TempDir()
		group.Go(func() error {
			_, viewErr := m.View(t.Context(), shop(source))
			_, err := m.Checkout(t.Context(), shop(source), checkout)
			return errors.Join(viewErr, err)
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}

	m := NewMirrors(dir, nil)
	defer must(must(m.slot(shop(source))).lock(t.Context())).Close()
	wantFiles(t, must(m.View(t.Context(), shop(source))), testenv.Files{"a": "1"}) // needs no lock
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := m.Fetch(ctx, shop(source)); !errors.Is(err, context.Canceled) {
		t.Errorf("a fetch behind a held lock gave %v", err)
	}
}

// Only a user other than root is held up by such a folder.
func TestAReadOnlyFolderInACheckoutIsRemoved(t *testing.T) {
	m, repo, dir := NewMirrors(t.TempDir(), nil), shop(testenv.Repo(t, testenv.Files{"a": "1"})), t.TempDir()
	must(m.Checkout(t.Context(), repo, dir))
	left := filepath.Join(dir, "left")
	if err := errors.Join(os.MkdirAll(filepath.Join(left, "by a test"), 0o700), os.Chmod(left, 0o500)); err != nil {
		t.Fatal(err)
	}
	must(m.Checkout(t.Context(), repo, dir))
	wantFiles(t, dir, testenv.Files{"a": "1"})
}
