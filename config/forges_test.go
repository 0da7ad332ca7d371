package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
)

func TestARepositorysForge(t *testing.T) {
	c := load(t, newHome(t, files{"config.yml": `commits: {name: Night Shift, signing_key: 0123456789ABCDEF}
repos:
  shop: {url: "https://git.example/acme/shop", forge: Forgejo, reviewers: ["@Ann", "bot[bot]"], ` +
		`issue_label: build, commits: {email: a@b.c}}
`}))
	shop := c.Repos["shop"]
	equal(t, shop.Forge, "gitea")
	equal(t, []bool{shop.IsReviewer("ANN"), shop.IsReviewer("bot[bot]"), shop.IsReviewer("bot"), shop.IsReviewer("")},
		[]bool{true, true, false, false})
	equal(t, shop.Poll(), time.Minute)
	equal(t, shop.Commits.Or(c.Commits),
		config.Commits{Name: "Night Shift", Email: "a@b.c", SigningKey: "0123456789ABCDEF"})
}

func TestFaultsInARepositorysForge(t *testing.T) {
	for keys, want := range map[string]string{
		"issue_label: build":                          "needs `reviewers`",
		"forge: git, reviewers: [ann]":                "plain git has no reviews",
		"reviewers: [Ann Smith]":                      "is no login",
		"poll_seconds: 0":                             "poll_seconds",
		"api_url: 'https://git.example'":              "only for `forge: gitea`",
		"channel: nowhere":                            "#nowhere is not in channels.yml",
		"commits: {name: 'Ann <ann@example.com>'}":    "the name alone",
		"commits: {signing_key: ssh-ed25519 AAAA/AA}": "the path of an SSH key",
	} {
		_, err := config.Load(newHome(t, files{"config.yml": "repos:\n  shop: {url: /srv/shop, " + keys + "}\n"}))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "AAAA") {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}
