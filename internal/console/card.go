package console

import (
	"context"
	"errors"
	"html/template"
	"net/http"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/proof"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// card is a request for approval.
type card struct {
	store.Approval
	Place        place
	Subject      store.Session // the session whose work the request is about
	Lead, Detail template.HTML
	Diff         *diff // nil if the request names no commit, or the card is the short form
	Proof        proof.Report
	Views        []build.View
	Reworks      bool // a no with a reason sends the work back
}

var errNoCommit = errors.New("an older version has made the request, and kept no commit with it")

// Pending reports whether the request can still be answered.
func (k *card) Pending() bool { return k.State == store.Pending }

// Approvable is false when the owner cannot see what a yes would do.
func (k *card) Approvable() bool { return k.Pending() && (k.Diff == nil || k.Diff.Err == nil) }

// card reads a request. A settled request gets a short card, unless it has the page to itself.
func (c *console) card(ctx context.Context, cfg *config.Config, code string, room *diffRoom) (*card, error) {
	k := &card{}
	var session store.Session
	err := c.Store.View(ctx, func(tx *store.Tx) (err error) {
		if k.Approval, err = tx.Approval(code); err != nil {
			return missing(err, "request", code)
		}
		if session, err = tx.Session(k.Session); err != nil {
			return err
		}
		k.Subject, err = c.Conductor.Subject(tx, session)
		return err
	})
	if err != nil || !room.ownPage && !k.Pending() {
		return k, err
	}
	b, isBuild, err := c.Conductor.Build(k.Subject)
	if err != nil {
		return k, err
	}
	k.Place, k.Reworks = placeOf(cfg, session.Origin), k.Pending() && k.Kind.JudgesWork() && c.Conductor.Reworks(session)
	if isBuild && k.Commit != "" && b.IsAbout(k.Approval) {
		k.Views = b.Views()
		if b.Proof != nil {
			k.Proof = *b.Proof
		}
	}
	if k.Commit != "" || k.Kind == store.ToMerge || k.Kind == store.ToPush {
		k.Diff = c.readDiff(c.patch(ctx, k.Approval, b))
		k.Diff.markUntested(k.Proof.Untested)
		k.Diff.fit(room, Path+"approval/"+code)
	}
	if k.Lead, err = markdown(c.scrub(k.Approval.Lead)); err != nil {
		return k, err
	}
	k.Detail, err = markdown(c.scrub(k.Approval.Detail))
	return k, err
}

// patch returns the patch of the commit that a request names, because a yes approves exactly that commit.
func (c *console) patch(ctx context.Context, request store.Approval, b build.Build) (string, error) {
	switch {
	case request.Commit == "":
		return "", errNoCommit
	case request.Kind == store.ToWaive:
		b.Head = request.Commit
		return c.Conductor.Diff(ctx, b)
	}
	return c.Mirrors.Patch(ctx, config.Repo{Name: request.Repo}, request.Commit)
}

func (c *console) cards(ctx context.Context, cfg *config.Config, requests []store.Approval) (cards []*card, err error) {
	cards, room := make([]*card, len(requests)), sharedRoom()
	for i, a := range requests {
		if cards[i], err = c.card(ctx, cfg, a.Code, room); err != nil {
			return nil, err
		}
	}
	return cards, nil
}

func (c *console) approval(r *http.Request, state *home.State) (page, error) {
	k, err := c.card(r.Context(), state.Config, r.PathValue("code"), ownRoom(r))
	return page{Title: "Request " + k.Code, Section: "work", Template: "approval", Data: k}, err
}
