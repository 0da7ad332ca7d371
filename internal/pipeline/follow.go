package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// followed is the present state of a build that the watcher follows.
type followed struct {
	build.Build
	latest  store.Session
	asking  bool    // a request waits for the owner
	listens bool    // the build heeds its pull request: it has not merged, and the owner has not ended it
	unread  bool    // the build has a correction that it has yet to heed
	owed    []taken // the remarks that have no reply
	// statusKey identifies the status comment on the build's issue. It is empty if a later build of the same issue
	// writes that comment.
	statusKey string
}

func repliedTopic(work string) string { return "replied/" + work }

func (w *watcher) read(tx *store.Tx, work string) (f followed, err error) {
	if f.latest, err = tx.LatestOfWork(work); err != nil {
		return f, err
	}
	if f.Build, _, err = w.builds.State(f.latest); err != nil {
		return f, err
	}
	requests, requestsErr := tx.PendingApprovals()
	steering, steeringErr := tx.Steering(work)
	remarks, remarksErr := takenRemarks(tx, work)
	replied, repliedErr := tx.Said(repliedTopic(work))
	f.asking = slices.ContainsFunc(requests, func(a store.Approval) bool { return a.Session == f.latest.ID })
	f.unread = len(steering) > f.Steered
	f.owed = slices.DeleteFunc(remarks, func(r taken) bool { return slices.Contains(replied, r.Key()) })
	if err := errors.Join(requestsErr, steeringErr, remarksErr, repliedErr); err != nil {
		return f, err
	}

	stopped := f.latest.State == store.Stopped || f.latest.State == store.Stopping
	if stopped && len(f.Shown) > 0 { // a request that expired does not mean that the owner stopped the build
		last, err := tx.Approval(f.Shown[len(f.Shown)-1].Code)
		if err != nil {
			return f, err
		}
		stopped = last.State != store.Expired || last.Session != f.latest.ID
	}
	f.listens = f.Pull != 0 && !stopped && !f.Declined && !f.HasMerged()
	if f.Issue == 0 {
		return f, nil
	}
	sessions, err := tx.SessionsOnSubject(f.latest.Subject)
	if err == nil && sessions[len(sessions)-1].Work == work {
		f.statusKey = "status " + sessions[0].Work
	}
	return f, err
}

// follow brings a build up to date with its pull request, and the forge up to date with the build.
func (w *watcher) follow(ctx context.Context, work string) error {
	read := func(tx *store.Tx) (followed, error) { return w.read(tx, work) }
	f, err := store.Get(ctx, w.store, read)
	if err != nil {
		return err
	}
	open := f.listens
	if open && f.latest.State.Ended() { // while the session runs, its landing notices a closed pull request
		if open, err = w.tracker.IsOpen(ctx, f.Pull); err != nil {
			return err
		}
	}
	if open {
		if err := w.heed(ctx, f); err != nil {
			return err
		}
		if f, err = store.Get(ctx, w.store, read); err != nil {
			return err
		}
	}
	status := f.Status(f.latest.State, f.asking)
	if !open && f.listens {
		status = fmt.Sprintf("It was built in #%d, which is no longer open.", f.Pull)
	}
	if err := errors.Join(w.reply(ctx, f), w.sayStatus(ctx, f, status), w.closeIssue(ctx, f)); err != nil {
		return w.unlessRefused(ctx, f, err)
	}
	if open || !f.latest.State.Ended() {
		return nil
	}
	return w.stopWatching(ctx, f)
}

// unlessRefused returns trouble, unless the build has ended and the forge refuses for good, as it does for a deleted
// issue. In that case the watcher stops following the build.
func (w *watcher) unlessRefused(ctx context.Context, f followed, trouble error) error {
	if !errors.As(trouble, new(*forge.RefusedError)) || !f.latest.State.Ended() || f.listens {
		return trouble
	}
	w.landings.Log.Warn("a build is no longer followed on its forge", "session", f.latest.ID, "err", trouble)
	return w.stopWatching(ctx, f)
}

// ifUnchanged runs fn unless the build has ended, been resumed or left the watch since f was read.
func (w *watcher) ifUnchanged(ctx context.Context, f followed, fn func(*store.Tx, store.Session) error) error {
	return w.store.Update(ctx, func(tx *store.Tx) error {
		now, err := tx.LatestOfWork(f.latest.Work)
		if err != nil || now.ID != f.latest.ID || now.State.Ended() != f.latest.State.Ended() {
			return err
		}
		if followed, err := tx.WasSaid(watchTopic(w.repo.Name), now.Work); !followed {
			return err
		}
		return fn(tx, now)
	})
}

