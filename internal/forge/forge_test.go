package forge_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/forge/giteatest"
	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const token = "test-token"

// world is the repository shop on a fake GitHub. Its bare folder serves plain git too.
type world struct {
	*githubtest.Repo
	server *githubtest.Server
	forges *forge.Forges
}

func newWorld(t *testing.T, source string) world {
	t.Setenv("GITHUB_TOKEN", token)
	server := githubtest.New(t)
	return world{server.AddRepo("shop", source), server, forge.New(t.TempDir(), settings(server.Config()))}
}

func settings(github config.GitHub) func() *config.Config {
	return func() *config.Config { return &config.Config{GitHub: github} }
}

func (w world) open(t *testing.T, kind string) forge.Forge {
	t.Helper()
	f, err := w.forges.Open(t.Context(), config.Repo{Name: "shop", URL: w.Dir, Forge: kind})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// onGitea copies a repository to the real Gitea, and gives the hub its token.
func onGitea(t *testing.T, source string) *giteatest.Repo {
	server := giteatest.Shared(t)
	t.Setenv("GITEA_TOKEN", server.HubToken)
	return server.AddRepo(t, source)
}

// eachForge runs test on every forge, with a pull request for each of branches.
// id gives the name by which that forge knows one.
func eachForge(
	t *testing.T, source string, branches []string, test func(t *testing.T, f forge.Forge, id func(branch string) string),
) {
	w := newWorld(t, source)
	for _, branch := range branches {
		w.AddPull(branch, "Title", "")
	}
	t.Run("git", func(t *testing.T) { test(t, w.open(t, "git"), func(branch string) string { return branch }) })
	number := func(branch string) string { return strconv.Itoa(slices.Index(branches, branch) + 1) }
	t.Run("github", func(t *testing.T) { test(t, w.open(t, "github"), number) })
	t.Run("gitea", func(t *testing.T) {
		repo := onGitea(t, source)
		for _, branch := range branches {
			repo.AddPull(branch, "Title", "")
		}
		test(t, must(w.forges.Open(t.Context(), config.Repo{Name: "tea", URL: repo.URL, Forge: "gitea"})), number)
	})
}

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

func wantList[T any](t *testing.T, list forge.List[T], name func(T) string, want ...string) {
	t.Helper()
	var got []string
	for _, item := range list.Items {
		got = append(got, name(item))
	}
	if !slices.Equal(got, want) || list.Cut || list.Items == nil {
		t.Errorf("got %q in %+v, want all of %q", got, list, want)
	}
}

func subject(c forge.Commit) string { return c.Subject }

func itself(s string) string { return s }

func TestReading(t *testing.T) {
	source := testenv.Repo(t, testenv.Files{
		"cart.go": "old\n", "changes/a/tasks.md": "x", "changes/b/tasks.md": "x", "changes/README": "x",
	})
	testenv.Git(t, source, "branch", "merged")
	testenv.Git(t, source, "switch", "-qc", "fix/cart")
	testenv.Commit(t, source, "Fix the cart\n\nIt leaked.", testenv.Files{"cart.go": "new\n"})
	testenv.Commit(t, source, "Test the cart", testenv.Files{"cart_test.go": "test\n"})
	testenv.Git(t, source, "switch", "-q", "main")
	testenv.Commit(t, source, "Move on", testenv.Files{"later.go": "later\n"})
	main, fix := testenv.Git(t, source, "rev-parse", "main"), testenv.Git(t, source, "rev-parse", "fix/cart")

	eachForge(t, source, []string{"fix/cart"}, func(t *testing.T, f forge.Forge, id func(string) string) {
		ctx := t.Context()
		wantList(t, must(f.Log(ctx, "")), subject, "Move on", "First commit")
		wantList(t, must(f.Log(ctx, "fix/cart")), subject, "Test the cart", "Fix the cart", "First commit")
		wantList(t, must(f.Branches(ctx)), func(b forge.Branch) string { return fmt.Sprint(b.Name, " ", b.Base) },
			"fix/cart false", "main true", "merged false")
		wantList(t, must(f.Folders(ctx, "changes")), itself, "a", "b")
		wantList(t, must(f.Folders(ctx, "no/such")), itself)
		wantList(t, must(f.PullRequests(ctx)),
			func(p forge.PullRequest) string { return p.Branch + " " + p.Commit + " " + p.Base },
			"fix/cart "+fix+" main")

		pull := must(f.PullRequest(ctx, id("fix/cart")))
		wantList(t, pull.Commits, subject, "Fix the cart", "Test the cart")
		if d := pull.Diff; !strings.Contains(d.Text, "-old\n+new\n") || !strings.Contains(d.Text, "+test\n") ||
			strings.Contains(d.Text, "later") || d.Cut {
			t.Errorf("the diff is not that of the branch alone: %+v", d)
		}
		for ref, want := range map[string]string{"": main, "fix/cart": fix, id("fix/cart"): fix, fix: fix, fix[:9]: fix} {
			if checks := must(f.Checks(ctx, ref)); checks.Commit != want || len(checks.Items) != 0 {
				t.Errorf("Checks(%q) = %+v, want none on %s", ref, checks, want)
			}
		}

		for _, ref := range []string{"nope", "abcdef012"} {
			_, err := f.Log(ctx, ref)
			wantError(t, err, "no branch or commit")
			_, err = f.Checks(ctx, ref)
			wantError(t, err, "no branch or commit")
		}
		_, err := f.PullRequest(ctx, "nope")
		wantError(t, err, "`prs` alone lists them")
	})
}

func TestEmptyRepository(t *testing.T) {
	source := t.TempDir()
	testenv.Git(t, source, "init", "-q")
	eachForge(t, source, nil, func(t *testing.T, f forge.Forge, _ func(string) string) {
		ctx := t.Context()
		wantList(t, must(f.Log(ctx, "")), subject)
		wantList(t, must(f.Branches(ctx)), nil)
		wantList(t, must(f.Folders(ctx, "changes")), itself)
		wantList(t, must(f.PullRequests(ctx)), nil)
		if checks := must(f.Checks(ctx, "")); checks.Commit != "" {
			t.Errorf("got %+v", checks)
		}
	})
}

func TestWhatIsCutSaysSo(t *testing.T) {
	source := testenv.Repo(t, nil)
	testenv.Git(t, source, "switch", "-qc", "big")
	testenv.Commit(t, source, "Add much", testenv.Files{"big.txt": strings.Repeat("a line of text\n", 10_000)})
	for range 30 {
		testenv.Git(t, source, "commit", "-q", "--allow-empty", "-m", "More")
	}
	testenv.Git(t, source, "switch", "-q", "main")
	head := testenv.Git(t, source, "rev-parse", "main")
	refs := testenv.Files{}
	for i := range 100 {
		refs[fmt.Sprint(".git/refs/heads/b", i)] = head + "\n"
	}
	testenv.Write(t, source, refs)

	eachForge(t, source, []string{"big"}, func(t *testing.T, f forge.Forge, id func(string) string) {
		if log := must(f.Log(t.Context(), "big")); !log.Cut || len(log.Items) != 30 {
			t.Errorf("log: %d items, cut: %v", len(log.Items), log.Cut)
		}
		if branches := must(f.Branches(t.Context())); !branches.Cut || len(branches.Items) != 100 {
			t.Errorf("branches: %d items, cut: %v", len(branches.Items), branches.Cut)
		}
		pull := must(f.PullRequest(t.Context(), id("big")))
		if d := pull.Diff; !d.Cut || len(d.Text) > 40_000 || !strings.HasSuffix(d.Text, "+a line of text\n") ||
			!pull.Commits.Cut {
			t.Errorf("diff: %d bytes, cut: %v; commits cut: %v", len(d.Text), d.Cut, pull.Commits.Cut)
		}
	})
}

func TestPlainBranches(t *testing.T) {
	source := testenv.Repo(t, testenv.Files{"a": "a\n"})
	git := func(args ...string) { testenv.Git(t, source, args...) }
	git("branch", "done")
	git("switch", "-qc", "updated")
	testenv.Commit(t, source, "Own work", testenv.Files{"own": "own\n", "huge": strings.Repeat("x\n", 1<<20)})
	git("switch", "-q", "--orphan", "unrelated")
	testenv.Commit(t, source, "Start afresh", testenv.Files{"b": "b\n"})
	git("switch", "-q", "main")
	testenv.Commit(t, source, "Move on", testenv.Files{"later": "later\n"})
	git("switch", "-q", "updated")
	git("merge", "-q", "--no-edit", "main")
	git("switch", "-q", "main")
	f := newWorld(t, source).open(t, "")

	if pull := must(f.PullRequest(t.Context(), "done")); pull.State != "merged" || pull.Diff.Text != "" {
		t.Errorf("a merged branch: %+v", pull)
	}
	if d := must(f.PullRequest(t.Context(), "unrelated")).Diff; !strings.Contains(d.Text, "+b\n") ||
		strings.Contains(d.Text, "-a\n") {
		t.Errorf("an unrelated branch: %+v", d)
	}
	d := must(f.PullRequest(t.Context(), "updated")).Diff
	if !strings.Contains(d.Text, "+own\n") || strings.Contains(d.Text, "later") ||
		!strings.Contains(d.Text, ": huge\n") || !d.Cut {
		t.Errorf("a branch that merged the base: %+v", d)
	}
	if _, err := f.Issues(t.Context()); !errors.Is(err, forge.ErrNoTracker) {
		t.Errorf("Issues: %v", err)
	}
}

func TestShallowClone(t *testing.T) {
	source := testenv.Repo(t, nil)
	testenv.Commit(t, source, "Second", nil)
	shallow := filepath.Join(t.TempDir(), "shallow")
	testenv.Git(t, source, "clone", "-q", "--depth=1", "file://"+source, shallow)
	f := newWorld(t, shallow).open(t, "git")
	if log := must(f.Log(t.Context(), "")); len(log.Items) != 1 || !log.Cut {
		t.Errorf("got %+v, want one commit and a cut", log)
	}
	wantList(t, must(f.PullRequests(t.Context())), nil)
}

func TestOpenChoosesTheForge(t *testing.T) {
	w := newWorld(t, testenv.Repo(t, nil))
	clone := func(origin string) string {
		dir := testenv.Repo(t, nil)
		testenv.Git(t, dir, "remote", "add", "origin", origin)
		return dir
	}
	for _, tc := range []struct {
		repo   config.Repo
		gitHub bool
	}{
		{config.Repo{Name: "other", URL: "https://github.com/acme/shop.git"}, true},
		{config.Repo{Name: "other", URL: "git@github.com:acme/shop.git"}, true},
		{config.Repo{Name: "other", URL: "ssh://git@ssh.github.com:443/acme/shop"}, true},
		{config.Repo{Name: "other", URL: clone("git@github.com:acme/shop.git")}, true},
		{config.Repo{Name: "shop", URL: clone("git@github.com:acme/shop.git"), Forge: "git"}, false},
		{config.Repo{Name: "shop", URL: clone("https://github.com.example/acme/shop.git")}, false},
		{config.Repo{Name: "shop", URL: testenv.Repo(t, nil)}, false},
		{config.Repo{Name: "shop", URL: testenv.Repo(t, nil), Forge: "github"}, true},
	} {
		_, err := must(w.forges.Open(t.Context(), tc.repo)).Issues(t.Context())
		if (err == nil) != tc.gitHub {
			t.Errorf("%+v: Issues gives %v, want GitHub: %v", tc.repo, err, tc.gitHub)
		}
	}
	for url, want := range map[string]string{
		"https://github.com/acme/shop/issues": "not a bare name",
		"https://github.com/acme/missing":     "404",
		filepath.Join(t.TempDir(), "gone"):    "could not open",
	} {
		_, err := w.forges.Open(t.Context(), config.Repo{Name: "shop", URL: url})
		wantError(t, err, want)
	}
}
