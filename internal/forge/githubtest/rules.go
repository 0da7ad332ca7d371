package githubtest

import (
	"net/http"
	"slices"

	"github.com/google/go-github/v62/github"
)

// Rules is a ruleset on the default branch.
type Rules struct {
	Methods  []string // allowed_merge_methods; empty for all
	Reviews  int      // how many reviews must approve
	Checks   []string // the checks that must pass
	UpToDate bool     // a branch must hold all of the base
	Signed   bool     // reported in the rules, but not enforced
	Queue    bool
}

// SetRules replaces the repository's ruleset.
func (r *Repo) SetRules(rules Rules) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	r.rules = rules
}

func (r *Repo) listRules(x exchange) {
	type parameters struct {
		Methods []string                          `json:"allowed_merge_methods,omitempty"`
		Reviews int                               `json:"required_approving_review_count,omitempty"`
		Checks  []github.RuleRequiredStatusChecks `json:"required_status_checks,omitempty"`
		Strict  bool                              `json:"strict_required_status_checks_policy,omitempty"`
	}
	type rule struct {
		Type       string     `json:"type"`
		Parameters parameters `json:"parameters,omitzero"`
	}
	var rules []rule
	add := func(holds bool, kind string, p parameters) {
		if holds && x.req.PathValue("branch") == r.base() {
			rules = append(rules, rule{kind, p})
		}
	}
	var checks []github.RuleRequiredStatusChecks
	for _, name := range r.rules.Checks {
		checks = append(checks, github.RuleRequiredStatusChecks{Context: name})
	}
	add(len(r.rules.Methods)+r.rules.Reviews > 0, "pull_request",
		parameters{Methods: r.rules.Methods, Reviews: r.rules.Reviews})
	add(len(checks) > 0 || r.rules.UpToDate, "required_status_checks",
		parameters{Checks: checks, Strict: r.rules.UpToDate})
	add(r.rules.Signed, "required_signatures", parameters{})
	add(r.rules.Queue, "merge_queue", parameters{})
	replyPage(x, rules)
}

func (r *Repo) isBehind(t *thread) bool {
	return r.rules.UpToDate && t.isOpen() && r.line("merge-base", r.head(t.base), t.head) != r.head(t.base)
}

// violation is the rule that keeps a pull request from merging, in GitHub's words, or "".
func (r *Repo) violation(t *thread) string {
	approvals := 0
	for _, review := range t.reviews {
		if review.GetState() == "APPROVED" {
			approvals++
		}
	}
	for _, name := range r.rules.Checks {
		passes := func(c Check) bool { return c.Name == name && c.Result == "success" }
		if r.isBehind(t) || !slices.ContainsFunc(r.checksOn(t.head), passes) {
			return `Repository rule violations found` + "\n\n" + `Required status check "` + name + `" is expected.`
		}
	}
	switch {
	case r.isBehind(t):
		return "Head branch is out of date"
	case approvals < r.rules.Reviews:
		return "Repository rule violations found\n\nAt least 1 approving review is required by reviewers with write access."
	}
	return ""
}

// queueAnswer is where a request to join the merge queue stands.
type queueAnswer struct {
	Status  string `json:"status"`
	Details struct {
		Message string `json:"message"`
		UUID    string `json:"uuid,omitempty"`
	} `json:"details"`
}

// enqueue answers before it acts, so the outcome must be asked for.
func (r *Repo) enqueue(t *thread, x exchange) {
	request, ok := decode[mergeRequest](x)
	if !ok {
		return
	}
	r.follow(t)
	if t.queued == t.head {
		reply(x, http.StatusOK, queueAnswer{Status: "enqueued"})
		return
	}
	t.joining = queueAnswer{Status: "failed"}
	switch {
	case request.SHA != t.head: // the fake also refuses a missing SHA, which GitHub would accept
		t.joining.Details.Message = "Head branch was modified."
	case r.violation(t) != "":
		t.joining.Details.Message = r.violation(t)
	default:
		t.queued, t.joining.Status = t.head, "enqueued"
	}
	answer := queueAnswer{Status: "pending"}
	answer.Details.UUID = "630b9d5e-3f2a-4f7e-8b0c-2d5f9a8c1e42"
	reply(x, http.StatusAccepted, answer)
}

// Queued returns the commit with which a pull request is in the merge queue, or "".
func (r *Repo) Queued(number int) (commit string) {
	r.byHand(number, func(t *thread) { commit = t.queued })
	return commit
}

// UpdateBranch presses the button of that name, and returns the merge commit.
func (r *Repo) UpdateBranch(number int) (commit string) {
	r.byHand(number, func(t *thread) {
		base := r.head(t.base)
		tree := r.line("merge-tree", "--write-tree", t.head, base)
		commit = r.line("commit-tree", tree, "-p", t.head, "-p", base, "-m", "Merge branch 'main'")
		if !r.move(t.branch, t.head, commit) {
			r.server.t.Errorf("could not update the branch of #%d", number)
		}
	})
	return commit
}
