package schedule

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// maxFailures is how many failures in a row switch a schedule off.
const maxFailures = 3

const timeForm = "Mon 2 Jan 15:04 MST"

// standing is the Data of each entry in a schedule's stream.
type standing struct {
	Since    time.Time `json:"since"`         // no run is owed for any time up to this one
	Run      string    `json:"run,omitempty"` // the cause of the run that is not judged yet
	Failures int       `json:"failures"`      // in a row
}

func stream(s config.Schedule) string { return "schedule/" + s.Name }

func standingOf(tx *store.Tx, s config.Schedule) (standing, error) {
	at := standing{Since: tx.Now}
	last, err := tx.Latest(stream(s), 1)
	if err != nil || len(last) == 0 {
		return at, err
	}
	err = json.Unmarshal([]byte(last[0].Data), &at)
	return at, err
}

// record logs e in the stream of s, with at as the schedule's new standing.
func (at standing) record(tx *store.Tx, s config.Schedule, e store.Entry) {
	data, _ := json.Marshal(at) // it fails only for a year past 9999
	e.Stream, e.Data = stream(s), string(data)
	tx.Log(e)
}

func (at standing) off() bool { return at.Failures >= maxFailures }

func (at standing) due(s config.Schedule, now time.Time) bool {
	next := s.Next(at.Since)
	return !at.off() && !next.IsZero() && !next.After(now)
}

// Failures returns how often in a row s has failed.
func Failures(tx *store.Tx, s config.Schedule) (int, error) {
	at, err := standingOf(tx, s)
	return at.Failures, err
}

// Status is where a schedule stands.
type Status struct {
	config.Schedule
	Off bool

	failures int
	next     time.Time
	underWay bool
}

// List returns the status of each schedule.
func List(tx *store.Tx, cfg *config.Config) ([]Status, error) {
	list := make([]Status, len(cfg.Schedules))
	for i, s := range cfg.Schedules {
		at, err := standingOf(tx, s)
		if err != nil {
			return nil, err
		}
		list[i] = Status{Schedule: s, Off: at.off(), failures: at.Failures, next: s.Next(at.Since), underWay: at.Run != ""}
	}
	return list, nil
}

func (s Status) String() string {
	text := fmt.Sprintf("%s (%s in #%s)", s.Name, quoted(s.Schedule), s.Channel)
	if s.Off {
		return fmt.Sprintf("%s is off after %d failures in a row; `!schedule on %s` switches it on.",
			text, maxFailures, s.Name)
	}
	text += " is due on " + s.next.Format(timeForm)
	if s.underWay {
		text += ", but not before its last run has ended"
	}
	if s.failures > 0 {
		text += ", after " + prose.Count(s.failures, "failure")
	}
	return text + "."
}

func quoted(s config.Schedule) string {
	return "`" + strings.ReplaceAll(prose.Line(s.Command, 100), "`", "") + "`"
}

// Markers returns the rows for !digest, !schedules and !schedule on.
func Markers() []marker.Row {
	return []marker.Row{
		digestRow(),
		{Usage: "!schedules", Help: "Tells when each schedule is due.", Who: marker.Owner, Run: list},
		{Usage: "!schedule on <name>", Help: "Restarts a schedule that failures have switched off.",
			Who: marker.Owner, Run: switchOn},
	}
}

func list(tx *store.Tx, c marker.Call) error {
	all, err := List(tx, c.Config)
	lines := []string{"There is no schedule; add one with `!schedule add`, or under `schedules:` in config.yml."}
	if len(all) > 0 {
		lines[0] = prose.Count(len(all), "schedule") + ":"
	}
	for _, s := range all {
		lines = append(lines, "- "+s.String())
	}
	tx.Post(c.Say(store.Notice, strings.Join(lines, "\n")))
	return err
}

func switchOn(tx *store.Tx, c marker.Call) error {
	for _, s := range c.Schedules {
		if s.Name != c.Args[0] {
			continue
		}
		at, err := standingOf(tx, s)
		if err != nil {
			return err
		}
		if !at.off() {
			return fmt.Errorf("%s is on already; `!schedules` tells when it is due", s.Name)
		}
		entry := store.Entry{Kind: "switched on", Actor: c.Actor, Cause: c.Origin.Cause(), Text: s.Name}
		standing{Since: tx.Now}.record(tx, s, entry)
		due := s.Next(tx.Now).Format(timeForm)
		tx.Post(c.Say(store.Receipt, fmt.Sprintf("The schedule %s is on again, and due on %s.", s.Name, due)))
		return nil
	}
	return fmt.Errorf("there is no schedule %q; `!schedules` lists them", prose.Line(c.Args[0], 70))
}
