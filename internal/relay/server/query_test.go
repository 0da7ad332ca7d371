package server

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

func TestHistoryAgreesWithFilterMatching(t *testing.T) {
	f, now := newFixture(t), nostr.Now()
	f.admin.post(9007, "", nostr.Tag{"h", "ops"})
	f.admin.post(9000, "", nostr.Tag{"h", "ops"}, nostr.Tag{"p", annKey.Public()})
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	some := func(from ...string) []string {
		return slices.DeleteFunc(slices.Clone(from), func(string) bool { return random.IntN(3) == 0 })
	}

	var stored []*nostr.Event
	var ids []string
	for i := range 60 {
		s := []*socket{f.admin, f.ann}[random.IntN(2)]
		ev := s.sign(now-nostr.Timestamp(random.IntN(8)), 9, strconv.Itoa(i),
			nostr.Tag{"h", pick("general", "ops")}, nostr.Tag{"t", pick("a", "ab", "b")},
			nostr.Tag{"t", pick("a", "b")}, nostr.Tag{"r", pick("a", "b")})
		s.expect(wire.Event, ev, "")
		stored, ids = slices.Insert(stored, 0, ev), append(ids, ev.ID)
	}
	slices.SortStableFunc(stored, func(a, b *nostr.Event) int { return cmp.Compare(b.CreatedAt, a.CreatedAt) })

	for range 200 {
		filter := nostr.Filter{Kinds: []int{9}, Tags: nostr.TagMap{}, Limit: 1 + random.IntN(40)}
		for _, narrow := range []func(){
			func() { filter.IDs = append(some(ids...), "unknown") },
			func() { filter.Authors = append(some(adminKey.Public(), annKey.Public()), bobKey.Public()) },
			func() { filter.Tags["h"] = append(some("general", "none"), "ops") },
			func() { filter.Tags["t"] = some("a", "ab", "b") },
			func() { filter.Tags["r"] = some("a", "b") },
			func() { filter.Since = new(now - nostr.Timestamp(random.IntN(8))) },
			func() { filter.Until = new(now - nostr.Timestamp(random.IntN(8))) },
		} {
			if random.IntN(3) == 0 {
				narrow()
			}
		}
		var want []string
		for _, ev := range stored {
			if filter.Matches(ev) && len(want) < filter.Limit {
				want = append(want, ev.Content)
			}
		}
		f.ann.sees(filter, strings.Join(want, " "))
	}
	if got := f.ann.query(chat, chat); len(got) != len(stored) {
		t.Errorf("two filters found %d of %d events", len(got), len(stored))
	}
}

// fill stores n of ann's messages over eight channels, without signing them.
func (f *fixture) fill(n int) (channels []string) {
	for i := range 8 {
		channels = append(channels, strconv.Itoa(i))
		f.admin.post(9007, "", nostr.Tag{"h", channels[i]})
	}
	_, err := f.store.db.Write.Exec(`
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO events (id, channel, kind, created_at, body) `+
		`SELECT i, i % 8, 9, i, CAST('{"tags":[]}' AS BLOB) FROM n`, n)
	must(f.t, err)
	for _, term := range termsOf(&nostr.Event{PubKey: annKey.Public(), Tags: nostr.Tags{{"t", "a"}}}) {
		_, err = f.store.db.Write.Exec(
			`INSERT INTO terms SELECT ?, channel, kind, created_at, seq FROM events WHERE kind = 9`, term)
		must(f.t, err)
	}
	f.announce(nil, &record{Event: &nostr.Event{}, seq: math.MaxInt32})
	return channels
}

func TestPageIsCapped(t *testing.T) {
	f := newFixture(t)
	f.fill(wire.MaxPage + 1)
	for _, limit := range []int{0, -1, 5000} {
		if got := f.admin.query(nostr.Filter{Kinds: []int{9}, Limit: limit}); len(got) != wire.MaxPage {
			t.Errorf("limit %d: %d events", limit, len(got))
		}
	}
	f.admin.sees(nostr.Filter{LimitZero: true}, "")
}

var typicalFilters = map[string]filter{
	"everything":     {},
	"channel":        {chat, []string{"3"}},
	"old page":       {nostr.Filter{Kinds: []int{9}, Until: new(nostr.Timestamp(50_000))}, []string{"3"}},
	"id":             {Filter: nostr.Filter{IDs: []string{"77"}}},
	"descriptions":   {Filter: nostr.Filter{Kinds: descriptions}},
	"rare tag":       {Filter: nostr.Filter{Tags: nostr.TagMap{"e": {"77"}}}},
	"authors":        {Filter: nostr.Filter{Authors: []string{annKey.Public(), bobKey.Public()}}},
	"tag and author": {Filter: nostr.Filter{Tags: nostr.TagMap{"t": {"a"}}, Authors: []string{annKey.Public()}}},
}

func TestEveryQueryUsesAWholeIndex(t *testing.T) {
	f := newFixture(t)
	for name, filter := range typicalFilters {
		query, args := filter.within([]string{"general"}).sql(1)
		rows, err := f.store.db.Read.Query("EXPLAIN QUERY PLAN "+query, args...)
		must(t, err)
		for rows.Next() {
			var step string
			must(t, rows.Scan(new(int), new(int), new(int), &step))
			scans := strings.HasPrefix(step, "SCAN") && !strings.Contains(step, "json_each")
			partial := strings.HasPrefix(step, "SEARCH") && !strings.Contains(step, "(id=?)") &&
				!strings.Contains(step, "kind=? AND created_at")
			if scans || partial {
				t.Errorf("%s: %s", name, step)
			}
		}
		must(t, rows.Err())
	}
}

// BenchmarkFind times one page of a filter among a million messages.
func BenchmarkFind(b *testing.B) {
	f := newFixture(b)
	channels := f.fill(1_000_000)
	for name, filter := range typicalFilters {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := f.store.find(filter.within(channels), math.MaxInt64)
				must(b, err)
			}
		})
	}
}
