package store

import "slices"

// Once reports whether what is new under topic, and remembers it.
func (tx *Tx) Once(topic, what string) bool {
	return tx.exec(`INSERT INTO said (topic, what) VALUES ($1, $2) ON CONFLICT DO NOTHING`, topic, what) == 1
}

// WasSaid reports whether Once has had what under topic.
func (tx *Tx) WasSaid(topic, what string) (bool, error) {
	return one(tx, column[bool], `SELECT EXISTS (SELECT 1 FROM said WHERE topic = $1 AND what = $2)`, topic, what)
}

// Forget lets all under topic, but for keep, be said again.
func (tx *Tx) Forget(topic string, keep ...string) {
	said, err := all(tx, column[string], `SELECT what FROM said WHERE topic = $1`, topic)
	tx.fail(err)
	for _, what := range said {
		if !slices.Contains(keep, what) {
			tx.exec(`DELETE FROM said WHERE topic = $1 AND what = $2`, topic, what)
		}
	}
}
