package store

import "slices"

func askingStream(work string) string { return "must-ask/" + work }

// MustAsk records a reason why some work merges only on the owner's yes, whatever its
// repository allows. The reason completes "You are asked because". It holds for all
// later sessions of the same work, and nothing takes it back.
func (tx *Tx) MustAsk(s Session, actor, reason string) {
	reasons, err := tx.ReasonsToAsk(s.Work)
	tx.fail(err)
	if !slices.Contains(reasons, reason) {
		tx.Log(Entry{
			Stream: askingStream(s.Work), Kind: "must ask", Actor: actor, Cause: s.Origin.Cause(), Text: reason,
		})
	}
}

// ReasonsToAsk returns the reasons that MustAsk has recorded for some work, oldest first.
func (tx *Tx) ReasonsToAsk(work string) ([]string, error) {
	return all(tx, column[string], `SELECT text FROM log WHERE stream = $1 ORDER BY seq`, askingStream(work))
}
