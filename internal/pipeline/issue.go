package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

func issueSubject(repo string, number int) string { return fmt.Sprintf("issue %s %d", repo, number) }

// readIssue makes an issue the task, and then waits for the issues that it depends on. It runs on the hub, which has
// the forge's token.
func (s *step) readIssue(ctx context.Context, b build.Build) (build.Outcome, error) {
	repo := s.source.repo
	tracker, err := s.landings.Forges.Tracker(ctx, repo)
	if errors.Is(err, forge.ErrNoTracker) {
		return nil, fmt.Errorf(
			"%s is plain git, which has no issues; write the task out, or set its `forge` in config.yml", b.Repo)
	}
	if err != nil {
		return nil, err
	}
	task, err := tracker.Task(ctx, b.Issue)
	switch {
	case err != nil:
		return nil, s.forgeTrouble(err)
	case task.State != "open":
		return build.Held{Next: jobs.Stopped(fmt.Sprintf("Not built (%s): the issue is closed.", s.job.Title))}, nil
	case b.Label != nil && !task.HasLabel(repo.IssueLabel):
		why := fmt.Sprintf("Not built (%s): the issue no longer has the label.", s.job.Title)
		return build.Held{Next: jobs.Stopped(why)}, nil
	case b.Task == "":
		return s.acceptIssue(ctx, b, tracker, task)
	}
	return s.awaitNeeds(ctx, b, tracker)
}

// forgeTrouble turns a forge's error into a wait and another try. It returns a refusal unchanged.
func (s *step) forgeTrouble(err error) error {
	if errors.As(err, new(*forge.RefusedError)) {
		return err
	}
	reason := fmt.Sprintf("It keeps trying to reach %s: %v", s.source.repo.Name, err)
	return &interruption{build.Held{Next: jobs.Wait(s.source.repo.Poll(), reason)}, reason}
}

// acceptIssue makes the issue's text the task, after asking the owner if that is needed. The request holds the whole
// text, so that an edit of the issue makes a new request.
func (s *step) acceptIssue(
	ctx context.Context, b build.Build, tracker forge.Tracker, task forge.Task,
) (build.Outcome, error) {
	comments, err := tracker.Comments(ctx, b.Issue)
	if err != nil {
		return nil, s.forgeTrouble(err)
	}
	text, err := issueText(s.source.repo, task, comments)
	if err != nil {
		return nil, err
	}
	needs, elsewhere := dependencies(task, text)
	var why string
	switch {
	case b.Typed:
	case b.Label != nil && (b.Label.Edited || b.Label.Digest != digestOf(task)):
		why = "the issue or its label may have been edited after it was labelled"
	case len(elsewhere) > 0:
		why = "it depends on " + prose.Line(strings.Join(elsewhere, ", "), 200) +
			", which the hub cannot wait for in another repository"
	case !s.source.repo.AllowsDispatch():
		why = b.Repo + " does not have `dispatch: allow`"
	}
	if why != "" {
		asker := s.job.Voice + " asks for it"
		if b.Label != nil {
			asker = b.Label.By + " labelled it"
		}
		approved, next, err := approval.Await(ctx, s.job, s.state.Config, approval.Request{
			Kind:   store.ToRun,
			Action: fmt.Sprintf("This issue of %s will be built:\n%s", b.Repo, prose.Quote(text)),
			Detail: fmt.Sprintf("%s wrote it, and %s: %s\nYou are asked because %s. Its merge needs another `!yes`.",
				task.Author, asker, task.URL, why),
		})
		if !approved {
			return build.Held{Next: next.Within(s.source.repo.Poll())}, err
		}
	}
	s.job.Write(func(tx *store.Tx) error {
		tx.VoidApprovals(s.job.ID) // a change of settings may have made an open request needless
		return nil
	})
	return build.IssueRead{Task: text, Needs: needs}, nil
}

// awaitNeeds waits for the issues that this issue depends on. Like a step of a plan, the build may start on top of a
// finished commit that has yet to merge.
func (s *step) awaitNeeds(ctx context.Context, b build.Build, tracker forge.Tracker) (build.Outcome, error) {
	var after, open []string
	for _, number := range b.Needs {
		isOpen, err := tracker.IsOpen(ctx, number)
		if err != nil {
			return nil, s.forgeTrouble(fmt.Errorf("it depends on #%d, and %w", number, err))
		}
		if !isOpen {
			continue
		}
		err = s.job.View(ctx, func(tx *store.Tx) error {
			latest, lower, err := s.buildOfIssue(tx, b.Repo, number)
			if err == nil && (lower.IsReady() || lower.Rests() && !latest.State.Ended()) {
				after = append(append(after, lower.After...), latest.Work)
			} else if err == nil {
				open = append(open, fmt.Sprintf("#%d", number))
				err = s.refuseCycle(tx, b, []int{number})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(open) == 0 {
		return build.Unblocked{After: after}, nil
	}
	return build.Held{Next: jobs.Wait(s.source.repo.Poll(), fmt.Sprintf(
		"Its issue depends on %s. It starts when that is closed, or built and waiting to merge.",
		strings.Join(open, ", ")))}, nil
}

// buildOfIssue returns an issue's latest session and its build, which are zero if there is none.
func (c *Conductor) buildOfIssue(tx *store.Tx, repo string, number int) (store.Session, build.Build, error) {
	sessions, err := tx.SessionsOnSubject(issueSubject(repo, number))
	if err != nil || len(sessions) == 0 {
		return store.Session{}, build.Build{}, err
	}
	latest := sessions[len(sessions)-1]
	b, _, err := c.builds.State(latest)
	return latest, b, err
}

// refuseCycle follows the builds that wait for each other, starting at the last issue of path. It fails if they lead
// back to b.
func (c *Conductor) refuseCycle(tx *store.Tx, b build.Build, path []int) error {
	latest, lower, err := c.buildOfIssue(tx, b.Repo, path[len(path)-1])
	if err != nil || latest.State.Ended() || lower.Phase != build.Reading {
		return err
	}
	for _, number := range lower.Needs {
		if number == b.Issue {
			return fmt.Errorf("#%d and #%d depend on each other, so neither can start; edit this issue, and ask for it anew",
				b.Issue, path[0])
		}
		if !slices.Contains(path, number) {
			err = errors.Join(err, c.refuseCycle(tx, b, append(slices.Clip(path), number)))
		}
	}
	return err
}
