package forge_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// fleet returns a testChange for each of n changes, all in d's world.
func fleet(d *testChange, n int) []*testChange {
	changes := make([]*testChange, n)
	for i := range changes {
		changes[i] = new(*d)
		changes[i].change = d.commit(fmt.Sprint("hub/", i), testenv.Files{fmt.Sprint(i): "new"})
	}
	return changes
}

func TestAnHourOfWaitingTakesATenthOfTheRateLimit(t *testing.T) {
	testenv.Long(t)
	// The pauses are the hub's: they grow to a minute.
	pauses := []time.Duration{0, 1, 2, 4, 8, 15, 30}
	for range 59 {
		pauses = append(pauses, 60)
	}
	// Three jobs start one after another, and each changes twice.
	jobs := map[int]githubtest.Check{
		3: job("build", ""), 15: job("build", "success"),
		16: job("test", ""), 40: job("test", "success"),
		41: job("deploy", ""), 64: job("deploy", "success"),
	}
	for name, tc := range map[string]struct {
		prepare func(*testChange)
		events  map[int]githubtest.Check // by poll
		want    forge.Light
	}{
		"three jobs":           {func(*testChange) {}, jobs, forge.Green},
		"a fine-grained token": {func(d *testChange) { d.server.Override(githubtest.CheckRuns, noRight) }, jobs, forge.Green},
		"CI never starts": {func(d *testChange) { d.SetCheck(d.git("rev-parse", "main"), passing) },
			nil, forge.Unchecked},
		"no checks": {func(*testChange) {}, nil, forge.Unchecked},
	} {
		t.Run(name, func(t *testing.T) {
			first := newChange(t, "github")
			tc.prepare(first)
			changes := fleet(first, 4) // a fifth of the 20 that the limit must allow, each with requests of its own
			for _, d := range changes {
				d.push()
			}
			lander := first.lander() // one for all, since making one runs git
			for poll, pause := range pauses {
				for _, d := range changes {
					if check, ok := tc.events[poll]; ok {
						d.SetCheck(d.change.Commit, check)
					}
					d.now = d.now.Add(pause * time.Second)
					must(lander.Pull(t.Context(), d.change, d.number))
					d.last = must(lander.Verdict(t.Context(), d.change, d.last, d.now))
				}
			}
			for _, d := range changes {
				d.wantLight(0, tc.want, "")
			}
			counted := first.server.Counted()
			t.Logf("%d of %d requests are counted", counted, len(first.server.Requests()))
			if counted > 100 {
				t.Errorf("%d requests are counted, want at most 100", counted)
			}
		})
	}
}

func TestNoRequestIsMadeDuringARateLimit(t *testing.T) {
	refuse := githubtest.Refuse
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		wait    time.Duration
	}{
		"429":               {refuse(429, "Slow down", "Retry-After", "700"), 700 * time.Second},
		"secondary":         {refuse(403, "You have exceeded a secondary rate limit"), time.Minute},
		"reset in the past": {refuse(403, "Spent", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "1000"), time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			d := openChange(t, "github")
			d.server.Once(githubtest.CheckRuns, tc.handler)
			start := time.Now()
			_, err := d.verdict(0)
			busy, ok := errors.AsType[*forge.BusyError](err)
			if !ok || busy.Until.Before(start.Add(tc.wait)) || busy.Until.After(time.Now().Add(tc.wait)) {
				t.Fatalf("got %v, want to wait %s", err, tc.wait)
			}
			before := len(d.server.Requests())
			_, err = d.pull()
			wantIs(t, err, busy)
			wantIs(t, d.merge(), busy)
			if n := len(d.server.Requests()) - before; n > 0 {
				t.Errorf("it made %d more requests", n)
			}
		})
	}
}

func TestAnUnchangedFullPageHidesNoNewOne(t *testing.T) {
	w, _ := newGitHub(t)
	issue := w.AddIssue("Long", "")
	for i := range 101 {
		w.AddComment(issue, "bob", fmt.Sprint(i))
		if i < 99 {
			continue
		}
		comments := must(w.open(t, "github").Issue(t.Context(), issue)).Comments.Items
		if comments[len(comments)-1].Body != fmt.Sprint(i) {
			t.Errorf("the last comment is %+v, want %d", comments[len(comments)-1], i)
		}
	}
}
