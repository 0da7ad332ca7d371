package console

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const (
	pollEvery = 200 * time.Millisecond
	// heartbeat keeps a proxy from hanging up, and what depends on the clock fresh.
	heartbeat    = 30 * time.Second
	responseWait = 15 * time.Second
)

// stamp is a value that changes whenever a page may have changed.
type stamp struct {
	state   *home.State
	commits int64 // counts the writes of this process
	log     int64 // the log's end, which any process moves
	written int   // bytes of the answers that are being written
	beat    time.Time
}

// live tells a page, with server-sent events that hold no data, when to fetch
// itself again. It ends when its browser is no longer signed in.
func (c *console) live(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	var told stamp
	for tick := time.Tick(pollEvery); ; {
		now, ok := c.readStamp(r)
		if !ok {
			return nil
		}
		if now != told {
			told = now
			_, _ = io.WriteString(w, "retry: 1000\ndata: changed\n\n") // a client that has gone ends the context
			_ = http.NewResponseController(w).Flush()
		}
		select {
		case <-r.Context().Done():
			return nil
		case <-tick:
		}
	}
}

// readStamp reports false on any error. The page then fetches itself, and that fetch shows the error.
func (c *console) readStamp(r *http.Request) (now stamp, in bool) {
	now = stamp{state: c.Home.State(), commits: c.Store.Commits(), beat: time.Now().Truncate(heartbeat)}
	for _, p := range c.Writing() {
		now.written += len(p.Text)
	}
	err := c.Store.View(r.Context(), func(tx *store.Tx) (err error) {
		if in, err = c.signedIn(tx, r); err == nil {
			now.log, err = tx.LogEnd()
		}
		return err
	})
	return now, in && err == nil
}

// response is the hub's answer to the press of a button.
type response struct {
	Refused bool   `json:"refused"`
	Text    string `json:"text"`
}

// response waits for the hub's first post about a message, so that a button outside
// the chat shows its receipt or its refusal.
func (c *console) response(w http.ResponseWriter, r *http.Request) error {
	for tick, deadline := time.Tick(pollEvery), time.After(responseWait); ; {
		m, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (message, error) {
			stored, err := tx.FirstResponse(r.PathValue("id"))
			if err != nil {
				return message{}, err
			}
			return c.readMessage(tx, c.Home.State().Config, stored)
		})
		if err == nil {
			writeJSON(w, response{m.Type == store.Refusal || m.Outcome() == store.Failed, prose.Line(c.scrub(m.Content), 400)})
		}
		if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		select {
		case <-r.Context().Done():
			return r.Context().Err()
		case <-deadline:
			return refuse(http.StatusGatewayTimeout,
				"The relay has the message, but the hub has not answered yet. Its answer will be in the chat.")
		case <-tick:
		}
	}
}
