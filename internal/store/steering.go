package store

// steered is the Kind of entry in which a person corrects work under way.
const steered = "steered"

func steeringStream(work string) string { return "steering/" + work }

// Steer records a correction to a session's work.
func (tx *Tx) Steer(s Session, actor, text string) {
	tx.Log(Entry{Stream: steeringStream(s.Work), Kind: steered, Actor: actor, Cause: s.Origin.Cause(), Text: text})
}

// Steering returns the corrections to a session's work, oldest first.
func (tx *Tx) Steering(work string) ([]string, error) {
	return all(tx, column[string], `SELECT text FROM log WHERE stream = $1 ORDER BY seq`, steeringStream(work))
}
