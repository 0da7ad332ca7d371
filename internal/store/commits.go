package store

// The kinds of log entry whose Text starts with the hash of a session's commit.
const (
	CommitEntry = "commit"
	MergedEntry = "merged"
)

// EntriesOnCommit returns the entries about commits whose hash starts with prefix, oldest first.
func (tx *Tx) EntriesOnCommit(prefix string) ([]Entry, error) {
	const query = selectEntry + `WHERE kind IN ('commit', 'merged') AND text >= $1 AND text < $2 ORDER BY id`
	return all(tx, entryFields, query, prefix, prefix+"g")
}
