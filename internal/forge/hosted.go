package forge

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
)

// shortSHA is the length from which a string of digits names a commit, not a pull request.
const shortSHA = 7

// hosted is the Forge of a repository on GitHub or Gitea.
type hosted struct {
	code
	host host
}

func (h hosted) Issues(ctx context.Context) (List[Issue], error) {
	tasks, err := h.host.issues(ctx, "", maxItems)
	return convert(tasks, func(t Task) Issue { return t.Issue }), err
}

func (h hosted) Issue(ctx context.Context, number int) (IssueDetail, error) {
	task, err := Tracker{h.host}.Task(ctx, number)
	if err != nil {
		return IssueDetail{}, err
	}
	comments, err := h.host.comments(ctx, number)
	return IssueDetail{task.Issue, discussion(task.Body, comments)}, err
}

func (h hosted) PullRequests(ctx context.Context) (List[PullRequest], error) {
	return h.host.pulls(ctx)
}

func (h hosted) PullRequest(ctx context.Context, id string) (PullRequestDetail, error) {
	number, err := strconv.Atoi(id)
	if err != nil {
		return PullRequestDetail{}, fmt.Errorf(
			"on a forge a pull request goes by its number, not by %q: `prs` alone lists them", id)
	}
	pull, err := h.host.pull(ctx, number)
	if err != nil {
		return PullRequestDetail{}, fmt.Errorf("pull request %d: %w", number, err)
	}

	detail := PullRequestDetail{PullRequest: pull.PullRequest}
	var comments, reviews List[Remark]
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		comments, err = h.host.comments(ctx, number)
		return err
	})
	group.Go(func() (err error) {
		reviews, err = h.host.reviews(ctx, number)
		return err
	})
	group.Go(func() (err error) {
		detail.Commits, err = h.host.pullCommits(ctx, number, maxCommits)
		return err
	})
	group.Go(func() (err error) {
		detail.Diff, err = h.host.pullDiff(ctx, number)
		return err
	})
	if err := group.Wait(); err != nil {
		return PullRequestDetail{}, err
	}
	detail.Discussion = discussion(pull.body, comments, reviews)
	return detail, nil
}

func (h hosted) Checks(ctx context.Context, ref string) (Checks, error) {
	return checksOf(ctx, h.host, ref)
}

func checksOf(ctx context.Context, h host, ref string) (Checks, error) {
	if number, err := strconv.Atoi(ref); err == nil && len(ref) < shortSHA {
		pull, err := h.pull(ctx, number)
		if err != nil {
			return Checks{}, fmt.Errorf("pull request %d: %w", number, err)
		}
		return h.checksOn(ctx, pull.Commit)
	}
	commit, err := h.resolve(ctx, ref)
	if err != nil || commit == "" {
		return Checks{Items: []Check{}}, err
	}
	return h.checksOn(ctx, commit)
}

// inOrder merges lists of remarks, oldest first.
func inOrder(lists ...List[Remark]) (all List[Remark]) {
	for _, l := range lists {
		all.Items, all.Cut = append(all.Items, l.Items...), all.Cut || l.Cut
	}
	slices.SortStableFunc(all.Items, func(a, b Remark) int { return a.Time.Compare(b.Time) })
	return all
}

// discussion keeps the latest remarks, which say where things stand.
func discussion(body string, lists ...List[Remark]) Discussion {
	all := inOrder(lists...)
	n := len(all.Items)
	latest := List[Remark]{Items: all.Items[max(0, n-maxComments):], Cut: all.Cut || n > maxComments}
	return Discussion{Body: clip(body, maxBodyBytes), Comments: convert(latest, func(r Remark) Comment {
		return Comment{Author: r.Author, Time: r.Time, About: r.About(), Body: clip(r.Body, maxCommentBytes)}
	})}
}
