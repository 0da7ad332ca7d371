package store

// Unanswered is the Kind of entry which says that nothing at all follows from
// its Cause, not even a post.
const Unanswered = "unanswered"

// Problems lists the faults in the set-up that the hub has announced and, when
// it last looked, still had.
func (tx *Tx) Problems() ([]string, error) {
	return all(tx, column[string], `SELECT what FROM said WHERE topic = 'problem' ORDER BY what`)
}

// WalkSessions visits every session there has been, oldest first.
func (tx *Tx) WalkSessions(visit func(Session) error) error {
	return each(tx, sessionFields, visit, selectSession+`ORDER BY seq`)
}
