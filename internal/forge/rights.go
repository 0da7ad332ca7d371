package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-github/v62/github"

	"github.com/ratatoskr/ratatoskr/config"
)

// Rights is what the hub may do in a repository, as far as reading can show.
type Rights struct {
	GitHub bool
	Limits []string // each with its fix
}

// Rights only reads. An error means that the hub cannot work with repo at all.
func (f *Forges) Rights(ctx context.Context, repo config.Repo) (Rights, error) {
	at, err := f.locate(ctx, repo)
	if err != nil {
		return Rights{}, err
	}
	if !at.onGitHub() {
		_, err := f.Mirrors.Fetch(ctx, repo)
		if err != nil {
			err = fmt.Errorf("%w; check its url in config.yml, and that this user may read it", err)
		}
		return Rights{}, err
	}
	g, err := f.gitHub(ctx, at)
	if err != nil {
		return Rights{}, err
	}
	limits, err := g.writeLimits(ctx)
	if err != nil {
		return Rights{}, err
	}
	if _, _, err := get[[]json.RawMessage](ctx, g.api, g.path+"/pulls?per_page=1"); err != nil {
		return Rights{}, fmt.Errorf("its pull requests cannot be read: %w", err)
	}
	checks, err := g.Checks(ctx, "")
	if err != nil {
		return Rights{}, fmt.Errorf("its checks cannot be read: %w", err)
	}
	if checks.Note != "" {
		limits = append(limits, checks.Note+" A classic token with the scope repo sees them all.")
	}
	return Rights{GitHub: true, Limits: limits}, nil
}

// writeLimits goes by the account's rights and a classic token's scopes. GitHub
// does not tell what a fine-grained token may write.
func (g *gitHub) writeLimits(ctx context.Context) (limits []string, err error) {
	resp, err := g.api.open(ctx, g.path, "application/vnd.github+json")
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var repo github.Repository
	if err := json.NewDecoder(resp.Body).Decode(&repo); err != nil {
		return nil, fmt.Errorf("could not read GitHub's answer: %w; check github.api_url in config.yml", err)
	}
	header := resp.Header.Values("X-OAuth-Scopes")
	scopes := strings.Fields(strings.ReplaceAll(strings.Join(header, " "), ",", " "))
	lacks := func(scope string) bool { return header != nil && !slices.Contains(scopes, scope) }
	mayPush, told := repo.Permissions["push"]
	switch {
	case g.api.token == "":
		limits = append(limits, fmt.Sprintf("There is no token, so nothing can land; set %s or run `gh auth login`.", g.api.env))
	case repo.GetArchived():
		limits = append(limits, "It is archived, so nothing can land; unarchive it on GitHub.")
	case told && !mayPush:
		limits = append(limits, "The token's account may not push, so nothing can land; give it write access.")
	case lacks("repo") && (repo.GetPrivate() || lacks("public_repo")):
		limits = append(limits, "The token lacks the scope repo, so nothing can land; add that scope.")
	case lacks("workflow"):
		limits = append(limits, "The token lacks the scope workflow, so a change to .github/workflows cannot be pushed; add that scope if one should.")
	}
	return limits, nil
}
