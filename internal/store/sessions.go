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
	ID       string
	Work     string // the id under which this work began; it names its files and branch
	Kind     string // which code runs it
	Subject  string // if set, what no other session under way may be working on
	Title    string
	Origin   Origin
	Voice    string // who signs its result; empty for the orchestrator
	State    State
	Slot     bool   // it counts against max_concurrent while it runs
	Portable bool   // a worker may run it while it needs a slot
	Holder   string // the worker that has its job; empty for the hub
	Epoch    int64  // only the job with this number may run it
	Nudged   bool   // Nudge was called during the step, so the next wait ends at once
	Note     string // what it waits for, or who stopped it
	Kept     string // where its work is, should it end unfinished
	Data     string // its kind's own state, as JSON
	Created  time.Time
}

// Stream is the session's part of the log.
func (s Session) Stream() string { return "session/" + s.ID }

const selectSession = `SELECT id, work, kind, subject, title, origin, voice, state, slot,
	portable, holder, epoch, nudged, note, kept, data, created_at FROM sessions `

func sessionFields(s *Session) []any {
	return []any{
		&s.ID, &s.Work, &s.Kind, &s.Subject, &s.Title, jsonOf(&s.Origin), &s.Voice,
		&s.State, &s.Slot, &s.Portable, &s.Holder, &s.Epoch, &s.Nudged, &s.Note, &s.Kept, &s.Data, millis{&s.Created},
	}
}

// SaveSession adds a session, or records how it has moved on.
func (tx *Tx) SaveSession(s Session) {
	ended := sql.NullInt64{Int64: tx.Now.UnixMilli(), Valid: s.State.Ended()}
	tx.exec(`INSERT INTO sessions (id, work, kind, subject, title, cause, origin, voice, created_at,
			state, slot, epoch, nudged, note, kept, data, ended_at, portable, holder)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)
		ON CONFLICT (id) DO UPDATE SET state = $10, slot = $11, epoch = $12, nudged = $13, note = $14,
			kept = $15, data = $16, ended_at = $17, holder = $19`,
		s.ID, s.Work, s.Kind, s.Subject, s.Title, s.Origin.Cause(), jsonOf(&s.Origin), s.Voice, s.Created.UnixMilli(),
		s.State, s.Slot, s.Epoch, s.Nudged, s.Note, s.Kept, s.Data, ended, s.Portable, s.Holder)
}

// Session looks a session up by id.
func (tx *Tx) Session(id string) (Session, error) {
	return one(tx, sessionFields, selectSession+`WHERE id = $1`, id)
}

// OpenSessions lists the sessions that have not ended, oldest first.
func (tx *Tx) OpenSessions() ([]Session, error) {
	return all(tx, sessionFields, selectSession+`WHERE ended_at IS NULL ORDER BY seq`)
}

// StartedToday lists the work of one kind that began today, by the hub's clock
// and time zone. Work that was resumed is listed once.
func (tx *Tx) StartedToday(kind string) ([]Session, error) {
	return all(tx, sessionFields, selectSession+`WHERE kind = $1 AND created_at >= $2 AND id = work`, kind, tx.midnight())
}

// midnight is when today began, in Unix milliseconds.
func (tx *Tx) midnight() int64 {
	y, m, d := tx.Now.Date()
	return time.Date(y, m, d, 0, 0, 0, 0, tx.Now.Location()).UnixMilli()
}

// SessionsOnSubject lists the sessions that have worked on a subject, oldest first.
func (tx *Tx) SessionsOnSubject(subject string) ([]Session, error) {
	return all(tx, sessionFields, selectSession+`WHERE subject = $1 ORDER BY seq`, subject)
}

// LatestSessions lists the last n sessions, newest first.
func (tx *Tx) LatestSessions(n int) ([]Session, error) {
	return all(tx, sessionFields, selectSession+`ORDER BY seq DESC LIMIT $1 + 0`, n)
}

// SessionsCausedBy lists the sessions that follow from a message, oldest first.
func (tx *Tx) SessionsCausedBy(cause string) ([]Session, error) {
	return all(tx, sessionFields, selectSession+`WHERE cause = $1 ORDER BY seq`, cause)
}

// SessionsOfWork lists a session and those that resumed it, oldest first.
func (tx *Tx) SessionsOfWork(work string) ([]Session, error) {
	return all(tx, sessionFields, selectSession+`WHERE work = $1 ORDER BY seq`, work)
}

// LatestOfWork returns the session that has some work now, or had it last.
func (tx *Tx) LatestOfWork(work string) (Session, error) {
	return one(tx, sessionFields, selectSession+`WHERE work = $1 ORDER BY seq DESC LIMIT 1`, work)
}

// StatesAfter returns where each session that follows from a message stands.
func (tx *Tx) StatesAfter(cause string) ([]State, error) {
	return all(tx, column[State], `SELECT state FROM sessions WHERE cause = $1`, cause)
}

// FailedSince lists the sessions that have failed since t, oldest first.
func (tx *Tx) FailedSince(t time.Time) ([]Session, error) {
	return all(tx, sessionFields, selectSession+`WHERE state = 'failed' AND ended_at >= $1 ORDER BY seq`, t.UnixMilli())
}

// SessionCounts returns how many sessions are in each state.
func (tx *Tx) SessionCounts() (map[State]int, error) {
	type group struct {
		state State
		n     int
	}
	counts := map[State]int{}
	err := each(tx, func(g *group) []any { return []any{&g.state, &g.n} }, func(g group) error {
		counts[g.state] = g.n
		return nil
	}, `SELECT state, COUNT(*) FROM sessions GROUP BY state`)
	return counts, err
}

// WalkSessions visits every session there has been, oldest first.
func (tx *Tx) WalkSessions(visit func(Session) error) error {
	return each(tx, sessionFields, visit, selectSession+`ORDER BY seq`)
}

// SessionsAfter lists the sessions that began after the session id, oldest first. A mission's workers are among them.
func (tx *Tx) SessionsAfter(id string) ([]Session, error) {
	return all(tx, sessionFields, selectSession+`WHERE seq > (SELECT seq FROM sessions WHERE id = $1) ORDER BY seq`, id)
}
