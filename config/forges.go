package config

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Poll is how long the hub waits, at most, between two looks at r's forge.
func (r Repo) Poll() time.Duration { return time.Duration(cmp.Or(r.PollSeconds, 60)) * time.Second }

// IsReviewer reports whether a login on r's forge is one of its Reviewers.
func (r Repo) IsReviewer(login string) bool {
	return login != "" && slices.Contains(r.Reviewers, strings.ToLower(login))
}

// ChannelOf returns the open channel for news of the builds that r's forge starts: r's own channel,
// else the first channel in which the hub's agent answers, else the escalation channel.
func (c *Config) ChannelOf(r Repo) Channel {
	if own, ok := c.Channel(r.Channel); ok && !own.Archived {
		return own
	}
	hub := c.Hub()
	hubAnswers := func(ch Channel) bool { return !ch.Archived && hub != "" && ch.DefaultAgent == hub }
	if channel, ok := find(c.Channels, hubAnswers); ok {
		return channel
	}
	escalation, _ := c.Channel(c.Escalation)
	return escalation
}

// SigningKeyFiles lists the SSH keys that sign commits, which no agent may read.
func (c *Config) SigningKeyFiles() []string {
	keys := []string{c.Commits.SigningKey}
	for _, repo := range c.Repos {
		keys = append(keys, repo.Commits.SigningKey)
	}
	return slices.DeleteFunc(keys, func(key string) bool { return !filepath.IsAbs(key) })
}

// Or returns c with the keys that it leaves out taken from other.
func (c Commits) Or(other Commits) Commits {
	return Commits{cmp.Or(c.Name, other.Name), cmp.Or(c.Email, other.Email), cmp.Or(c.SigningKey, other.SigningKey)}
}

var (
	forgeLogin = regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]*(\[bot\])?$`)
	address    = regexp.MustCompile(`^[^\s<>@]+@[^\s<>@]+$`)
	openPGPKey = regexp.MustCompile(`^(0x)?[0-9A-Fa-f]{8,64}!?$`)
)

// readForge checks the keys of a repository that are about its forge.
func readForge(f *file, place string, r *Repo) {
	r.Forge = f.keyword(at(place, "forge"), r.Forge, "git", "github", "gitea", "forgejo")
	if r.Forge == "forgejo" {
		r.Forge = "gitea"
	}
	f.checkURL(at(place, "api_url"), r.APIURL, "http", "https")
	if r.APIURL != "" && r.Forge != "gitea" {
		f.fail(at(place, "api_url"), "is only for `forge: gitea`; GitHub's is github.api_url")
	}
	f.checkVariable(at(place, "token_env"), r.TokenEnv)
	r.Commits = readCommits(f, at(place, "commits"), r.Commits)

	for i, login := range r.Reviewers {
		r.Reviewers[i] = fold(login, "@")
		if !forgeLogin.MatchString(r.Reviewers[i]) {
			f.fail(at(place, "reviewers"), "%q is no login on a forge; list them as in [ann, bob]", login)
		}
	}
	switch {
	case r.Forge == "git" && len(r.Reviewers) > 0:
		f.fail(at(place, "reviewers"), "plain git has no reviews or issues; remove it, or set `forge` to github or gitea")
	case r.IssueLabel != "" && len(r.Reviewers) == 0:
		f.fail(at(place, "issue_label"), "needs `reviewers`: the logins on the forge whose label counts")
	case strings.Contains(r.IssueLabel, ","):
		f.fail(at(place, "issue_label"), "must be one label, with no comma")
	}
	if seconds := at(place, "poll_seconds"); f.has(seconds) {
		f.checkPositive(seconds, float64(r.PollSeconds))
	}
	r.Channel = fold(r.Channel, "#")
}

// readCommits never quotes the signing key in a fault, because the owner may have pasted the key itself.
func readCommits(f *file, place string, c Commits) Commits {
	if strings.ContainsAny(c.Name, "<>\n\x00") {
		f.fail(at(place, "name"), "must be the name alone, on one line; the address goes in email")
	}
	if c.Email != "" && !address.MatchString(c.Email) {
		f.fail(at(place, "email"), "%q must be an address such as hub@example.com", c.Email)
	}
	switch key := c.SigningKey; {
	case key == "" || openPGPKey.MatchString(key):
	case strings.Contains(key, "/") && !strings.Contains(key, "-----") && !strings.HasPrefix(key, "ssh-"):
		c.SigningKey = f.path(at(place, "signing_key"), key)
	default:
		f.fail(at(place, "signing_key"),
			"must be the path of an SSH key, such as ~/.ssh/id_ed25519, or the id of an OpenPGP key")
	}
	return c
}

// checkRepoChannels accepts a closed channel, so that a repository never stops the owner from closing a channel.
func (c *Config) checkRepoChannels(settings *file) {
	for name, repo := range c.Repos {
		if _, ok := c.Channel(repo.Channel); !ok && repo.Channel != "" {
			settings.fail(at("repos", name)+".channel", "#%s is not in channels.yml; name a channel that is", repo.Channel)
		}
	}
}
