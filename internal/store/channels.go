package store

import "errors"

// Channel is how far the hub has read a channel, in Unix seconds.
type Channel struct {
	Since  int64 // older messages are context only
	Cursor int64 // the newest message received, or zero
}

// TrackChannel returns a channel's reading state. A channel that is new to the
// store counts from listed, the time at which the channel was configured, but never from
// before the hub's first start.
func (tx *Tx) TrackChannel(id string, listed int64) (Channel, error) {
	fields := func(c *Channel) []any { return []any{&c.Since, &c.Cursor} }
	c, err := one(tx, fields, `SELECT since, cursor FROM channels WHERE id = $1`, id)
	if !errors.Is(err, ErrNotFound) {
		return c, err
	}
	now := tx.Now.Unix()
	firstStart, err := one(tx, column[int64], `SELECT COALESCE(MIN(since), $1) FROM channels`, now)
	c.Since = min(max(firstStart, listed), now)
	tx.exec(`INSERT INTO channels (id, since, cursor) VALUES ($1, $2, 0)`, id, c.Since)
	return c, err
}

// MoveCursor records that a channel has been read up to cursor.
func (tx *Tx) MoveCursor(id string, cursor int64) {
	tx.exec(`UPDATE channels SET cursor = $2 WHERE id = $1 AND cursor < $2`, id, cursor)
}
