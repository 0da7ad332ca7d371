package e2e

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// quotas are Buzz's, for each key: 50 frames in 5 s, and 60 stored events a minute.
// Its other limits are those of the relay behind the link too: 1,000 events a
// filter, newest first, and created_at within 900 s.
type quotas struct {
	t testing.TB

	mu             sync.Mutex
	frames, stored map[string][]time.Time // by key
	notices        int
}

func (h *hub) useBuzzLimits() *quotas {
	q := &quotas{t: h.t}
	q.renew()
	link := h.useOutsideRelay()
	link.mu.Lock()
	defer link.mu.Unlock()
	link.guard = q.guard
	return q
}

// guard drops a frame that is over quota, and says so without naming it.
func (q *quotas) guard(answer func([]byte)) filter {
	var key string
	return func(frame []byte) [][]byte {
		if bytes.HasPrefix(frame, []byte(`["AUTH"`)) {
			key = eventOf(q.t, frame).PubKey
		}
		isStored := bytes.HasPrefix(frame, []byte(`["EVENT"`)) && eventOf(q.t, frame).Kind != wire.KindTyping
		if q.admit(key, isStored) {
			return [][]byte{frame}
		}
		answer([]byte(`["NOTICE","rate-limited: quota exceeded"]`))
		return nil
	}
}

func (q *quotas) admit(key string, isStored bool) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	take := func(used map[string][]time.Time, limit int, window time.Duration) bool {
		used[key] = slices.DeleteFunc(used[key], func(at time.Time) bool { return time.Since(at) > window })
		if len(used[key]) >= limit {
			q.notices++
			return false
		}
		used[key] = append(used[key], time.Now())
		return true
	}
	return take(q.frames, 50, 5*time.Second) && (!isStored || take(q.stored, 60, time.Minute))
}

// renew stands for a quiet minute.
func (q *quotas) renew() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.frames, q.stored = map[string][]time.Time{}, map[string][]time.Time{}
}

// exhaust stands for another program that writes under a key, until renew.
func (q *quotas) exhaust(key string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stored[key] = slices.Repeat([]time.Time{time.Now().Add(patience)}, 60)
}

func (q *quotas) refused() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.notices
}

func TestCatchingUpOn2500MessagesWithinBuzzsLimits(t *testing.T) {
	testenv.Long(t)
	h := newHub(t, answers())
	quotas := h.useBuzzLimits()
	h.up().stop()
	_, err := h.database("state.db").Exec(`UPDATE channels SET since = since - 600`) // the hub was down for ten minutes
	must(t, err)

	// At 400 a second, each page of 1,000 ends in the middle of a second. An
	// agent's messages need no answer, so the hub's pace does not drag this out.
	const backlog = 2500
	odin, start := h.as("odin"), time.Now().Add(-5*time.Minute)
	admin := h.as("orchestrator")
	must(t, admin.connect().AddMember(t.Context(), admin.id, h.owner.channelID("general"), odin.id.Key.Public()))
	var asking []string
	for i := range backlog {
		author, text := odin, fmt.Sprint("backlog ", i)
		switch {
		case i%125 == 0:
			author, text = h.owner, "!why "+text
		case i%500 == 499:
			author = h.owner
		}
		ev := author.sign("general", text, start.Add(time.Duration(i/400)*time.Second))
		must(t, author.publish(ev))
		if author == h.owner {
			asking = append(asking, ev.ID)
		}
	}
	quotas.renew()
	h.up()
	var taken int
	query := `SELECT count(*) FROM messages WHERE type IN ('', 'answer') AND content LIKE '%backlog %'`
	must(t, h.database("state.db").QueryRow(query).Scan(&taken))
	if taken != backlog {
		t.Fatalf("the hub is ready with %d of %d messages", taken, backlog)
	}
	// The owner reads only what came after the backlog, which is dear to verify.
	answered := func(ids ...string) (all posts) {
		eventually(t, "the answers", func() bool {
			time.Sleep(200 * time.Millisecond)
			all = h.owner.history(start.Add(time.Minute))
			return !slices.ContainsFunc(ids, func(id string) bool { return len(all.following(id)) == 0 })
		})
		return all
	}
	answered(asking...)
	equal(t, "frames over quota", quotas.refused(), 0)

	quotas.exhaust(odin.id.Key.Public())
	late := h.owner.say("general", "over quota")
	eventually(t, "the answer to be dropped, and tried again", func() bool { return quotas.refused() > 1 })
	quotas.renew()
	all := answered(late, h.owner.say("general", "!help"))
	for _, id := range append(asking, late) {
		equal(t, "posts that follow from one message", len(all.following(id)), 1)
	}
}
