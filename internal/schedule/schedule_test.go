package schedule

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// fixture is a hub with one daily schedule, whose clock and sessions a test moves.
type fixture struct {
	t       *testing.T
	store   *store.Store
	state   *home.State
	now     time.Time
	refuse  bool
	session store.Session // the last that was started
}

const daily = `schedules: {job: {cron: "0 8 * * *", timezone: UTC, channel: general, command: "!work"}}`

func newFixture(t *testing.T) *fixture {
	b := &fixture{t: t, now: time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)}
	var err error
	b.store, err = store.Open(t.Context(), t.TempDir(), "")
	b.must(err)
	t.Cleanup(func() { b.store.Close() })
	b.configure(daily)
	b.after(0)
	return b
}

func (b *fixture) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *fixture) configure(settings string) {
	dir := b.t.TempDir()
	testenv.Write(b.t, dir, testenv.Files{
		"config.yml":   settings,
		"channels.yml": "channels: {general: {id: a}, escalatie: {id: b}, old: {id: c, archived: true}}",
		"identities.yml": fmt.Sprintf("identities: {owner: {rol: mens, status: actief, pubkey_hex: %064d}, "+
			"orchestrator: {rol: orchestrator, status: actief, pubkey_hex: %064d}}", 1, 2),
	})
	cfg, err := config.Load(dir)
	b.must(err)
	b.state = &home.State{Config: cfg}
}

func (b *fixture) work(tx *store.Tx, c marker.Call) error {
	if b.refuse {
		return errors.New("not today")
	}
	b.session = store.Session{ID: c.Origin.Cause()[:8], Origin: c.Origin, State: store.Running}
	tx.SaveSession(b.session)
	return nil
}

const day = 24 * time.Hour

// after lets time pass, and returns what a newly started scheduler then posts.
func (b *fixture) after(d time.Duration) (posted string) {
	b.now = b.now.Add(d)
	sc := New([]marker.Row{{Usage: "!work", Who: marker.Owner, Run: b.work}})
	b.must(b.store.Update(b.t.Context(), func(tx *store.Tx) error {
		tx.Now = b.now
		err := sc.advance(tx, b.state)
		posts, postsErr := tx.TakeDrafts()
		for _, p := range posts {
			posted += p.Text + "\n"
		}
		return errors.Join(err, postsErr)
	}))
	return posted
}

func (b *fixture) expect(d time.Duration, text string, times int) {
	b.t.Helper()
	if posted := b.after(d); strings.Count(posted, text) != times {
		b.t.Fatalf("on %s, want %q %d times in:\n%s", b.now, text, times, posted)
	}
}

func (b *fixture) end(outcome store.State) {
	b.must(b.store.Update(b.t.Context(), func(tx *store.Tx) error {
		b.session.State = outcome
		tx.SaveSession(b.session)
		return nil
	}))
}

const runs = "job runs"

func TestMissedRunsAreMadeUpOnceAndNeverOverlap(t *testing.T) {
	b := newFixture(t)
	b.expect(23*time.Hour-time.Second, runs, 0)
	b.expect(time.Second, runs, 1)
	b.end(store.Done)
	b.expect(0, runs, 0)
	b.expect(10*day, "It was due on Thu 3 Jan 08:00 UTC", 1)
	b.expect(3*day, runs, 0)
	b.end(store.Done)
	b.expect(0, runs, 1)
	b.end(store.Done)
	b.expect(-day, runs, 0) // the clock is set back
	b.expect(day, runs, 0)
}

func TestOnlyThreeFailuresInARowSwitchItOff(t *testing.T) {
	b := newFixture(t)
	for _, outcome := range []store.State{store.Failed, store.Failed, store.Done, store.Failed, store.Stopped,
		store.Failed} {
		b.expect(day, runs, 1)
		b.end(outcome)
		b.expect(0, "switched off", 0)
	}
	b.refuse = true
	b.expect(day, "switched off", 2) // in its channel, and in the escalation channel
	b.expect(day, "job", 0)

	b.configure(strings.Replace(daily, "0 8", "0 7", 1))
	b.expect(0, runs, 0)
	b.expect(day, "not today", 1)
}

func TestOneThatWasRemovedOwesNothing(t *testing.T) {
	b := newFixture(t)
	b.configure("")
	b.after(0)
	b.configure(daily)
	b.expect(30*day, runs, 0)
	b.expect(day, runs, 1)
}

func TestWhatCanNeverRunIsToldAtOnce(t *testing.T) {
	b := newFixture(t)
	b.configure(strings.Replace(daily, "general", "old", 1))
	b.expect(0, "will be refused: #old is closed", 1)
	b.expect(day, "did not run: #old is closed", 1)

	b.configure(daily)
	b.state.Schedules[0].Command = "!yes" // which no file can say
	b.expect(0, "will be refused", 2)
	b.expect(day, "did not run: there is no such marker", 1)
}
