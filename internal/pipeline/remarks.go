package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// remarkBytes is how much of one remark reaches a build.
const remarkBytes = 8 << 10

// taken is a remark that has reached a build. It is the Data of an entry in remarkStream.
type taken struct {
	forge.Remark
	build.Mark
	replyKey string // identifies the hub's reply; nobody outside can guess it
}

// remarkStream names the log stream of a build's remarks, and also the topic that holds their keys.
func remarkStream(work string) string { return "remarks/" + work }

// takenRemarks returns the remarks that have reached a build, oldest first.
func takenRemarks(tx *store.Tx, work string) ([]taken, error) {
	entries, err := tx.Latest(remarkStream(work), math.MaxInt32)
	remarks := make([]taken, len(entries))
	for i, e := range entries {
		err = cmp.Or(err, json.Unmarshal([]byte(e.Data), &remarks[len(entries)-1-i]))
		remarks[len(entries)-1-i].replyKey = "reply " + e.Hash[:16]
	}
	return remarks, err
}

// reviewersRemarks reads what a repository's reviewers have asked for on a pull request.
func reviewersRemarks(
	ctx context.Context, tracker forge.Tracker, repo config.Repo, number int,
) ([]forge.Remark, error) {
	if len(repo.Reviewers) == 0 {
		return nil, nil
	}
	remarks, err := tracker.Remarks(ctx, number)
	if err != nil {
		return nil, fmt.Errorf("reading the reviews of #%d: %w", number, err)
	}
	return slices.DeleteFunc(remarks, func(r forge.Remark) bool { return !repo.IsReviewer(r.Author) || !r.Asks() }), nil
}

// listen takes in a pull request's remarks just before the merge, so that a remark which the watcher has not yet seen
// still stops the merge.
func (s *step) listen(ctx context.Context, number int) error {
	if number == 0 {
		return nil
	}
	tracker, err := s.landings.Forges.Tracker(ctx, s.source.repo)
	if err != nil {
		return err
	}
	remarks, err := reviewersRemarks(ctx, tracker, s.source.repo, number)
	if err != nil || len(remarks) == 0 {
		return err
	}
	return s.job.Update(ctx, func(tx *store.Tx, session store.Session) error {
		return cmp.Or(s.source.watch(tx), s.takeRemarks(tx, s.state.Config, session, remarks))
	})
}

// takeRemarks turns the remarks that a build has not seen into one correction. If the day's limit refuses the
// correction, the owner is told, and the remarks stay unseen for the next try.
func (c *Conductor) takeRemarks(tx *store.Tx, cfg *config.Config, s store.Session, remarks []forge.Remark) error {
	known, err := tx.Said(remarkStream(s.Work))
	remarks = slices.DeleteFunc(slices.Clone(remarks), func(r forge.Remark) bool {
		return slices.Contains(known, r.Key())
	})
	if err != nil || len(remarks) == 0 {
		return err
	}
	last := remarks[len(remarks)-1]
	refusal := tx.Try(func() error { return c.correct(tx, cfg, s, remarks, len(known)) })
	if refusal != nil && tx.Once("put off/"+s.Work, last.Key()) {
		for _, r := range remarks { // a new reason also makes a new request
			why := fmt.Sprintf("work on a comment by %s had to be put off: %q", r.Author, prose.Line(r.Body, 300))
			tx.MustAsk(s, forgeActor(r.Author), why)
		}
		tx.Post(store.Post{Origin: s.Origin, Type: store.Refusal, Session: s.ID, Ring: true, Text: fmt.Sprintf(
			"%s has commented on the pull request of session %s (%s), which cannot act on that yet: %s "+
				"The hub tries again by itself.",
			last.Author, s.ID, s.Title, prose.Sentence(refusal.Error()))})
	}
	return nil
}

// correct records the remarks as one correction and sends the build back to work. before is the number of earlier
// remarks, from which the numbering continues.
func (c *Conductor) correct(
	tx *store.Tx, cfg *config.Config, s store.Session, remarks []forge.Remark, before int,
) error {
	b, _, err := c.builds.State(s)
	if err != nil {
		return err
	}
	earlier, err := tx.Steering(s.Work)
	if err != nil {
		return err
	}
	var authors, quoted []string
	for i, r := range remarks {
		r.Body = prose.Clip(visible(r.Body), remarkBytes)
		data, err := json.Marshal(taken{Remark: r, Mark: b.MarkFor(before+i+1, len(earlier)+1)})
		if err != nil {
			return err
		}
		tx.Once(remarkStream(s.Work), r.Key())
		tx.Log(store.Entry{
			Stream: remarkStream(s.Work), Kind: "remarked", Actor: forgeActor(r.Author), Cause: s.Origin.Cause(),
			Text: fmt.Sprintf("%s on #%d", r.Key(), b.Pull), Data: string(data),
		})
		if !slices.Contains(authors, r.Author) {
			authors = append(authors, r.Author)
		}
		quoted = append(quoted, fmt.Sprintf("Comment %d, by %s (%s):\n%s",
			before+i+1, r.Author, cmp.Or(r.About(), "on the whole change"), prose.Quote(r.Body)))
	}
	actor, words := forgeActor(authors[0]), strings.Join(quoted, "\n\n")
	tx.MustAsk(s, actor, "a reviewer has commented on it at the forge")
	tx.Steer(s, actor, "Review comments on the pull request. "+
		"One that only asks a question needs no change, and gets its answer there.\n\n"+words)
	if b.Landing != nil && b.Landing.IsQueued() {
		tx.Post(store.Post{Origin: s.Origin, Type: store.Notice, Session: s.ID, Ring: true, Text: fmt.Sprintf(
			"%s has commented on %s, which is in the merge queue. "+
				"The hub cannot take it out, so it merges as it is unless you do.",
			authors[0], b.Landing.Name())})
	}
	if s, err = c.sendBack(tx, cfg, actor, s, b); err != nil {
		return err
	}
	tx.Post(store.Post{Origin: s.Origin, Type: store.Progress, Session: s.ID, Text: fmt.Sprintf(
		"Session %s (%s) goes back to work on what %s wrote on #%d. Any open request for it is void.\n%s",
		s.ID, s.Title, strings.Join(authors, " and "), b.Pull, prose.Quote(prose.Clip(words, 1500)))})
	return nil
}

// sendBack has a build look at its pull request again, in a new session if the build has ended. This counts as one of
// the day's builds.
func (c *Conductor) sendBack(
	tx *store.Tx, cfg *config.Config, actor string, s store.Session, b build.Build,
) (store.Session, error) {
	if err := c.countRound(tx, cfg, actor, s); err != nil {
		return s, err
	}
	if s.State.Ended() {
		return c.reopen(tx, cfg, actor, s, b)
	}
	if b.Phase == build.Landing {
		tx.VoidApprovals(s.ID)
	}
	return s, c.jobs.Nudge(tx, s.ID)
}

// reopen resumes a build because of something on its forge. The new session wakes no agent when it ends, and reports
// in the chat even if the build began in a terminal.
func (c *Conductor) reopen(
	tx *store.Tx, cfg *config.Config, actor string, s store.Session, b build.Build,
) (store.Session, error) {
	if s.Origin.AtTerminal() {
		s.Origin.Channel = cfg.ChannelOf(cfg.Repos[b.Repo]).ID
	}
	b.Wake = ""
	return c.builds.Resume(tx, actor, s, b)
}
