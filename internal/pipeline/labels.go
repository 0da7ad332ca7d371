package pipeline

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// clockSlack allows for a forge's clock, and for its lists being late.
const clockSlack = 2 * time.Minute

// sighting is what the watcher last saw of an issue that has the label.
type sighting struct {
	updated time.Time
	absent  time.Time // when a poll last found the issue without the label, if ever
	settled bool      // nothing more can follow from the label
	again   bool      // a later poll saw the same time, so no change within that second was missed
}

// takeLabels starts a build for each label that a reviewer has set.
func (w *watcher) takeLabels(ctx context.Context) error {
	began := time.Now()
	tasks, err := w.tracker.Labelled(ctx, w.repo.IssueLabel)
	if err != nil {
		return fmt.Errorf("reading the issues with the label %s: %w", w.repo.IssueLabel, err)
	}
	defer func() { w.listed = began }()
	known := w.labels
	w.labels = map[int]sighting{}
	for _, task := range tasks {
		last, seen := known[task.Number]
		unchanged := seen && last.updated.Equal(task.Updated)
		if unchanged && last.again {
			w.labels[task.Number] = last
			continue
		}
		now := sighting{updated: task.Updated, absent: last.absent}
		if !seen {
			now.absent = w.listed
		}
		settled, labelErr := w.takeLabel(ctx, task, now.absent)
		now.settled, now.again = settled, settled && last.settled && unchanged
		w.labels[task.Number] = now
		err = errors.Join(err, labelErr)
	}
	return err
}

// takeLabel acts on an issue's label, and reports whether nothing more can follow from the label as it stands.
func (w *watcher) takeLabel(ctx context.Context, task forge.Task, absent time.Time) (settled bool, err error) {
	set, err := w.tracker.Labelling(ctx, task, w.repo.IssueLabel)
	if err != nil {
		return false, fmt.Errorf("reading who labelled #%d: %w", task.Number, err)
	}
	// Gitea shows a label's present name in old events, so renaming another label can make its events look like this
	// label's.
	set.Edited = set.Edited || set.At.Before(absent.Add(-clockSlack))
	topic, event := "labels/"+w.repo.Name, fmt.Sprint(task.Number, " ", set.ID)
	err = w.store.Update(ctx, func(tx *store.Tx) error {
		refusal := tx.Try(func() error {
			if !tx.Once(topic, event) {
				return nil
			}
			return w.startLabelled(tx, task, set)
		})
		settled = refusal == nil
		if !settled && tx.Once(topic, event+" refused") {
			text := fmt.Sprintf("%s has labelled #%d in %s, and its build cannot start yet: %s The hub tries again by itself.",
				set.By, task.Number, w.repo.Name, prose.Sentence(refusal.Error()))
			tx.Log(store.Entry{Stream: store.HubStream, Kind: "refused", Actor: forgeActor(set.By), Text: text})
			tx.Post(store.Post{Type: store.Refusal, Text: text}.In(w.state.ChannelOf(w.repo).ID))
		}
		return nil
	})
	return settled && err == nil, err
}

// startLabelled stores the label as a message, which is the cause of all that follows from it.
func (w *watcher) startLabelled(tx *store.Tx, task forge.Task, set forge.Labelling) error {
	actor := forgeActor(set.By)
	what := fmt.Sprintf("the label %s on #%d in %s", w.repo.IssueLabel, task.Number, w.repo.Name)
	ignore := func(why string) error {
		tx.Log(store.Entry{
			Stream: store.HubStream, Kind: "ignored", Actor: actor, Text: what + " starts nothing, because " + why,
		})
		return nil
	}
	if !w.repo.IsReviewer(set.By) {
		return ignore("the forge does not show that someone in `reviewers` set it")
	}
	latest, b, err := w.buildOfIssue(tx, w.repo.Name, task.Number)
	if err != nil {
		return err
	}
	followed, err := tx.WasSaid(watchTopic(w.repo.Name), latest.Work)
	if err != nil {
		return err
	}
	if latest.ID != "" && !latest.State.Ended() || followed && b.IsReady() {
		return ignore("session " + latest.ID + " has that issue")
	}

	m := store.Message{
		ID:      fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "label %s %d %d", w.repo.Name, task.Number, set.ID))),
		Channel: w.state.ChannelOf(w.repo).ID, Author: actor, CreatedAt: tx.Now.Unix(),
		Content: "(has set " + what + ")", Command: true,
	}
	tx.AddMessage(m)
	caller := marker.Caller{State: w.state, Actor: actor, Origin: m.Origin()}
	caller.Origin.Person = w.state.Owner
	tx.Log(store.Entry{
		Stream: caller.Origin.Stream(), Kind: "labelled", Actor: actor, Cause: m.ID,
		Text: fmt.Sprintf("%s, event %d", what, set.ID),
	})
	tx.Post(caller.Say(store.Notice, fmt.Sprintf("%s has set %s: %s", set.By, what, task.URL)))
	// A forge dates only an issue's last change, so any change counts as an edit unless a reviewer wrote the issue.
	edited := set.Edited || set.Touched && !w.repo.IsReviewer(task.Author)
	label := build.Label{By: set.By, Digest: digestOf(task), Edited: edited}
	_, err = w.StartIssue(tx, caller, build.Order{Repo: w.repo.Name, Issue: task.Number, Label: &label})
	return err
}

// StartIssue starts the build of an issue. Anyone may have written the issue, so the build must ask before it merges,
// unless the owner typed the command. In that case the repository's settings decide.
func (c *Conductor) StartIssue(tx *store.Tx, caller marker.Caller, o build.Order) (store.Session, error) {
	s, err := c.Start(tx, caller, fmt.Sprintf("build of #%d in %s", o.Issue, o.Repo), caller.Hub(), o)
	switch {
	case err != nil || o.Typed:
	case o.Label != nil:
		tx.MustAsk(s, caller.Actor, o.Label.By+" started it from the forge")
	default:
		tx.MustAsk(s, caller.Actor, caller.Actor+" started it from an issue")
	}
	return s, err
}
