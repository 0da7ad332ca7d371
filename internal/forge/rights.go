package forge

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Rights is what the hub may do in a repository, as far as reading can show.
type Rights struct {
	Forge  string   // its name for people; empty for plain git
	Limits []string // what would keep a build from landing, each with its fix
}

const noPush = "The token's account may not push, so nothing can land; give it write access."

// Rights only reads. An error means that the hub cannot work with repo at all.
func (f *Forges) Rights(ctx context.Context, repo config.Repo) (rights Rights, err error) {
	h, err := f.host(ctx, repo)
	if err != nil {
		return Rights{}, err
	}
	by := repo.Commits.Or(f.config().Commits)
	if h != nil {
		if rights, err = hostedRights(ctx, h, repo, by); err != nil {
			return Rights{}, err
		}
	} else if len(repo.Reviewers) > 0 {
		rights.Limits = append(rights.Limits, "It is plain git, so `reviewers` and `issue_label` do nothing; "+
			"if it is on a Gitea, set `forge: gitea`.")
	}
	if _, onGitHub := h.(*gitHub); onGitHub && by.SigningKey == "" {
		return rights, nil // a fetch can take minutes, and the API has shown that the token can read the repository
	}

	git, err := f.fetchPlain(ctx, repo)
	if err != nil {
		return Rights{}, fmt.Errorf("%w; check its url in config.yml, and that this user may read it", err)
	}
	if head := git.mirror.Head(); head != "" && by.SigningKey != "" {
		_, err = f.Mirrors.Sign(ctx, git.repo, head, by)
	}
	return rights, err
}

func hostedRights(ctx context.Context, h host, repo config.Repo, by config.Commits) (Rights, error) {
	rights, err := h.rights(ctx, repo, by)
	if err != nil {
		return Rights{}, err
	}
	pulls, err := h.pulls(ctx)
	if err != nil {
		return Rights{}, fmt.Errorf("its pull requests cannot be read: %w", err)
	}
	checks, err := checksOf(ctx, h, "")
	if err == nil && len(pulls.Items) > 0 && len(repo.RequiredChecks) > 0 { // some checks run only on pull requests
		var onPull Checks
		onPull, err = h.checksOn(ctx, pulls.Items[0].Commit)
		checks.Items = append(checks.Items, onPull.Items...)
	}
	if err != nil {
		return Rights{}, fmt.Errorf("its checks cannot be read: %w", err)
	}
	limit := func(format string, args ...any) { rights.Limits = append(rights.Limits, fmt.Sprintf(format, args...)) }
	if checks.Note != "" {
		limit("%s A classic token with the scope repo sees them all.", checks.Note)
	}
	if absent, _ := unmet(repo.RequiredChecks, checks.Items); len(absent) > 0 && len(checks.Items) > 0 {
		var seen []string
		for _, check := range checks.Items {
			seen = append(seen, check.Name)
		}
		slices.Sort(seen)
		limit("required_checks has %q, but the base and the newest pull request show only %s. "+
			"A build waits for a check that never comes; "+
			"write the name as it is shown.", absent, prose.Line(fmt.Sprintf("%q", slices.Compact(seen)), 500))
	}
	if by.Name == "" || by.Email == "" {
		if _, err := h.account(ctx); isRefusal(err) {
			limit("The token's account cannot be read, so commits are from ratatoskr@localhost; " +
				"set `commits.name` and `commits.email`.")
		}
	}
	if repo.IssueLabel != "" {
		if _, err := h.issues(ctx, repo.IssueLabel, 1); err != nil {
			return Rights{}, fmt.Errorf("its issues cannot be read: %w", err)
		}
	}
	return rights, nil
}

// demands is what a forge wants before it merges into the base.
type demands struct {
	checks                        []string // names, or on Gitea globs
	reviews, signatures, noMethod bool
}

func (d demands) limits(repo config.Repo, base string, by config.Commits) (limits []string) {
	if d.noMethod {
		limits = append(limits, "No merge method is allowed, so nothing can land; "+
			"allow one in its settings and in every rule on "+base+".")
	}
	if d.signatures && by.SigningKey == "" {
		limits = append(limits, base+" takes only signed commits, so nothing can land; set `commits.signing_key`, "+
			"and add that key to the token's account.")
	}
	if d.reviews {
		limits = append(limits, base+" needs an approving review, so each merge waits for one, also after your `!yes`. "+
			"It must come from another account than the token's.")
	}
	unlisted := slices.DeleteFunc(slices.Clone(d.checks), func(pattern string) bool {
		return slices.ContainsFunc(repo.RequiredChecks, func(name string) bool {
			matches, _ := path.Match(strings.ReplaceAll(pattern, "/", " "), strings.ReplaceAll(name, "/", " "))
			return matches || name == pattern
		})
	})
	if len(unlisted) > 0 && len(repo.RequiredChecks) > 0 {
		limits = append(limits, fmt.Sprintf("%s needs the checks %q, which required_checks lacks. When one fails, "+
			"the build is not mended and cannot merge; add them.", base, unlisted))
	}
	return limits
}
