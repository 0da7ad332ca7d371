package console

import (
	"errors"
	"net/http"
	"slices"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// page is what a view has to show.
type page struct {
	Title    string
	Section  string // in the navigation
	Channel  string // also in the navigation
	Template string
	Data     any // of the type that Template expects
}

// view reads what one page shows.
type view func(*http.Request, *home.State) (page, error)

// frame is a page and what surrounds every page.
type frame struct {
	page
	Owner            string
	Channels         []config.Channel
	Unread           map[string]store.Unread // by a channel's id
	Waiting, Running int
	Problems         []string
	NoKey            error // why the hub cannot sign for the owner
}

// page serves a view, or its error, in the frame.
func (c *console) page(v view) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		state := c.Home.State()
		status := http.StatusOK
		shown, err := v(r, state)
		if err != nil {
			status, shown = statusOf(err), page{Title: "This cannot be shown", Template: "error", Data: err.Error()}
		}
		f, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (*frame, error) { return c.readFrame(tx, state) })
		if err != nil {
			return err
		}
		f.page = shown
		return c.render(w, status, "frame", f)
	}
}

func (c *console) readFrame(tx *store.Tx, state *home.State) (*frame, error) {
	f := &frame{Owner: state.Owner, Channels: state.Channels, Problems: slices.Clone(state.Problems)}
	_, f.NoKey = ownersKey(state.Config)
	pending, err := tx.PendingApprovals()
	if err != nil {
		return nil, err
	}
	open, err := tx.OpenSessions()
	if err != nil {
		return nil, err
	}
	questions, err := c.openQuestions(tx, state.Config, open)
	if err != nil {
		return nil, err
	}
	if f.Unread, err = tx.Unread(state.Owner); err != nil {
		return nil, err
	}
	f.Waiting, f.Running = len(pending)+len(questions), len(open)
	if len(agent.Providers(state.Config)) == 0 {
		f.Problems = append(f.Problems, agent.ErrNoModel.Error())
	}
	troubles, err := agent.Troubles(tx, state.Config)
	for _, pause := range troubles {
		f.Problems = append(f.Problems, pause.Reason)
	}
	return f, err
}

func noSuchPage(*http.Request, *home.State) (page, error) {
	return page{}, refuse(http.StatusNotFound, "The console has no such page. Choose one from the menu.")
}

// missing turns store.ErrNotFound into a message for the owner, and passes any other error on.
func missing(err error, what, id string) error {
	if errors.Is(err, store.ErrNotFound) {
		return refuse(http.StatusNotFound, "There is no %s %.70q. Check the address, or find it from the menu.", what, id)
	}
	return err
}
