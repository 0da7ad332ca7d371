package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/google/go-github/v62/github"
)

type mergeRequest struct {
	SHA     string `json:"sha"`
	Message string `json:"commit_message"`
	Method  string `json:"merge_method"`
}

func (r *Repo) mergePull(t *thread, x exchange) {
	request, ok := decode[mergeRequest](x)
	if !ok {
		return
	}
	r.follow(t)
	refusal := r.violation(t)
	if r.rules.Queue {
		refusal = "Repository rule violations found\n\nChanges must be made through the merge queue"
	} else if len(r.rules.Methods) > 0 && !slices.Contains(r.rules.Methods, request.Method) {
		refusal = "This merge method is not allowed by a ruleset."
	}
	if refusal != "" {
		x.refuse(http.StatusMethodNotAllowed, refusal)
		return
	}
	if status, message := r.merge(t, request); status != http.StatusOK {
		x.refuse(status, message)
		return
	}
	reply(x, http.StatusOK, github.PullRequestMergeResult{
		SHA: new(r.head(t.base)), Merged: new(true), Message: new("Pull Request successfully merged"),
	})
}

// merge takes whatever the head is when no commit is named, as GitHub does. A
// rebase gives one commit, like a squash.
func (r *Repo) merge(t *thread, request mergeRequest) (status int, message string) {
	r.follow(t)
	method := cmp.Or(request.Method, "merge")
	switch {
	case !t.isOpen():
		return http.StatusMethodNotAllowed, "Pull Request is not mergeable"
	case request.SHA != "" && request.SHA != cmp.Or(t.lagging, t.head):
		return http.StatusConflict, "Head branch was modified. Review and try the merge again."
	case !slices.Contains(r.methods, method):
		return http.StatusMethodNotAllowed, "This merge method is not allowed on this repository."
	}
	base := r.head(t.base)
	tree := r.line("merge-tree", "--write-tree", base, t.head)
	t.mergeable = new(tree != "")
	if tree == "" {
		return http.StatusMethodNotAllowed, "Pull Request is not mergeable"
	}
	text := fmt.Sprintf("%s (#%d)\n\n%s", t.issue.GetTitle(), t.issue.GetNumber(), request.Message)
	args := []string{"commit-tree", tree, "-m", text, "-p", base}
	if method == "merge" {
		args = append(args, "-p", t.head)
	}
	if !r.move(t.base, base, r.line(args...)) {
		return http.StatusMethodNotAllowed, "Base branch was modified. Review and try the merge again."
	}
	t.mergedAs = r.head(t.base)
	t.issue.State, t.mergedAt, t.mergeable = new("closed"), r.tick(), nil
	r.closeIssuesOf(t)
	return http.StatusOK, ""
}
