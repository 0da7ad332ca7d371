package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
)

var shop = config.Repo{Name: "shop", URL: "/srv/shop"}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAddRepoKeepsTheFile(t *testing.T) {
	const entry = "  shop:\n    url: /srv/shop\n"
	for _, tt := range []struct{ name, before, after string }{
		{"empty", "", "repos:\n" + entry},
		{"only comments", "# a\n\n# b", "# a\n\n# b\nrepos:\n" + entry},
		{"no section", "owner:   owner # me\n\n", "owner:   owner # me\n\nrepos:\n" + entry},
		{"null section", "repos: # none\n\nowner: owner\n", "repos: # none\n" + entry + "\nowner: owner\n"},
		{
			"in the middle",
			"repos:\n  a: {url: /a}  # first\n\n# who\nowner: owner\n",
			"repos:\n  a: {url: /a}  # first\n" + entry + "\n# who\nowner: owner\n",
		},
		{
			"after a script",
			"repos:\n  a:\n    url: /a\n    test: |\n      make\n      # done\n",
			"repos:\n  a:\n    url: /a\n    test: |\n      make\n      # done\n" + entry,
		},
		{"wide and CRLF", "repos:\r\n    a: {url: /a}\r\n",
			"repos:\r\n    a: {url: /a}\r\n    shop:\r\n      url: /srv/shop\r\n"},
		{"braces", "# top\nrepos: {} # none\nowner: owner\n",
			"# top\nrepos: {shop: {url: /srv/shop}} # none\nowner: owner\n"},
		{"written null", "# top\nrepos: ~ # none\n", "# top\nrepos:\n  # none\n" + entry},
		{"alias", "x-r: &r\n  a: {url: /a}\nrepos: *r\n", "x-r: &r\n  a: {url: /a}\n" + entry + "repos: *r\n"},
		{"document marks", "---\n# a\n", "---\n# a\nrepos:\n" + entry},
	} {
		t.Run(tt.name, func(t *testing.T) {
			dir := newHome(t, files{"config.yml": tt.before})
			for range 2 {
				equal(t, config.AddRepo(dir, shop), nil)
				equal(t, read(t, dir, "config.yml"), tt.after)
			}
		})
	}
}

func TestRefusedEditChangesNothing(t *testing.T) {
	const before = "repos: {shop: {url: /srv/shop}}\n"
	for _, tt := range []struct {
		want string
		edit func(dir string) error
	}{
		{"is taken", func(dir string) error { return config.AddRepo(dir, config.Repo{Name: "Shop", URL: "/other"}) }},
		{"no slash", func(dir string) error { return config.AddRepo(dir, config.Repo{Name: "a/b", URL: "/other"}) }},
		{"without a public key", func(dir string) error { return config.AddIdentity(dir, config.Identity{Handle: "x"}) }},
		{"is taken", func(dir string) error {
			return config.AddIdentity(dir, config.Identity{Handle: "Odin", Role: config.ChatAgent, Keys: []string{key("8")}})
		}},
		{"same key as owner", func(dir string) error {
			return config.AddIdentity(dir, config.Identity{Handle: "x", Role: config.ChatAgent, Keys: []string{key("1")}})
		}},
	} {
		dir := newHome(t, files{"config.yml": before})
		if err := tt.edit(dir); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("got %v, want %q", err, tt.want)
		}
		equal(t, read(t, dir, "config.yml")+read(t, dir, "identities.yml"), before+identities)
	}
}

func TestAddIdentityFollowsALinkAndKeepsTheMode(t *testing.T) {
	dir, target := newHome(t, nil), filepath.Join(t.TempDir(), "kept.yml")
	link := filepath.Join(dir, "identities.yml")
	equal(t, []error{os.Rename(link, target), os.Chmod(target, 0o664), os.Symlink(target, link)}, make([]error, 3))

	want := config.Identity{Handle: "123", Role: config.ChatAgent, Active: true, Keys: []string{key("4")},
		AuthTag: []string{"auth", "a", "", "b"}}
	for range 2 {
		equal(t, config.AddIdentity(dir, want), nil)
	}
	got, _ := load(t, dir).Identity("123")
	equal(t, got, want)
	if text := read(t, target); !strings.HasPrefix(text, identities) || !strings.Contains(text, npub("4")) {
		t.Errorf("the linked file holds:\n%s", text)
	}
	if info, err := os.Stat(target); err != nil || info.Mode() != 0o664 {
		t.Errorf("the file is now %v, %v", info, err)
	}
}

func TestEditsTakeTurns(t *testing.T) {
	dir := newHome(t, nil)
	var wg sync.WaitGroup
	for i := range 12 {
		wg.Go(func() { equal(t, config.AddRepo(dir, config.Repo{Name: fmt.Sprint("r", i), URL: "/srv/r"}), nil) })
	}
	wg.Wait()
	equal(t, len(load(t, dir).Repos), 12)
}

