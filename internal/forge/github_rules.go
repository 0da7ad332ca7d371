package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-github/v62/github"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
)

// rule is a rule of a ruleset. go-github's own type cannot be used: it refuses a list with a type of rule that it
// does not know.
type rule struct {
	Type       string `json:"type"`
	Parameters struct {
		Methods    []string `json:"allowed_merge_methods"`
		Reviews    int      `json:"required_approving_review_count"`
		CodeOwners bool     `json:"require_code_owner_review"`
		Checks     []struct {
			Context string `json:"context"`
		} `json:"required_status_checks"`
	} `json:"parameters"`
}

type rules []rule

// rulesOf returns the rules on a branch. GitHub refuses the request if the account's plan has no rulesets.
func (g *gitHub) rulesOf(ctx context.Context, branch string) (rules, error) {
	found, err := list[rule](ctx, g.api, g.path+"/rules/branches/"+url.PathEscape(branch)+"?per_page=100", math.MaxInt)
	if isRefusal(err) {
		return nil, nil
	}
	return found.Items, err
}

func (rs rules) has(kind string) bool {
	return slices.ContainsFunc(rs, func(r rule) bool { return r.Type == kind })
}

// mergeMethods lists the merge methods that are allowed. A squash comes first: a change is one commit, and a squash
// also suits a linear history.
func (rs rules) mergeMethods(repo *github.Repository) []string {
	allowed := map[string]*bool{
		"squash": repo.AllowSquashMerge, "merge": repo.AllowMergeCommit, "rebase": repo.AllowRebaseMerge,
	}
	return slices.DeleteFunc([]string{"squash", "merge", "rebase"}, func(method string) bool {
		return allowed[method] != nil && !*allowed[method] || slices.ContainsFunc(rs, func(r rule) bool {
			return r.Type == "required_linear_history" && method == "merge" ||
				len(r.Parameters.Methods) > 0 && !slices.Contains(r.Parameters.Methods, method)
		})
	})
}

func (g *gitHub) rights(ctx context.Context, listed config.Repo, by config.Commits) (Rights, error) {
	repo, limits, err := g.writeLimits(ctx)
	if err != nil {
		return Rights{}, err
	}
	base := repo.GetDefaultBranch()
	onBase, err := g.rulesOf(ctx, base)
	if err != nil {
		return Rights{}, fmt.Errorf("its rules cannot be read: %w", err)
	}
	onOurs, err := g.rulesOf(ctx, fence.BranchPrefix+"build")
	if err != nil {
		return Rights{}, fmt.Errorf("its rules cannot be read: %w", err)
	}
	demands, err := g.protection(ctx, base)
	if err != nil {
		return Rights{}, fmt.Errorf("the protection of %s cannot be read: %w", base, err)
	}

	for _, r := range onBase {
		demands.reviews = demands.reviews || r.Parameters.Reviews > 0 || r.Parameters.CodeOwners
		for _, check := range r.Parameters.Checks {
			demands.checks = append(demands.checks, check.Context)
		}
		known := []string{
			"creation", "deletion", "non_fast_forward", "required_linear_history", "merge_queue",
			"required_signatures", "pull_request", "required_status_checks", "copilot_code_review",
		}
		if !slices.Contains(known, r.Type) {
			limits = append(limits, fmt.Sprintf("A ruleset on %s has the rule %s. A merge waits until that is met; "+
				"see that a build can meet it, or let the token's account bypass it.", base, r.Type))
		}
	}
	demands.signatures = demands.signatures || onBase.has("required_signatures") || onOurs.has("required_signatures")
	demands.noMethod = len(onBase.mergeMethods(repo)) == 0 && !onBase.has("merge_queue")
	for _, kind := range []string{"creation", "update", "non_fast_forward", "pull_request", "branch_name_pattern"} {
		if onOurs.has(kind) {
			limits = append(limits, fmt.Sprintf("A ruleset has the rule %s on the hub's own branches, "+
				"which can refuse its pushes; "+
				"exclude %s** from that ruleset.", kind, fence.BranchPrefix))
		}
	}
	if onBase.has("merge_queue") {
		limits = append(limits, base+" has a merge queue. The hub joins it, and cannot leave it: "+
			"after a `!stop`, take the pull request out by hand.")
	}
	return Rights{Forge: "GitHub", Limits: append(limits, demands.limits(listed, base, by)...)}, nil
}

// protection reads a branch protection rule. Anyone sees its checks, and only an administrator the rest.
func (g *gitHub) protection(ctx context.Context, base string) (demands, error) {
	path := g.path + "/branches/" + url.PathEscape(base)
	branch, _, err := get[struct {
		Protection github.Protection `json:"protection"`
	}](ctx, g.api, path)
	if err != nil && !isRefusal(err) {
		return demands{}, err
	}
	full, _, err := get[github.Protection](ctx, g.api, path+"/protection")
	if err != nil && !isRefusal(err) {
		return demands{}, err
	}
	reviews := full.GetRequiredPullRequestReviews()
	return demands{
		checks:     branch.Protection.GetRequiredStatusChecks().GetContexts(),
		reviews:    reviews != nil && (reviews.RequiredApprovingReviewCount > 0 || reviews.RequireCodeOwnerReviews),
		signatures: full.GetRequiredSignatures().GetEnabled(),
	}, nil
}

// writeLimits goes by the account's rights and a classic token's scopes. GitHub
// does not tell what a fine-grained token may write.
func (g *gitHub) writeLimits(ctx context.Context) (repo *github.Repository, limits []string, err error) {
	resp, err := g.api.open(ctx, g.path, "application/vnd.github+json")
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	repo = &github.Repository{}
	if err := json.NewDecoder(resp.Body).Decode(repo); err != nil {
		return nil, nil, fmt.Errorf("could not read GitHub's answer: %w; check github.api_url in config.yml", err)
	}
	header := resp.Header.Values("X-OAuth-Scopes")
	scopes := strings.Fields(strings.ReplaceAll(strings.Join(header, " "), ",", " "))
	lacks := func(scope string) bool { return header != nil && !slices.Contains(scopes, scope) }
	mayPush, told := repo.Permissions["push"]
	switch {
	case g.api.token == "":
		limits = append(limits,
			fmt.Sprintf("There is no token, so nothing can land; set %s or run `gh auth login`.", g.api.env))
	case repo.GetArchived():
		limits = append(limits, "It is archived, so nothing can land; unarchive it on GitHub.")
	case told && !mayPush:
		limits = append(limits, noPush)
	case lacks("repo") && (repo.GetPrivate() || lacks("public_repo")):
		limits = append(limits, "The token lacks the scope repo, so nothing can land; add that scope.")
	case lacks("workflow"):
		limits = append(limits, "The token lacks the scope workflow, "+
			"so a change to .github/workflows cannot be pushed; add that scope if one should.")
	}
	return repo, limits, nil
}
