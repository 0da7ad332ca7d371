package readshell_test

import (
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
	"github.com/ratatoskr/ratatoskr/readshell"
)

func TestWhatReleaseNotesNeed(t *testing.T) {
	source := testenv.Repo(t, testenv.Files{"cart list.go": "one\ntwo\n", "long.txt": strings.Repeat("line\n", 400)})
	testenv.Git(t, source, "tag", "-am", "The first", "v1.0")
	testenv.Commit(t, source, "Add a cart\n\nPeople asked for it.", testenv.Files{"cart list.go": "one\n\ttwo carts\n"})
	cart := testenv.Git(t, source, "rev-parse", "HEAD")[:10]
	testenv.Git(t, source, "tag", "v1.1")
	testenv.Git(t, source, "tag", "a-tree", "HEAD^{tree}")
	testenv.Commit(t, source, "Add checkout", testenv.Files{"checkout.go": "pay\n"})
	cfg := &config.Config{Repos: map[string]config.Repo{"shop": {Name: "shop", URL: source, Forge: "git"}}}
	shell := readshell.New(forge.New(t.TempDir(), func() *config.Config { return &config.Config{} }))

	for request, c := range map[string]struct{ has, lacks string }{
		"tags shop":                   {"Tags of shop:\n- v1.1 " + cart + " Add a cart|\n- v1.0 | First commit", "a-tree"},
		"log shop v1.0":               {"First commit", "Add"},
		"log shop v1.0..v1.1":         {"Add a cart", "First commit|checkout"},
		"log shop v1.0...HEAD":        {"Add a cart|Add checkout", "First commit"},
		"log shop v1.1..":             {"Add checkout", "Add a cart"},
		"log shop main..v1.0":         {": none.", "cut"},
		"log shop v9..":               {`could not look|no branch or commit "v9"`, "none"},
		"diff shop " + cart:           {"> People asked for it.|-two\n+\ttwo carts", "pay"},
		"diff shop":                   {"Add checkout|+pay", "carts"},
		"diff shop v1.0":              {"First commit|+one", "carts"},
		"diff shop v1.0..":            {"+\ttwo carts|+pay", "+one"},
		"diff shop a-tree":            {"could not look|names no commit", "Diff"},
		"blame shop cart list.go":     {"\n" + cart + " (owner, |) 2: \ttwo carts|) 1: one", "cut"},
		"blame shop cart list.go:2-9": {") 2: \ttwo carts", "1: one"},
		"blame shop long.txt":         {") 300: line|goes on at path:301", ") 301:"},
		"blame shop long.txt:301":     {") 301: line|) 400: line", "cut"},
		"blame shop gone.go":          {"could not look|no such path", "Blame"},
	} {
		lookup, repo, arg := split(request)
		answer, err := shell.Read(t.Context(), cfg, lookup, repo, arg)
		got := answer.String()
		if err != nil {
			got = err.Error()
		}
		for part := range strings.SplitSeq(c.has, "|") {
			if !strings.Contains(got, part) {
				t.Errorf("%s lacks %q:\n%s", request, part, got)
			}
		}
		for part := range strings.SplitSeq(c.lacks, "|") {
			if strings.Contains(got, part) {
				t.Errorf("%s has %q:\n%s", request, part, got)
			}
		}
	}
}

func TestNoCopyIsMadeOfARepositoryThatIsNotListed(t *testing.T) {
	cfg := &config.Config{GitHub: config.GitHub{Owner: "acme"}}
	for _, request := range []string{"tags shop", "log shop v1..v2", "diff shop", "blame shop main.go"} {
		lookup, repo, arg := split(request)
		err := readshell.Check(cfg, lookup, repo, arg)
		if err == nil || !strings.Contains(err.Error(), "can add shop with `!repo add") {
			t.Errorf("%s: got %v", request, err)
		}
	}
}
