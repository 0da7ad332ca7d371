package server

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// Names of the two terms that are not tags.
const (
	anything = ""
	author   = "author"
)

// term is a digest of something to find events by, so that index rows are small
// whatever a tag holds. Rights never rest on a term: the channel is compared whole.
func term(name, value string) int64 {
	sum := sha256.Sum256([]byte(name + ":" + value))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// indexed reports whether NIP-01 lets a filter name that tag.
func indexed(name string) bool {
	return len(name) == 1 && 'a' <= name[0]|0x20 && name[0]|0x20 <= 'z'
}

func termsOf(ev *nostr.Event) []int64 {
	terms := []int64{term(anything, ""), term(author, ev.PubKey)}
	for _, tag := range ev.Tags {
		if len(tag) > 1 && indexed(tag[0]) && tag[0] != "h" {
			terms = append(terms, term(tag[0], tag[1]))
		}
	}
	return terms
}

// conditions returns a filter's demands as lists of terms. An event needs one term from
// each list. Tags come before authors, since tags tend to be rarer.
func conditions(f nostr.Filter) []string {
	var lists []string
	add := func(name string, values []string) {
		terms := make([]int64, len(values))
		for i, value := range values {
			terms[i] = term(name, value)
		}
		if values != nil {
			lists = append(lists, list(terms))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Tags)) {
		add(name, f.Tags[name])
	}
	add(author, f.Authors)
	if lists == nil {
		add(anything, []string{""})
	}
	return lists
}

// list encodes values for json_each.
func list[T string | int | int64](values []T) string {
	data, _ := json.Marshal(append([]T{}, values...)) // these types always encode
	return string(data)
}

// hit is a stored event that a filter found.
type hit struct {
	createdAt, seq int64
	channel        string
}

func newestFirst(a, b hit) int {
	return cmp.Or(cmp.Compare(b.createdAt, a.createdAt), cmp.Compare(b.seq, a.seq))
}

// find returns the newest events in f.channels and of f.Kinds that match, up to
// seq head. Both lists must be spelled out: nil does not mean any.
func (s *store) find(f filter, head int64) ([]hit, error) {
	query, args := f.sql(head)
	rows, err := s.db.Read.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var hits []hit
	for rows.Next() {
		var h hit
		if err := rows.Scan(&h.createdAt, &h.seq, &h.channel); err != nil {
			return nil, err
		}
		hits = append(hits, h)
	}
	return hits, rows.Err()
}

// sql always lists the channels and kinds. That makes each combination one run
// of the index in order of time, which SQLite leaves as soon as the page is full.
func (f filter) sql(head int64) (query string, args []any) {
	const in = ` IN (SELECT value FROM json_each(?))`
	lists := conditions(f.Filter)
	if f.IDs != nil {
		// An erased event has no terms, so it fails every condition.
		query, args = `events e WHERE id`+in, []any{list(f.IDs)}
	} else {
		query, args = `terms e WHERE term`+in, []any{lists[0]}
		lists = lists[1:]
	}
	for _, terms := range lists {
		// SQLite turns EXISTS into a join, and then no longer stops at a full page.
		query += ` AND (SELECT 1 FROM terms t WHERE t.term` + in +
			` AND (t.channel, t.kind, t.created_at, t.seq) = (e.channel, e.kind, e.created_at, e.seq))`
		args = append(args, terms)
	}

	since, until := *cmp.Or(f.Since, new(nostr.Timestamp(0))), *cmp.Or(f.Until, new(nostr.Timestamp(math.MaxInt64)))
	limit := wire.MaxPage
	if f.Limit > 0 || f.LimitZero {
		limit = min(max(f.Limit, 0), limit)
	}
	// The pluses keep SQLite from walking events by seq instead of by id, and from
	// parsing the statement again for the limit.
	return `SELECT DISTINCT created_at, seq, channel FROM ` + query + ` AND channel` + in + ` AND kind` + in +
			` AND created_at BETWEEN ? AND ? AND +seq <= ? ORDER BY created_at DESC, seq DESC LIMIT ? + 0`,
		append(args, list(f.channels), list(f.Kinds), since, until, head, limit)
}

// load returns the newest matching events in the channels. The caller holds
// Server.writing, so that no event is erased meanwhile.
func (s *store) load(f nostr.Filter, channels ...string) ([]*record, error) {
	hits, err := s.find(filter{f, channels}, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	records := make([]*record, len(hits))
	for i, h := range hits {
		r := &record{channel: h.channel, seq: h.seq}
		if r.body, err = s.body(h.seq); err != nil {
			return nil, err
		}
		if r.Event, err = wire.ParseEvent(r.body); err != nil {
			return nil, err
		}
		records[i] = r
	}
	return records, nil
}
