package forge

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
)

// checksOn reads every status that the commit has had, and keeps the newest of each name. The
// combined status would do that, but the SDK gives only its first page, and hides a bad answer.
func (g *gitea) checksOn(ctx context.Context, commit string) (Checks, error) {
	statuses, err := whole(pages(math.MaxInt, func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		return g.client(ctx).ListStatuses(g.owner, g.name, commit, sdk.ListStatusesOption{ListOptions: page})
	}))
	checks := Checks{Commit: commit, Items: []Check{}}
	slices.SortFunc(statuses, func(a, b *sdk.Status) int { return int(b.ID - a.ID) })
	for _, s := range statuses {
		if slices.ContainsFunc(checks.Items, func(c Check) bool { return c.Name == s.Context }) {
			continue
		}
		check := Check{
			Name: s.Context, State: checkState(string(s.State)), Detail: string(s.State), URL: s.TargetURL,
			output:  clip(s.Description, maxCommentBytes),
			stalled: s.Description == "Has been cancelled", // as Gitea Actions words it
		}
		if strings.HasPrefix(check.URL, "/") {
			check.URL = g.web.Scheme + "://" + g.web.Host + check.URL
		}
		checks.Items = append(checks.Items, check)
	}
	return checks, err
}

// failureLog finds the job of Gitea Actions whose page a status links to.
func (g *gitea) failureLog(ctx context.Context, commit string, check Check) (string, error) {
	if !strings.Contains(check.URL, "/actions/runs/") {
		return "", nil
	}
	client := g.client(ctx)
	page := sdk.ListOptions{Page: 1, PageSize: giteaPageSize}
	runs, err := answered(client.ListRepoActionRuns(g.owner, g.name,
		sdk.ListRepoActionRunsOptions{ListOptions: page, HeadSHA: commit}))
	if err != nil {
		return "", err
	}
	_, place, _ := strings.Cut(check.URL, "/actions/runs/")
	number, _, _ := strings.Cut(place, "/")
	for _, run := range runs.WorkflowRuns {
		if !strings.HasSuffix(run.HTMLURL, "/actions/runs/"+number) {
			continue
		}
		jobs, err := answered(client.ListRepoActionRunJobs(g.owner, g.name, run.ID,
			sdk.ListRepoActionJobsOptions{ListOptions: page}))
		if err != nil {
			return "", err
		}
		for _, job := range jobs.Jobs {
			if strings.HasSuffix(job.HTMLURL, "/actions/runs/"+place) {
				log, err := answered(client.GetRepoActionJobLogs(g.owner, g.name, job.ID))
				if err != nil {
					return "", err
				}
				return failingPart(bytes.NewReader(log))
			}
		}
	}
	return "", nil
}
