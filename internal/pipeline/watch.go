package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/bug"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// troublesToTell is how many polls in a row must fail before the owner is told.
const troublesToTell = 3

// watcher follows one repository's forge: its labels, and the issues and pull requests of its builds.
// Whatever must happen only once is recorded in the store, with its effects. The maps only save requests to the
// forge.
type watcher struct {
	*Conductor
	store *store.Store

	busy     sync.Mutex
	lastLook time.Time
	troubles int
	listed   time.Time         // when the labelled issues were last read
	labels   map[int]sighting  // by issue
	statuses map[int]string    // by issue: the text of its status comment
	bases    map[string]string // by work: the base and the commit that were last tried together

	// These fields belong to the poll that is under way.
	state   *home.State
	repo    config.Repo
	tracker forge.Tracker
}

// Watch polls each repository's forge every poll_seconds, until ctx ends. A slow forge does not delay the others.
func (c *Conductor) Watch(ctx context.Context, st *store.Store) {
	watchers := map[string]*watcher{}
	var looks sync.WaitGroup
	defer looks.Wait()
	tick := time.Tick(time.Second)
	for {
		state := c.landings.Home.State()
		for name, repo := range state.Repos {
			if watchers[name] == nil {
				watchers[name] = &watcher{Conductor: c, store: st, statuses: map[int]string{}, bases: map[string]string{}}
			}
			w := watchers[name]
			if time.Since(w.lastLook).Round(time.Second) >= repo.Poll() && w.busy.TryLock() {
				w.lastLook, w.state, w.repo = time.Now(), state, repo
				looks.Go(func() {
					defer w.busy.Unlock()
					w.report(ctx, bug.Guard(func() error { return w.look(ctx) }))
				})
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// watchTopic holds the work that a repository's watcher follows.
func watchTopic(repo string) string { return "watched/" + strings.TrimSuffix(repo, ".origin") }

func (w *watcher) look(ctx context.Context) error {
	works, err := store.Get(ctx, w.store, func(tx *store.Tx) ([]string, error) { return tx.Said(watchTopic(w.repo.Name)) })
	if err != nil || len(works) == 0 && w.repo.IssueLabel == "" {
		return err
	}
	w.tracker, err = w.landings.Forges.Tracker(ctx, w.repo)
	if err != nil {
		return err
	}
	var errs []error
	if w.repo.IssueLabel != "" {
		errs = append(errs, w.takeLabels(ctx))
	}
	for _, work := range works {
		errs = append(errs, w.follow(ctx, work))
	}
	return errors.Join(errs...)
}

// report tells the owner once of a forge that stays out of reach.
func (w *watcher) report(ctx context.Context, trouble error) {
	if trouble == nil || ctx.Err() != nil {
		w.troubles = 0
		return
	}
	w.landings.Log.Warn("a forge could not be watched; trying again", "repo", w.repo.Name, "err", trouble)
	w.troubles++
	if w.troubles != troublesToTell {
		return
	}
	err := w.store.Update(ctx, func(tx *store.Tx) error {
		tx.Post(store.Post{Type: store.Notice, Ring: true, Text: fmt.Sprintf(
			"The hub has trouble with the forge of %s, so labels, reviews and replies may wait. "+
				"It keeps trying; `ratatoskr doctor` checks the token.\n%s",
			w.repo.Name, prose.Quote(prose.Line(trouble.Error(), 500)))}.In(w.state.ChannelOf(w.repo).ID))
		return nil
	})
	if err != nil {
		w.troubles--
	}
}

// forgeActor names a forge's login as an actor. The name cannot be a handle, so what a login does never passes for
// something that a person wrote in the chat.
func forgeActor(login string) string { return "forge:" + strings.ToLower(login) }

// isWatched reports whether a build has an issue to keep up to date, or a pull request that reviewers may correct.
func (s *source) isWatched(b build.Build) bool {
	return b.Issue != 0 && (b.Label != nil || b.Task != "") || b.Pull != 0 && len(s.repo.Reviewers) > 0
}

func (s *source) watch(tx *store.Tx) error {
	tx.Once(watchTopic(s.repo.Name), s.job.Work)
	return nil
}

// StopFollowing stops watching the pull request of a build that has ended, and reports whether it was watched.
func (c *Conductor) StopFollowing(tx *store.Tx, cfg *config.Config, s store.Session) (followed bool, err error) {
	if latest, err := tx.LatestOfWork(s.Work); err != nil || latest.ID != s.ID || !s.State.Ended() {
		return false, err
	}
	if b, _, err := c.builds.State(s); err != nil || b.Pull == 0 || b.HasMerged() {
		return false, err
	}
	for name := range cfg.Repos {
		followed, err = tx.WasSaid(watchTopic(name), s.Work)
		if followed || err != nil {
			unwatch(tx, name, s)
			break
		}
	}
	return followed, err
}

func unwatch(tx *store.Tx, repo string, s store.Session) {
	tx.Unsay(watchTopic(repo), s.Work)
	if s.State == store.Done {
		tx.DropBundles(s.Work)
	}
}
