package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// HubStream is the part of the log that belongs to no channel or session.
const HubStream = "hub"

// Joined is the Kind of entry which says that its Cause was taken together with
// the later message whose id is its Text. The rest is logged under the later message.
const Joined = "joined"

// Unanswered is the Kind of entry which says that nothing at all follows from
// its Cause, not even a post.
const Unanswered = "unanswered"

// Stream is the part of the log for the channel in which o began.
func (o Origin) Stream() string { return "channel/" + o.Channel }

// Entry is one decision. Each stream is its own hash chain, so that writers of
// different streams need not wait for each other.
type Entry struct {
	Stream string
	Kind   string
	Actor  string
	Cause  string // a message id
	Text   string
	Data   string // JSON, in the form that Kind implies

	// Log sets these.
	Seq  int64
	At   time.Time
	Hash string
}

const selectEntry = `SELECT stream, seq, at, kind, actor, cause, text, data, hash FROM log `

func entryFields(e *Entry) []any {
	return []any{&e.Stream, &e.Seq, millis{&e.At}, &e.Kind, &e.Actor, &e.Cause, &e.Text, &e.Data, &e.Hash}
}

// digest is the SHA-256 of the previous hash and each field, each written as
// its length in bytes, a colon and its bytes.
func (e Entry) digest(previous string) string {
	h := sha256.New()
	for _, field := range []string{
		previous, e.Stream, strconv.FormatInt(e.Seq, 10), strconv.FormatInt(e.At.UnixMilli(), 10),
		e.Kind, e.Actor, e.Cause, e.Text, e.Data,
	} {
		fmt.Fprintf(h, "%d:%s", len(field), field)
	}
	return hex.EncodeToString(h.Sum(nil))
}

// follows checks one link of a chain. The zero Entry comes before the first.
func (e Entry) follows(last Entry) error {
	if e.Seq != last.Seq+1 {
		return fmt.Errorf("log entry %d of %s is missing", last.Seq+1, e.Stream)
	}
	if e.Hash != e.digest(last.Hash) {
		return fmt.Errorf("log entry %d of %s was changed", e.Seq, e.Stream)
	}
	return nil
}

// Log appends e to its stream.
func (tx *Tx) Log(e Entry) {
	head := func(e *Entry) []any { return []any{&e.Seq, &e.Hash} }
	last, err := one(tx, head, `SELECT seq, hash FROM log WHERE stream = $1 ORDER BY seq DESC LIMIT 1`, e.Stream)
	if !errors.Is(err, ErrNotFound) {
		tx.fail(err)
	}
	e.Seq, e.At, e.Text, e.Actor = last.Seq+1, tx.Now, storable(e.Text), storable(e.Actor)
	tx.exec(`INSERT INTO log (stream, seq, at, kind, actor, cause, text, data, hash)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		e.Stream, e.Seq, e.At.UnixMilli(), e.Kind, e.Actor, e.Cause, e.Text, e.Data, e.digest(last.Hash))
}

// Entries returns what followed from a message, in the order in which it happened.
func (tx *Tx) Entries(cause string) ([]Entry, error) {
	return all(tx, entryFields, selectEntry+`WHERE cause = $1 ORDER BY id`, cause)
}

// Latest returns the last n entries of a stream, newest first.
func (tx *Tx) Latest(stream string, n int) ([]Entry, error) {
	return all(tx, entryFields, selectEntry+`WHERE stream = $1 ORDER BY seq DESC LIMIT $2 + 0`, stream, n)
}

// LoggedToday counts today's entries of a stream.
func (tx *Tx) LoggedToday(stream string) (int, error) {
	return one(tx, column[int], `SELECT COUNT(*) FROM log WHERE stream = $1 AND at >= $2`, stream, tx.midnight())
}

// WalkLog visits every entry, stream by stream, and fails at the first one that
// was changed or that follows a missing one.
func (tx *Tx) WalkLog(visit func(Entry) error) error {
	var last Entry
	return each(tx, entryFields, func(e Entry) error {
		if e.Stream != last.Stream {
			last = Entry{}
		}
		if err := e.follows(last); err != nil {
			return err
		}
		last = e
		return visit(e)
	}, selectEntry+`ORDER BY stream, seq`)
}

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

// EntryAt returns one entry of any stream.
func (tx *Tx) EntryAt(stream string, seq int64) (Entry, error) {
	return one(tx, entryFields, selectEntry+`WHERE stream = $1 AND seq = $2`, stream, seq)
}
