package store

// Followed is work that continues because of a message. The work is named by
// the channel that it reports in and by its cause.
type Followed struct {
	Channel string `json:"channel"`
	Cause   string `json:"cause"`
}

func followTopic(cause string) string { return "followers/" + cause }

// Follow notes in a receipt that its message lets a session continue, so
// that a client can wait for the session's outcome.
func (tx *Tx) Follow(receipt *Post, s Session) {
	work := Followed{s.Origin.Channel, s.Origin.Cause()}
	if work.Channel != Terminal && tx.Once(followTopic(work.Cause), receipt.Origin.Cause()) {
		receipt.Follows = append(receipt.Follows, work)
	}
}

// Followers returns the messages that have let the work of a cause continue.
func (tx *Tx) Followers(cause string) ([]string, error) {
	return all(tx, column[string], `SELECT what FROM said WHERE topic = $1 ORDER BY what`, followTopic(cause))
}