func TestArchiveChannelKeepsTheFile(t *testing.T) {
	const open = "channels:\n  general:   {id: g} # first\n\n"
	for _, tt := range []struct{ name, before, after string }{
		{"braces", "  old: {id: o, doel: é}\n", "  old: {archived: 2026-10-22, id: o, doel: é}\n"},
		{"lines", "  Old:\n     id: o # mine\n", "  Old:\n     archived: 2026-10-22\n     id: o # mine\n"},
		{"said to be open", "  old: {doel: é, gearchiveerd: 'no',   id: o}\n",
			"  old: {doel: é, gearchiveerd: '2026-10-22',   id: o}\n"},
		{"closed", "  old: {id: o, archived: true}\n", "  old: {id: o, archived: true}\n"},
	} {
		for _, end := range []string{"\n", "\r\n"} {
			t.Run(tt.name, func(t *testing.T) {
				dir := newHome(t, files{"channels.yml": strings.ReplaceAll(open+tt.before, "\n", end)})
				equal(t, config.ArchiveChannel(dir, "old", time.Date(2026, 10, 22, 0, 0, 0, 0, time.UTC)), nil)
				equal(t, read(t, dir, "channels.yml"), strings.ReplaceAll(open+tt.after, "\n", end))
			})
		}
	}
}

func TestSetDatabase(t *testing.T) {
	const line = "database: postgres://db/hub"
	for before, want := range map[string]string{
		"# Mine.\n":                    "# Mine.\n\n" + line + "\n",
		"sandbox:   none\n":            "sandbox:   none\n\n" + line + "\n",
		"database:\nsandbox: none\n":   line + "\nsandbox: none\n",
		"database: '' # SQLite\n":      line + " # SQLite\n",
		"{sandbox: none}\n":            "{sandbox: none, database: 'postgres://db/hub'}\n",
		"database: postgres://other\n": "database: postgres://other\n",
	} {
		dir := newHome(t, files{"config.yml": before})
		equal(t, config.SetDatabase(dir, "postgres://db/hub"), nil)
		equal(t, read(t, dir, "config.yml"), want)
	}
}

func TestSetCommandsKeepsTheFile(t *testing.T) {
	repo := shop
	repo.Setup, repo.SetupInputs, repo.Test = "make deps", []string{"*.lock", "deps"}, `run "a: b" # all`
	const (
		head  = "# mine\nrepos:\n\n  shop:\n"
		setup = "    setup: make deps\n    setup_inputs: ['*.lock', deps]\n"
		test  = "    test: 'run \"a: b\" # all'\n"
		url   = "    url:   /srv/shop\n"
	)
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	for _, tt := range []struct{ name, before, after string }{
		{"new keys", head + url, head + setup + test + url},
		{"CRLF", crlf(head + url), crlf(head + setup + test + url)},
		{
			"old values",
			head + url + "    setup: \"old\"  # why\n    setup_inputs: [a, b]\n    test: old\n",
			head + url + "    setup: \"make deps\"  # why\n    setup_inputs: ['*.lock', deps]\n" + test,
		},
		{
			"braces",
			"repos:\n  shop: {url: /srv/shop}  # one\n",
			"repos:\n  shop: {setup: make deps, setup_inputs: ['*.lock', deps], " +
				"test: 'run \"a: b\" # all', url: /srv/shop}  # one\n",
		},
		{
			"a script and a list",
			"repos:\n  shop:\n    url: /srv/shop\n    setup: |\n      a\n      b\n    setup_inputs:\n      - a\n",
			"repos:\n  shop:\n" + test + "    url: /srv/shop\n" + setup,
		},
		{
			"merged in",
			"x-all: &all {test: make}\nrepos:\n  shop:\n    <<: *all\n" + url,
			"x-all: &all {test: make}\nrepos:\n  shop:\n" + setup + test + "    <<: *all\n" + url,
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			dir := newHome(t, files{"config.yml": tt.before})
			for range 2 {
				equal(t, config.SetCommands(dir, repo), nil)
				equal(t, read(t, dir, "config.yml"), tt.after)
			}
		})
	}
}

func TestSetCommandsOfAnEntryWithNoKeys(t *testing.T) {
	const owner = "github: {owner: acme}\nrepos:\n"
	for _, entry := range []string{"  shop:\n", "  shop: {}\n"} {
		dir := newHome(t, files{"config.yml": owner + entry})
		repo := config.Repo{Name: "shop", URL: "https://github.com/acme/shop.git", Setup: "true", Test: "make"}
		equal(t, config.SetCommands(dir, repo), nil)
		equal(t, read(t, dir, "config.yml"), owner+"  shop:\n    setup: \"true\"\n    test: make\n")
	}
}

func TestSetCommandsChangesNoOtherRepository(t *testing.T) {
	repo := shop
	repo.Setup, repo.Test = "make deps", "make check"
	for before, want := range map[string]string{
		"repos:\n  shop: &s {url: /srv/shop}\n  blog: {<<: *s, url: /srv/blog}\n":          "by hand",
		"repos:\n  shop: {url: /srv/shop, setup: &s a}\n  blog: {url: /blog, setup: *s}\n": "by hand",
		"repos:\n  shop: {url: /srv/another}\n":                                            "no longer lists",
		"repos:\n":                                                                         "no longer lists",
	} {
		dir := newHome(t, files{"config.yml": before})
		if err := config.SetCommands(dir, repo); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", before, err, want)
		}
		equal(t, read(t, dir, "config.yml"), before)
	}
}
