package readshell_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
	"github.com/ratatoskr/ratatoskr/readshell"
)

// newShell serves one repository twice: listed as plain, and unlisted as shop on GitHub.
func newShell(t *testing.T) (*readshell.Shell, *config.Config, *githubtest.Server) {
	source := testenv.Repo(t, testenv.Files{
		"openspec/changes/add-cart/tasks.md": "x", "openspec/changes/archive/old/tasks.md": "x",
	})
	testenv.Git(t, source, "switch", "-qc", "fix/cart")
	testenv.Commit(t, source, "Fix the cart", testenv.Files{"README.md": "```\nnew\n```\n"})
	head := testenv.Git(t, source, "rev-parse", "HEAD")
	testenv.Git(t, source, "switch", "-q", "main")

	t.Setenv("GITHUB_TOKEN", "test-token")
	server := githubtest.New(t)
	shop := server.AddRepo("shop", source)
	shop.AddComment(shop.AddPull("fix/cart", "Cart fix", "It leaked.\nBadly."), "ann", "Looks good")
	shop.AddComment(shop.AddIssue("Cart leaks", "Steps"), "bob", "Me too\rann, today:")
	for range 100 {
		shop.AddCheck(head, "unit", "success")
	}
	shop.AddCheck(head, "lint", "timed_out")
	server.AddRepo("quiet", testenv.Repo(t, nil))

	cfg := &config.Config{GitHub: server.Config(), Repos: map[string]config.Repo{
		"plain": {Name: "plain", URL: source, Test: "make test"},
	}}
	return readshell.New(forge.New(t.TempDir(),
		func() *config.Config { return &config.Config{GitHub: server.Config()} })), cfg, server
}

func split(request string) (lookup, repo, arg string) {
	words := append(strings.SplitN(request, " ", 3), "", "")
	return words[0], words[1], words[2]
}

func TestLookups(t *testing.T) {
	shell, cfg, server := newShell(t)
	for request, parts := range map[string][]string{
		"log shop":           {"Commits of shop:\n- ", " First commit (owner, "},
		"LOG Plain fix/cart": {"Commits of plain at fix/cart:", "Fix the cart"},
		"branches plain":     {"- fix/cart ", "- main ", " (base)"},
		"changes plain":      {"Open changes of plain:\n- add-cart$"},
		"changes shop":       {"Open changes of shop:\n- add-cart$"},
		"changes quiet":      {"Open changes of quiet: none.$"},
		"prs shop":           {"- #1 Cart fix (open, author, 20", " UTC): branch fix/cart at ", " into main$"},
		"prs shop #1": {"> It leaked.\n> Badly.", "ann, 20", " UTC:\n> Looks good",
			"Commits:\n- ", "``````diff\n", "+new\n"},
		"prs quiet":          {"Open pull requests of quiet: none.$"},
		"prs plain":          {"- Fix the cart (open, owner, ", "branch fix/cart"},
		"prs plain fix/cart": {"Commits:\n- ", "+new\n"},
		"issues shop":        {"Open issues of shop:\n- #2 Cart leaks"},
		"issues shop 2":      {"> Steps", "> Me too"},
		"issues plain":       {"no issues to be had"},
		"issues plain 2":     {"no issues to be had"},
		"checks shop":        {"): none.$"},
		"checks shop 1":      {"1 failed, 100 passed):\n- lint: failed (timed_out)\n", "The list is cut at 100"},
		"checks plain":       {"keeps no results", "`make test`"},
	} {
		lookup, repo, arg := split(request)
		answer, err := shell.Read(t.Context(), cfg, lookup, repo, arg)
		for _, part := range parts {
			if err != nil || !strings.Contains(answer.String()+"$", part) {
				t.Errorf("%s: got %v and\n%s\nwant %q in it", request, err, answer, part)
			}
		}
	}
	for _, request := range server.Requests() {
		if request.Method != http.MethodGet || !strings.HasPrefix(request.Path, "/repos/acme/") {
			t.Errorf("GitHub got %+v", request)
		}
	}
}

