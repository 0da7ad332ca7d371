// Package metrics serves a hub's figures in Prometheus' text format.
//
// The figures are read from the store when they are asked for, so they cost an idle hub
// nothing and their counters survive a restart. Anyone who can reach the address
// can read them: they hold numbers and the names of providers and schedules, and
// nothing that a person or a model wrote.
package metrics

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/status"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Handler serves the figures of one hub.
type Handler struct {
	Home     *home.Home
	Store    *store.Store
	Ready    func() bool                                              // whether every channel is live
	Failures func(*store.Tx, config.Schedule) (inARow int, err error) // of a schedule
	Log      *slog.Logger
}

func (h Handler) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var p page
	state := h.Home.State()
	p.family("ready", "Whether every channel is caught up and live.").add(truth(h.Ready()))
	p.family("problems", "Faults in the set-up.").add(float64(len(state.Problems)))
	p.family("agents", "Agents that run.").add(float64(len(state.Fleet())))
	p.family("goroutines", "Goroutines in the hub.").add(float64(runtime.NumGoroutine()))
	if disk, err := status.ReadDisk(state.Dir); err == nil {
		p.family("disk_free_bytes", "Room on the disk that holds the home.").add(float64(disk.Free))
	}
	err := h.Store.View(req.Context(), func(tx *store.Tx) error {
		return errors.Join(p.sessions(tx), p.queues(tx), p.spending(tx, state), p.providers(tx, state),
			h.schedules(&p, tx, state))
	})
	if err != nil {
		h.Log.Error("cannot read the metrics", "err", err)
		http.Error(w, "the store cannot be read; see the hub's log", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = p.text.WriteTo(w) // the write fails only when the client has gone
}

func (p *page) sessions(tx *store.Tx) error {
	counts, err := tx.SessionCounts()
	open := p.family("sessions", "Sessions that have not ended.")
	for _, state := range []store.State{store.Queued, store.Running, store.Waiting, store.Stopping} {
		open.addFor("state", string(state), float64(counts[state]))
	}
	ended := p.family("sessions_ended_total", "Sessions that have ended.")
	for _, state := range []store.State{store.Done, store.Failed, store.Stopped} {
		ended.addFor("outcome", string(state), float64(counts[state]))
	}
	return err
}

func (p *page) queues(tx *store.Tx) error {
	backlogs, err := tx.Backlogs()
	var turns, posts int
	for _, b := range backlogs {
		turns, posts = turns+b.Turns, posts+b.Posts
	}
	p.family("turns", "Turns that wait or run.").add(float64(turns))
	p.family("unsent_posts", "Posts that the relay has not confirmed.").add(float64(posts))
	pending, pendingErr := tx.PendingApprovals()
	p.family("pending_approvals", "Requests that wait for the owner.").add(float64(len(pending)))
	entries, logErr := tx.LogEnd()
	p.family("log_entries_total", "Decisions in the log.").add(float64(entries))
	return errors.Join(err, pendingErr, logErr)
}

func (p *page) spending(tx *store.Tx, state *home.State) error {
	ever, err := tx.SpentEver()
	p.family("spent_usd_total", "Spending on models.").add(ever.USD)
	p.family("notional_usd_total", "What the use of a subscription would have cost.").add(ever.NotionalUSD)
	p.family("unpriced_tokens_total", "Tokens of models with no known price.").add(float64(ever.UnpricedTokens))
	today, todayErr := tx.SpentToday()
	p.family("spent_today_usd", "Spending since midnight.").add(today.USD)
	p.family("daily_cap_usd", "The value of limits.usd_per_day.").add(state.Limits.USDPerDay)
	return errors.Join(err, todayErr)
}

func (p *page) providers(tx *store.Tx, state *home.State) error {
	troubles, err := agent.Troubles(tx, state.Config)
	f := p.family("provider_in_trouble", "Whether a provider was paused and has not answered since.")
	for _, provider := range agent.Providers(state.Config) {
		inTrouble := slices.ContainsFunc(troubles, func(t store.Pause) bool { return t.Provider == provider.Name })
		f.addFor("provider", provider.Name, truth(inTrouble))
	}
	return err
}

func (h Handler) schedules(p *page, tx *store.Tx, state *home.State) error {
	f := p.family("schedule_failures", "A schedule's failures in a row; at 3 it is off.")
	for _, s := range state.Schedules {
		n, err := h.Failures(tx, s)
		if err != nil {
			return err
		}
		f.addFor("schedule", s.Name, float64(n))
	}
	return nil
}

type page struct{ text bytes.Buffer }

// family is one metric. It takes samples until its page starts the next family.
type family struct {
	page *page
	name string
}

// family starts a counter if name ends in _total, and else a gauge.
func (p *page) family(name, help string) family {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(&p.text, "# HELP ratatoskr_%s %s\n# TYPE ratatoskr_%[1]s %[3]s\n", name, help, kind)
	return family{p, name}
}

func (f family) add(n float64) {
	fmt.Fprintf(&f.page.text, "ratatoskr_%s %s\n", f.name, strconv.FormatFloat(n, 'f', -1, 64))
}

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (f family) addFor(label, value string, n float64) {
	f.name += "{" + label + `="` + escapes.Replace(value) + `"}`
	f.add(n)
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
