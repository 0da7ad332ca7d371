package store

import "time"

const strangerTopic = "stranger"

// AddStranger remembers a public key whose message was ignored.
func (tx *Tx) AddStranger(pubkey string) { tx.Once(strangerTopic, pubkey) }

// Strangers lists the keys that have had a message ignored.
func (tx *Tx) Strangers() ([]string, error) {
	return all(tx, column[string], `SELECT what FROM said WHERE topic = $1 ORDER BY what`, strangerTopic)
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

// SpentOnDay sums the use on the day of t.
func (tx *Tx) SpentOnDay(t time.Time) (Cost, error) {
	return one(tx, costFields, selectCost+`WHERE day = $1`, t.Format(time.DateOnly))
}

// SpentEver sums all use.
func (tx *Tx) SpentEver() (Cost, error) { return one(tx, costFields, selectCost) }

// LogEnd returns the position of the newest entry in the whole log, or 0.
func (tx *Tx) LogEnd() (int64, error) {
	return one(tx, column[int64], `SELECT COALESCE(MAX(id), 0) FROM log`)
}

// WalkLogAfter visits the entries of all streams after a position, in order,
// and returns the last one's position.
func (tx *Tx) WalkLogAfter(position int64, visit func(Entry)) (int64, error) {
	fields := func(e *Entry) []any { return append(entryFields(e), &position) }
	err := each(tx, fields, func(e Entry) error {
		visit(e)
		return nil
	}, `SELECT stream, seq, at, kind, actor, cause, text, data, hash, id FROM log WHERE id > $1 ORDER BY id`, position)
	return position, err
}
