package forge

import (
	"context"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
)

// host is a repository on a forge that has pull requests, issues and checks. Each method
// asks the forge's API one thing. What follows from the answers is the same on every forge.
type host interface {
	defaultBranch(ctx context.Context) (string, error)
	// resolve returns the commit that ref names now. An empty ref means the base, which in an empty repository resolves
	// to "".
	resolve(ctx context.Context, ref string) (string, error)
	// account returns the name and address of the token's account.
	account(ctx context.Context) (config.Commits, error)
	// rights only reads. An error means that the hub cannot work with the repository at all.
	rights(ctx context.Context, repo config.Repo, by config.Commits) (Rights, error)

	// pulls lists the open pull requests, newest first.
	pulls(ctx context.Context) (List[PullRequest], error)
	pull(ctx context.Context, number int) (hostedPull, error)
	// findPull returns the newest pull request of a branch, in any state. If there is none, the Number is zero.
	findPull(ctx context.Context, base, branch string) (hostedPull, error)
	createPull(ctx context.Context, base string, c Change) (hostedPull, error)
	describePull(ctx context.Context, number int, body string) error
	// pullCommits lists a pull request's commits, oldest first.
	pullCommits(ctx context.Context, number, limit int) (List[Commit], error)
	pullDiff(ctx context.Context, number int) (Diff, error)
	// merge asks for the merge of exactly pull.Commit. Its errors are those of Lander.Merge.
	merge(ctx context.Context, pull hostedPull, message string) error

	// checksOn reads all of a commit's checks, except the checks that a newer run has replaced.
	checksOn(ctx context.Context, commit string) (Checks, error)
	// failureLog returns the failing part of a check's log, or "" if the forge keeps none.
	failureLog(ctx context.Context, commit string, check Check) (string, error)

	// issues lists the open issues, newest first. A forge may ignore label, which may be empty.
	issues(ctx context.Context, label string, limit int) (List[Task], error)
	issue(ctx context.Context, number int) (Task, error)
	closeIssue(ctx context.Context, number int) error
	// events lists what has happened to an issue, oldest first.
	events(ctx context.Context, number int) (List[event], error)
	// comments lists the comments on an issue or on a pull request as a whole, oldest first.
	comments(ctx context.Context, number int) (List[Remark], error)
	// reviews lists a pull request's submitted reviews, and their comments on lines.
	reviews(ctx context.Context, number int) (List[Remark], error)
	comment(ctx context.Context, number int, body string) error
	editComment(ctx context.Context, id int64, body string) error
	// replyOnLine adds to the thread of a comment on a line.
	replyOnLine(ctx context.Context, number int, to Remark, body string) error
}

// hostedPull is a pull request with what landing needs to know of it.
type hostedPull struct {
	PullRequest
	body     string
	mergedAs string
	version  string // as in Pull
	untried  bool   // the forge has yet to work out whether it merges
	behind   bool   // the forge wants its branch to hold all of the base
	diverged bool   // its branch does not hold all of the base; known only for a merge
}

// event is an entry of an issue's timeline.
type event struct {
	id      int64
	actor   string
	at      time.Time
	label   string // the label that was set, if any
	renamed bool
}
