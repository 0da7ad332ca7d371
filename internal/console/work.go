package console

import (
	"errors"
	"net/http"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/status"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const sessionsListed = 100

// summary is a session in a list, and at the top of its own page.
type summary struct {
	store.Session
	Where   string // its channel's name; empty for a terminal
	Place   place
	Phase   build.Phase
	Cost    store.Cost // of its work, in all its sessions
	Resumed bool
}

// Stoppable reports whether a stop would change anything.
func (s summary) Stoppable() bool { return !s.State.Ended() && s.State != store.Stopping }

// Resumable reports whether the session has ended unfinished, and no later session has its work.
func (s summary) Resumable() bool { return s.State.Ended() && s.State != store.Done && !s.Resumed }

func (c *console) summarise(tx *store.Tx, cfg *config.Config, s store.Session) (summary, error) {
	channel, _ := cfg.ChannelByID(s.Origin.Channel)
	sum := summary{Session: s, Where: channel.Name, Place: placeOf(cfg, s.Origin)}
	b, _, err := c.Conductor.Build(s)
	if err != nil {
		return sum, err
	}
	if sum.Resumed, err = jobs.WasResumed(tx, s.ID); err != nil {
		return sum, err
	}
	sum.Phase = b.Phase
	sum.Cost, err = tx.SpentOnWork(s.Work)
	return sum, err
}

type workView struct {
	Cards       []*card
	Questions   []*question
	Open, Ended []summary
	Cut         bool
}

func (c *console) work(r *http.Request, state *home.State) (page, error) {
	var v workView
	var pending []store.Approval
	err := c.Store.View(r.Context(), func(tx *store.Tx) error {
		sessions, err := tx.OpenSessions()
		if err != nil {
			return err
		}
		if v.Questions, err = c.openQuestions(tx, state.Config, sessions); err != nil {
			return err
		}
		latest, err := tx.LatestSessions(sessionsListed)
		if err != nil {
			return err
		}
		v.Cut = len(latest) == sessionsListed
		for _, s := range latest {
			if s.State.Ended() {
				sessions = append(sessions, s)
			}
		}
		for _, s := range sessions {
			sum, err := c.summarise(tx, state.Config, s)
			switch {
			case err != nil:
				return err
			case s.State.Ended():
				v.Ended = append(v.Ended, sum)
			default:
				v.Open = append(v.Open, sum)
			}
		}
		pending, err = tx.PendingApprovals()
		return err
	})
	if err == nil {
		v.Cards, err = c.cards(r.Context(), state.Config, pending)
	}
	return page{Title: "Work", Section: "work", Template: "work", Data: v}, err
}

// chain is the way from a message to its outcomes, together with the whole message.
type chain struct {
	status.Chain
	Cause store.Message
}

// InChat reports whether the message has a page.
func (c chain) InChat() bool { return !c.Cause.Origin().AtTerminal() }

func readChain(tx *store.Tx, id string) (c chain, err error) {
	if c.Chain, err = status.Why(tx, id); err == nil {
		c.Cause, err = tx.Message(c.Message)
	}
	return c, err
}

func (c *console) why(r *http.Request, _ *home.State) (page, error) {
	found, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (chain, error) {
		return readChain(tx, r.PathValue("id"))
	})
	if errors.Is(err, status.ErrUnknownID) {
		err = refuse(http.StatusNotFound, "%v", err)
	}
	return page{Title: "Why", Section: "work", Template: "why", Data: found}, err
}