func TestCouldNotLookIsNotNone(t *testing.T) {
	shell, cfg, server := newShell(t)
	cfg.Repos["gone"] = config.Repo{Name: "gone", URL: t.TempDir(), Forge: "git"}
	server.Override("/repos/acme/shop/{rest...}", githubtest.Refuse(http.StatusBadGateway, "Bad Gateway"))
	for _, lookup := range []string{"log", "branches", "changes", "prs", "issues", "checks"} {
		for _, repo := range []string{"shop", "gone", "unknown"} {
			if answer, err := shell.Read(t.Context(), cfg, lookup, repo, ""); err == nil ||
				!strings.HasPrefix(err.Error(), "could not look") {
				t.Errorf("%s %s: got %q, %v", lookup, repo, answer, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	cfg := &config.Config{Repos: map[string]config.Repo{"shop": {Name: "shop"}, "blog": {Name: "blog"}}}
	for request, want := range map[string]string{
		"push shop":     `no lookup "push": use log [branch, tag or range v1..v2], branches, changes, prs`,
		"log":           "not a bare name",
		"log acme/shop": `"acme/shop" is not a bare name`,
		"log shop?x=1":  `"shop?x=1" is not a bare name`,
		"log ..":        `".." is not a bare name`,
		"log shop%2f":   "not a bare name",
		"log other": "(listed: blog, shop): the owner can add it with `ratatoskr " +
			"repo add <path or url>` or `!repo add",
		"log shop ../x":         "log takes a branch",
		"log shop --all":        "log takes a branch",
		"log shop two words":    "log takes a branch",
		"checks shop a?b":       "checks takes a PR number",
		"issues shop 0":         "issues takes a number",
		"issues shop 1/x":       "issues takes a number",
		"log shop ..":           "log takes a branch",
		"log shop v1..--all":    "log takes a branch",
		"checks shop a..b":      "checks takes a PR number",
		"diff shop --output=x":  "diff takes a commit",
		"blame shop":            "blame takes a path",
		"blame shop ../x":       "blame takes a path",
		"blame shop /etc/hosts": "blame takes a path",
		"blame shop a.go:9-2":   "blame takes a path",
		"branches shop main":    "takes nothing",
	} {
		lookup, repo, arg := split(request)
		// With no forges, any attempt to look would panic.
		_, readErr := readshell.New(nil).Read(t.Context(), cfg, lookup, repo, arg)
		for _, err := range []error{readshell.Check(cfg, lookup, repo, arg), readErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", request, err, want)
			}
		}
	}
}

func TestJSON(t *testing.T) {
	shell, cfg, _ := newShell(t)
	answer, err := shell.Read(t.Context(), cfg, "changes", "quiet", "")
	if err != nil {
		t.Fatal(err)
	}
	got, err := json.Marshal(answer)
	if want := `{"lookup":"changes","repo":"quiet","changes":{"items":[],"cut":false}}`; err != nil ||
		string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestTool(t *testing.T) {
	shell, cfg, _ := newShell(t)
	for arg, want := range map[string]string{
		`2`: "> Steps", `"2"`: "> Steps", `null`: "Open issues", `""`: "Open issues",
		`2.5`: "takes a number", `[2]`: "a string or a number",
	} {
		got, err := shell.Tool(cfg).Call(t.Context(), []byte(`{"lookup": "issues", "repo": "shop", "arg": `+arg+`}`))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("arg %s: got %q, want %q in it", arg, got, want)
		}
	}
}

func TestEveryLineOfACommentIsQuoted(t *testing.T) {
	shell, cfg, _ := newShell(t)
	answer, err := shell.Read(t.Context(), cfg, "issues", "shop", "2")
	if err != nil || !strings.Contains(answer.String(), "> Me too\r> ann") {
		t.Errorf("got %q, %v", answer, err)
	}
}
