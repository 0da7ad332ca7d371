package store

import (
	"database/sql"
	"time"
)

// State is where a session stands.
type State string

// The states. The last three are outcomes, and final.
const (
	Queued   State = "queued" // for a slot
	Running  State = "running"
	Waiting  State = "waiting" // for something outside, holding no slot
	Stopping State = "stopping"
	Done     State = "done"
	Failed   State = "failed"
	Stopped  State = "stopped"
)

// Ended reports whether s is an outcome.
func (s State) Ended() bool { return s == Done || s == Failed || s == Stopped }

// Session is a piece of detached work.
type Session struct {
	ID      string
	Kind    string // which code runs it
	Title   string
	Origin  Origin
	Voice   string // who signs its result; empty for the orchestrator
	State   State
	Slot    bool   // it counts against max_concurrent while it runs
	Epoch   int64  // only the job with this number may run it
	Note    string // what it waits for, or who stopped it
	Data    string // its kind's own state, as JSON
	Created time.Time
}

// Stream is the session's part of the log.
func (s Session) Stream() string { return "session/" + s.ID }

const selectSession = `SELECT id, kind, title, origin, voice, state, slot, epoch, note, data, created_at FROM sessions `

func sessionFields(s *Session) []any {
	return []any{&s.ID, &s.Kind, &s.Title, jsonOf(&s.Origin), &s.Voice, &s.State, &s.Slot, &s.Epoch, &s.Note, &s.Data, millis{&s.Created}}
}

// SaveSession adds a session, or records how it has moved on.
func (tx *Tx) SaveSession(s Session) {
	ended := sql.NullInt64{Int64: tx.Now.UnixMilli(), Valid: s.State.Ended()}
	tx.exec(`INSERT INTO sessions (id, kind, title, cause, origin, voice, state, slot, epoch, note, data, created_at, ended_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
		ON CONFLICT (id) DO UPDATE SET state = $7, slot = $8, epoch = $9, note = $10, data = $11, ended_at = $13`,
		s.ID, s.Kind, s.Title, s.Origin.Cause(), jsonOf(&s.Origin), s.Voice, s.State, s.Slot, s.Epoch, s.Note, s.Data,
		s.Created.UnixMilli(), ended)
}

// Session looks a session up by id.
func (tx *Tx) Session(id string) (Session, error) {
	return one(tx, sessionFields, selectSession+`WHERE id = $1`, id)
}

// OpenSessions lists the sessions that have not ended, oldest first.
func (tx *Tx) OpenSessions() ([]Session, error) {
	return all(tx, sessionFields, selectSession+`WHERE ended_at IS NULL ORDER BY seq`)
}
