package store

// MarkRead records that the owner has been shown a channel up to a message.
func (tx *Tx) MarkRead(channel string, seq int64) {
	tx.exec(`INSERT INTO console_reads (channel, seq) VALUES ($1, $2)
		ON CONFLICT (channel) DO UPDATE SET seq = $2 WHERE console_reads.seq < $2`, channel, seq)
}

// Unread is what others have written in a channel since MarkRead, without the hub's receipts and progress.
type Unread struct {
	Count  int
	Newest int64
}

// Unread returns the count for each channel that has unread messages among the hub's last 2,000 messages.
func (tx *Tx) Unread(reader string) (map[string]Unread, error) {
	type row struct {
		channel string
		Unread
	}
	unread := map[string]Unread{}
	// Grouping by an expression keeps SQLite from walking all of the index on channel.
	err := each(tx, func(r *row) []any { return []any{&r.channel, &r.Count, &r.Newest} }, func(r row) error {
		unread[r.channel] = r.Unread
		return nil
	}, `SELECT m.channel || '', COUNT(*), MAX(m.seq) FROM messages AS m
		LEFT JOIN console_reads AS r ON r.channel = m.channel
		WHERE m.seq > (SELECT COALESCE(MAX(seq), 0) - 2000 FROM messages) AND m.seq > COALESCE(r.seq, 0)
		AND m.author <> $1 AND m.type NOT IN ('receipt', 'progress', 'ignored', 'deleted') GROUP BY m.channel || ''`, reader)
	return unread, err
}