// stopWatching ends the watch on a build, until the build is resumed.
func (w *watcher) stopWatching(ctx context.Context, f followed) error {
	delete(w.statuses, f.Issue)
	delete(w.bases, f.latest.Work)
	return w.ifUnchanged(ctx, f, func(tx *store.Tx, s store.Session) error {
		unwatch(tx, w.repo.Name, s)
		return nil
	})
}

// heed sends a build back to work for its reviewers' remarks. A build that has left its pull request for the owner to
// merge also goes back for a conflict with the base.
func (w *watcher) heed(ctx context.Context, f followed) error {
	remarks, err := reviewersRemarks(ctx, w.tracker, w.repo, f.Pull)
	if err == nil && len(remarks) > 0 {
		err = w.ifUnchanged(ctx, f, func(tx *store.Tx, s store.Session) error {
			return w.takeRemarks(tx, w.state.Config, s, remarks)
		})
	}
	switch {
	case err != nil || !f.IsReady() || f.latest.State != store.Done || len(w.repo.Reviewers) == 0:
		return err
	case f.unread: // the correction came just as the session ended
		return w.ifUnchanged(ctx, f, func(tx *store.Tx, s store.Session) error {
			_, err := w.reopen(tx, w.state.Config, "", s, f.Build)
			return err
		})
	}
	return w.repairConflict(ctx, f)
}

// repairConflict resumes a build whose pull request conflicts with the base. The build's landing then finds the
// conflict and starts a repair in the usual way.
func (w *watcher) repairConflict(ctx context.Context, f followed) error {
	base, err := w.tracker.Base(ctx)
	pair, work := base+" "+f.Head, f.latest.Work
	if err != nil || w.bases[work] == pair {
		return err
	}
	repo, err := w.landings.Forges.Upstream(ctx, w.repo)
	if err != nil {
		return err
	}
	conflicts, err := w.landings.InConflict(ctx, repo, *f.Landing)
	if errors.Is(err, forge.ErrHeadMoved) || err == nil && !conflicts { // a branch that a person has taken over is theirs
		w.bases[work] = pair
		return nil
	}
	if err != nil {
		return err
	}
	return w.ifUnchanged(ctx, f, func(tx *store.Tx, s store.Session) error {
		topic := "conflicts/" + work
		refusal := tx.Try(func() error {
			tx.Once(topic, pair)
			if repairs, err := tx.Said(topic); err != nil || len(repairs) > landing.MaxRepairs {
				return errors.Join(err, fmt.Errorf(
					"it has been repaired %d times; a reviewer's comment sends it back once more", landing.MaxRepairs))
			}
			_, err := w.sendBack(tx, w.state.Config, "", s, f.Build)
			return err
		})
		if refusal != nil && tx.Once("put off/"+work, f.Head) {
			tx.Post(store.Post{Origin: s.Origin, Type: store.Refusal, Session: s.ID, Text: fmt.Sprintf(
				"%s is in conflict with its base, and is not repaired now: %s", f.Landing.Name(), prose.Sentence(refusal.Error()))})
		}
		return nil
	})
}

// reply answers each remark once the work on it is pushed, or has come to nothing.
func (w *watcher) reply(ctx context.Context, f followed) error {
	for _, r := range f.owed {
		text := f.Reply(r.Mark, f.latest.State)
		if text == "" {
			continue
		}
		text = prose.Scrub(text, w.landings.Secrets(w.state))
		if err := w.tracker.Reply(ctx, f.Pull, r.Remark, r.replyKey, text); err != nil {
			return err
		}
		err := w.store.Update(ctx, func(tx *store.Tx) error {
			tx.Once(repliedTopic(f.latest.Work), r.Key())
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *watcher) sayStatus(ctx context.Context, f followed, status string) error {
	starting := f.Phase == build.Reading && f.latest.State != store.Waiting && !f.latest.State.Ended()
	if f.statusKey == "" || starting || w.statuses[f.Issue] == status {
		return nil
	}
	if err := w.tracker.Say(ctx, f.Issue, f.statusKey, "**Ratatoskr:** "+status); err != nil {
		return err
	}
	w.statuses[f.Issue] = status
	return nil
}

// closeIssue closes the issue of a merged build, in case the forge has not: GitHub can be set to leave issues open,
// and Gitea stops half-way through a merge whose client has gone.
func (w *watcher) closeIssue(ctx context.Context, f followed) error {
	if f.Issue == 0 || !f.HasMerged() {
		return nil
	}
	return w.tracker.Close(ctx, f.Issue)
}
