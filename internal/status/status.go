// Package status tells what runs, what waits, what was spent and why, from the
// store and the disk alone: it needs no model and no running hub.
package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Report is the state of a hub. Its JSON form is what `status --json` prints.
type Report struct {
	Sessions   []Session   `json:"sessions"`
	Backlogs   []Backlog   `json:"backlogs"`
	Troubles   []string    `json:"provider_troubles"`
	Workers    []string    `json:"workers,omitempty"`
	SpentToday store.Cost  `json:"spent_today"`
	USDPerDay  float64     `json:"usd_per_day"`
	Today      agent.Today `json:"today"`
	Problems   []string    `json:"problems"`
	FullDisk   string      `json:"full_disk,omitempty"`
	Notes      []string    `json:"notes"` // worth knowing, but not worth a post
}

// Session is detached work that has not ended.
type Session struct {
	ID      string      `json:"id"`
	Title   string      `json:"title"`
	State   store.State `json:"state"`
	Waits   string      `json:"waits_for,omitempty"`
	Plan    string      `json:"plan,omitempty"` // for a plan's step, the id under which the plan began
	Step    int         `json:"step,omitempty"`
	Channel string      `json:"channel"`
	Person  string      `json:"person"`
	Seconds int         `json:"seconds"`
	Cost    store.Cost  `json:"cost"`
}

// Backlog is what a channel still has to do.
type Backlog struct {
	Channel string `json:"channel"`
	Turns   int    `json:"turns"`
	Posts   int    `json:"unsent_posts"`
}

// Markers returns the rows for !status and !why.
func Markers() []marker.Row {
	return []marker.Row{
		{Usage: "!status", Help: "Tells what runs, what waits and what was spent today.", Who: marker.People, Run: status},
		{
			Usage: "!why <id>", Help: "Tells how a session, an approval, a commit or a message came about.",
			Who: marker.People, Run: why,
		},
	}
}

func status(tx *store.Tx, c marker.Call) error {
	report, err := Read(tx, c.Config)
	if err != nil {
		return err
	}
	report.Problems = c.Problems // the store may be a moment behind
	tx.Post(c.Say(store.Notice, report.String()))
	return nil
}

// Read returns the present state, with the faults in the set-up as the hub last
// saw them.
func Read(tx *store.Tx, cfg *config.Config) (Report, error) {
	r := Report{Backlogs: []Backlog{}, Troubles: []string{}, USDPerDay: cfg.Limits.USDPerDay, Notes: agent.Searchless(cfg)}
	r.FullDisk = FullDisk(cfg.Dir)
	problems, err := tx.Problems()
	if err != nil {
		return r, err
	}
	r.Problems = append([]string{}, problems...)
	if r.Sessions, err = Sessions(tx, cfg); err != nil {
		return r, err
	}
	backlogs, err := tx.Backlogs()
	if err != nil {
		return r, err
	}
	for _, b := range backlogs {
		r.Backlogs = append(r.Backlogs, Backlog{channelName(cfg, b.Channel), b.Turns, b.Posts})
	}
	troubles, err := agent.Troubles(tx, cfg)
	if err != nil {
		return r, err
	}
	for _, pause := range troubles {
		r.Troubles = append(r.Troubles, pause.Reason)
	}
	if r.Workers, err = tx.LiveWorkers(); err != nil {
		return r, err
	}
	if r.Today, err = agent.ReadToday(tx, cfg); err != nil {
		return r, err
	}
	r.SpentToday, err = tx.SpentToday()
	return r, err
}

// Sessions lists the sessions that have not ended.
func Sessions(tx *store.Tx, cfg *config.Config) ([]Session, error) {
	open, err := tx.OpenSessions()
	if err != nil {
		return nil, err
	}
	list := make([]Session, len(open))
	for i, s := range open {
		spent, err := tx.SpentOn(s.ID)
		if err != nil {
			return nil, err
		}
		list[i] = Session{
			ID: s.ID, Title: s.Title, State: s.State, Channel: channelName(cfg, s.Origin.Channel),
			Person: s.Origin.Person, Seconds: int(tx.Now.Sub(s.Created).Seconds()), Cost: spent,
			Plan: s.Origin.Step.Plan, Step: s.Origin.Step.Number,
		}
		if s.State == store.Waiting {
			list[i].Waits = s.Note
		}
	}
	return list, nil
}

func channelName(cfg *config.Config, id string) string {
	if channel, ok := cfg.ChannelByID(id); ok {
		return channel.Name
	}
	return id
}

func (s Session) String() string {
	if s.Plan != "" {
		s.Title = fmt.Sprintf("step %d of plan %s, %s", s.Step, s.Plan, s.Title)
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s (%s) for %s in #%s, %s old, %s. %s",
		s.ID, s.State, s.Title, s.Person, s.Channel, time.Duration(s.Seconds)*time.Second, s.Cost, s.Waits))
}

func (r Report) String() string {
	lines := []string{"No session is running."}
	if len(r.Sessions) > 0 {
		lines[0] = prose.Count(len(r.Sessions), "session") + ":"
	}
	for _, s := range r.Sessions {
		lines = append(lines, "- "+s.String())
	}
	for _, b := range r.Backlogs {
		lines = append(lines, fmt.Sprintf("#%s has %s to finish and %s to send.",
			b.Channel, prose.Count(b.Turns, "turn"), prose.Count(b.Posts, "post")))
	}
	if len(r.Workers) > 0 {
		lines = append(lines, "Workers: "+strings.Join(r.Workers, ", ")+".")
	}
	lines = append(lines, r.Troubles...)
	lines = append(lines, fmt.Sprintf("Spent today: %s. %s", r.SpentToday, r.Today))
	if r.FullDisk != "" {
		lines = append(lines, "Problem: "+r.FullDisk)
	}
	for _, problem := range r.Problems {
		lines = append(lines, "Problem: "+problem)
	}
	for _, note := range r.Notes {
		lines = append(lines, "Note: "+note)
	}
	return strings.Join(lines, "\n")
}
