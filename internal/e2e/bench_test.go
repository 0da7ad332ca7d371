package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const unlimited = "limits: {turns_per_minute: 1000000, usd_per_day: 1000000}\n"

// withHistory runs fn for stores that hold ever more messages, each with a log
// entry and an event in the relay.
func withHistory(b *testing.B, fn func(*testing.B, *hub)) {
	for _, n := range []int{0, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(n, "_stored"), func(b *testing.B) {
			h := newHub(b, always("Hello."))
			h.add("config.yml", unlimited)
			h.up().stop()
			const rows = `WITH RECURSIVE n(i) AS (SELECT 1 WHERE $1 > 0 UNION ALL SELECT i + 1 FROM n WHERE i < $1) `
			for _, fill := range []struct{ file, query string }{
				{"state.db", `INSERT INTO messages (id, channel, thread, parent, author, type, created_at, content, cause, approval)
					SELECT lower(hex(randomblob(32))), $2, '', '', 'owner', '', i, 'hello', '', '' FROM n`},
				{"state.db", `INSERT INTO log (stream, seq, at, kind, actor, cause, text, data, hash)
					SELECT 'channel/' || $2, i, i, 'message', 'owner', lower(hex(randomblob(32))), ` +
					`'for odin', '', lower(hex(randomblob(32))) FROM n`},
				// Reactions fill the relay's table and index as messages do, and nobody asks to verify them.
				{"relay.db", `INSERT INTO events (id, channel, kind, created_at, body) ` +
					`SELECT lower(hex(randomblob(32))), $2, 7, i, zeroblob(400) FROM n`},
				// Each has the term that all events have, and 1 for an author's.
				{"relay.db", `INSERT INTO terms SELECT term, channel, kind, created_at, seq FROM events,
					(SELECT (SELECT term FROM terms GROUP BY term ORDER BY COUNT(*) DESC LIMIT 1) AS term UNION SELECT 1)
					WHERE kind = 7 AND channel = $2`},
			} {
				db := h.database(fill.file)
				_, err := db.Exec(rows+fill.query, n, h.owner.channelID("general"))
				must(b, errors.Join(err, db.Close()))
			}
			fn(b, h)
		})
	}
}

// BenchmarkStart times a hub from its exec until /healthz says that it listens everywhere.
func BenchmarkStart(b *testing.B) {
	withHistory(b, func(b *testing.B, h *hub) {
		var times []time.Duration
		for b.Loop() {
			start := time.Now()
			for h.launch(); !h.healthy(); {
				time.Sleep(time.Millisecond)
			}
			times = append(times, time.Since(start))
			h.stop()
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(median(times), "ready-ms")
	})
}

// BenchmarkTurn alternates a message that nobody answers, timed until the relay
// echoes it, with one that odin answers, timed until the answer arrives.
func BenchmarkTurn(b *testing.B) { withHistory(b, timeTurns) }

func timeTurns(b *testing.B, h *hub) {
	h.up()
	trip := func(channel string, events int) time.Duration {
		before, _ := h.owner.watch(channel)
		ev := h.owner.sign(channel, "hello", time.Now())
		start := time.Now()
		must(b, h.owner.publish(ev))
		for seen, more := h.owner.watch(channel); len(seen) < len(before)+events; seen, more = h.owner.watch(channel) {
			<-more
		}
		took := time.Since(start)
		time.Sleep(3 * time.Millisecond) // the hub's bookkeeping is no part of the next trip
		return took
	}
	var echoes, turns []time.Duration
	for b.Loop() {
		echoes, turns = append(echoes, trip("escalatie", 1)), append(turns, trip("general", 2))
	}
	echo, turn := median(echoes), median(turns)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(echo, "echo-ms")
	b.ReportMetric(turn, "turn-ms")
	b.ReportMetric(turn/echo, "echoes/turn")
	b.ReportMetric(float64(len(h.model.Requests()[0].Body)), "request-bytes")
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// BenchmarkRestart times the answer to a message that waits on an outside relay, from the hub's exec.
// Every channel has been in use.
func BenchmarkRestart(b *testing.B) {
	h := newHub(b, always("Hello."))
	h.useOutsideRelay()
	for _, channel := range h.up().config().Channels {
		h.owner.sync(channel.Name)
	}
	var times []time.Duration
	for b.Loop() {
		h.stop()
		id, start := h.owner.say("general", "hello"), time.Now()
		h.launch()
		h.owner.first("general", id, "answer")
		times = append(times, time.Since(start))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times), "answer-ms")
}

// BenchmarkIdle reads the resident memory of a hub that has answered a message and
// then been left alone for five seconds, and its processor time in ten more.
func BenchmarkIdle(b *testing.B) {
	h := newHub(b, always("Hello."))
	var own, resident, load float64
	for b.Loop() {
		h.up().owner.ask("hello", "odin answer")
		calls := h.calls()
		time.Sleep(5 * time.Second)
		_, before := h.footprint()
		time.Sleep(10 * time.Second)
		mib, after := h.footprint()
		own, resident, load = max(own, h.ownMiB()), max(resident, mib), max(load, (after-before).Seconds()*10)
		equal(b, "model calls", h.calls(), calls)
		h.stop()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(own, "RssAnon-MiB")
	b.ReportMetric(resident, "resident-MiB")
	b.ReportMetric(load, "%-of-a-core")
}

// footprint returns the hub's resident memory and its processor time so far.
func (h *hub) footprint() (mib float64, cpu time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", h.process.Process.Pid))
	if err != nil {
		h.t.Skip("needs Linux's /proc")
	}
	field := func(n int) int {
		value, err := strconv.Atoi(strings.Fields(string(stat))[n-1])
		must(h.t, err)
		return value
	}
	return float64(field(24)*os.Getpagesize()) / (1 << 20), time.Duration(field(14)+field(15)) * 10 * time.Millisecond
}

// BenchmarkBuild times whole builds, with a model that takes two seconds for a
// todo and no time for anything else.
func BenchmarkBuild(b *testing.B) {
	for _, words := range [][]string{{"a"}, {"a", "b", "c", "d"}} {
		b.Run(fmt.Sprint(len(words), "_todos"), func(b *testing.B) {
			p := planOf()
			for _, word := range words {
				p.Todos = append(p.Todos, saying(word))
			}
			h := newHub(b, crew{"planner": planning(p), "executor": func(r request) reply {
				time.Sleep(2 * time.Second)
				return honest(r)
			}}.script)
			o := h.listGreeter("auto", nil)
			base := o.git("rev-parse", "main")
			h.up()
			for b.Loop() {
				o.git("update-ref", "refs/heads/main", base)
				h.build(dispatch, "done")
			}
		})
	}
}
