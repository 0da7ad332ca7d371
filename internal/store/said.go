package store

import "slices"

// Once records the value what under topic, and reports whether the value is new there.
func (tx *Tx) Once(topic, what string) bool {
	return tx.exec(`INSERT INTO said (topic, what) VALUES ($1, $2) ON CONFLICT DO NOTHING`, topic, what) == 1
}

// WasSaid reports whether Once has recorded the value what under topic.
func (tx *Tx) WasSaid(topic, what string) (bool, error) {
	return one(tx, column[bool], `SELECT EXISTS (SELECT 1 FROM said WHERE topic = $1 AND what = $2)`, topic, what)
}

// Said lists the values that Once has recorded under topic.
func (tx *Tx) Said(topic string) ([]string, error) {
	return all(tx, column[string], `SELECT what FROM said WHERE topic = $1 ORDER BY what`, topic)
}

// Unsay removes the value what from topic, so that Once takes it as new again.
func (tx *Tx) Unsay(topic, what string) {
	tx.exec(`DELETE FROM said WHERE topic = $1 AND what = $2`, topic, what)
}

// Forget is Unsay for every value under topic, except the values in keep.
func (tx *Tx) Forget(topic string, keep ...string) {
	said, err := tx.Said(topic)
	tx.fail(err)
	for _, what := range said {
		if !slices.Contains(keep, what) {
			tx.Unsay(topic, what)
		}
	}
}

const strangerTopic, problemTopic = "stranger", "problem"

// AddStranger remembers a public key whose message was ignored.
func (tx *Tx) AddStranger(pubkey string) { tx.Once(strangerTopic, pubkey) }

// Strangers lists the keys that have had a message ignored.
func (tx *Tx) Strangers() ([]string, error) {
	return tx.Said(strangerTopic)
}

// SetProblems records the faults that the set-up has now, and returns the new ones.
func (tx *Tx) SetProblems(problems []string) (fresh []string) {
	tx.Forget(problemTopic, problems...)
	for _, problem := range problems {
		if tx.Once(problemTopic, problem) {
			fresh = append(fresh, problem)
		}
	}
	return fresh
}

// Problems lists the faults in the set-up that the hub has announced and, when
// it last looked, still had.
func (tx *Tx) Problems() ([]string, error) {
	return tx.Said(problemTopic)
}
