// Package doctor examines a home and the machine around it, by trying what the
// hub would do, and tells each fault with its fix.
//
// The doctor calls no model unless it is asked to, posts nothing and makes no key. It fetches
// into the hub's own mirrors, and reaches only the servers that the settings name. It judges
// its own environment, which may differ from the environment of a running hub.
package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// serverTimeout bounds the wait for one server.
const serverTimeout = 15 * time.Second

// Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning" // the hub works, with a limit
	Fault   Verdict = "fault"
)

// Check is one observation. Unless it is OK, its Text ends in the fix.
type Check struct {
	Area    string  `json:"area"`
	Verdict Verdict `json:"verdict"`
	Text    string  `json:"text"`
}

// Report is what `doctor --json` prints.
type Report struct {
	Healthy  bool      `json:"healthy"` // there is no Fault
	Checks   []Check   `json:"checks"`
	Channels []Channel `json:"channels"`
	Ignored  []Ignored `json:"ignored_keys"`
}

func (r Report) String() string {
	var b strings.Builder
	counts := map[Verdict]int{}
	for _, c := range r.Checks {
		counts[c.Verdict]++
		fmt.Fprintf(&b, "%-8s %-9s %s\n", c.Verdict, c.Area, strings.ReplaceAll(c.Text, "\n", "\n"+strings.Repeat(" ", 19)))
	}
	if len(r.Channels) > 0 {
		b.WriteString("\nWho answers:\n")
	}
	for _, c := range r.Channels {
		fmt.Fprintf(&b, "  %s\n", c)
	}
	if len(r.Ignored) > 0 {
		b.WriteString("\nKeys that are ignored:\n")
	}
	for _, key := range r.Ignored {
		fmt.Fprintf(&b, "  %s: %s\n", key.Key, key.Why)
	}
	fmt.Fprintf(&b, "\n%s, %s.", prose.Count(counts[Fault], "fault"), prose.Count(counts[Warning], "warning"))
	return b.String()
}

// exam is one run of the doctor.
type exam struct {
	report   Report
	state    *home.State
	worker   bool // the home is a worker's, which has no part in the chat
	live     bool // the doctor may call models
	settings *config.Config
	forges   *forge.Forges
	clocks   []clock
}

// Examine checks the home folder dir, on which a hub may be running. relayURL gives the relay of
// a hub that listens at an address. With live, Examine spends a few cents on each provider.
func Examine(ctx context.Context, dir string, running, live bool, relayURL func(*config.Config, string) string) Report {
	e := &exam{live: live, worker: !running && home.ForWorker(dir)}
	e.report = Report{Checks: []Check{}, Channels: []Channel{}, Ignored: []Ignored{}}
	e.forges = forge.New(dir, func() *config.Config { return e.settings })
	if e.files(ctx, dir) {
		if !e.worker {
			e.keys()
			e.channels()
		}
		e.store(ctx)
		e.providers(ctx)
		e.outside(ctx)
		if !e.worker {
			e.relay(ctx, relayURL(e.state.Config, e.state.Listen), running)
		}
		e.repos(ctx)
		e.clock()
		e.sandbox(ctx)
		e.registries(ctx)
		e.machine()
		secrets := slices.Concat(e.state.Secrets(), agent.Secrets(e.state.Config), e.forges.Secrets())
		for i, c := range e.report.Checks {
			e.report.Checks[i].Text = prose.Scrub(c.Text, secrets)
		}
	}
	e.report.Healthy = !slices.ContainsFunc(e.report.Checks, func(c Check) bool { return c.Verdict == Fault })
	return e.report
}

func (e *exam) note(area string, verdict Verdict, format string, args ...any) {
	e.report.Checks = append(e.report.Checks, Check{area, verdict, prose.Sentence(fmt.Sprintf(format, args...))})
}

// files reports whether the home loads, without which nothing else can be tried.
func (e *exam) files(ctx context.Context, dir string) bool {
	const area = "files"
	view := func(ctx context.Context, cfg *config.Config, repo config.Repo) (string, error) {
		e.settings = cfg
		return e.forges.Mirrors.View(ctx, repo)
	}
	var err error
	e.state, err = home.Look(ctx, dir, e.worker, view)
	if err != nil {
		e.note(area, Fault, "A hub cannot start on %s, so nothing else was checked:\n%v", dir, err)
		return false
	}
	s := e.state
	e.settings = s.Config
	if e.worker {
		e.note(area, OK, "%s loads as a worker's home, since it names a database and has no keys", dir)
	} else {
		e.note(area, OK, "%s loads, with %s and %s",
			dir, prose.Count(len(s.Fleet()), "agent"), prose.Count(len(s.Schedules), "schedule"))
	}
	for _, problem := range s.Problems {
		verdict := Fault
		if slices.Contains(s.Warnings, problem) || slices.Contains(s.Book.Warnings, problem) {
			verdict = Warning
		}
		e.note(area, verdict, "%s", problem)
	}
	for _, a := range s.Newcomers() {
		e.note(area, Warning, "%s is not in identities.yml. The hub adds it, with a new key "+
			"unless it finds keys/%[1]s; if the agent has a key already, put that key there first", a.Handle)
	}
	return true
}

// repos tries each repository's forge. It waits longer than other checks, because the first look at a
// plain git repository fetches all of it.
func (e *exam) repos(ctx context.Context) {
	const area = "forge"
	for _, name := range slices.Sorted(maps.Keys(e.state.Repos)) {
		ctx, cancel := context.WithTimeout(ctx, 8*serverTimeout)
		rights, err := e.forges.Rights(ctx, e.state.Repos[name])
		cancel()
		switch {
		case err != nil:
			e.note(area, Fault, "%s: %v", name, err)
		case rights.Forge != "":
			e.note(area, OK, "%s: %s shows its pull requests, checks and rules. No write was tried", name, rights.Forge)
		default:
			e.note(area, OK, "%s: plain git, and it can be fetched. No push was tried", name)
		}
		for _, limit := range rights.Limits {
			e.note(area, Warning, "%s: %s", name, limit)
		}
	}
}

// mentions reports whether a check already holds text, so that a fault is not told twice.
func (e *exam) mentions(text string) bool {
	return slices.ContainsFunc(e.report.Checks, func(c Check) bool { return strings.Contains(c.Text, text) })
}
