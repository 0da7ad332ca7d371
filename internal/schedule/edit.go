package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// addition is the state of a session that adds a schedule. Adding and removing are
// sessions because a write to config.yml cannot be part of a transaction.
type addition struct {
	Name     string `json:"name"`
	Cron     string `json:"cron"`
	Timezone string `json:"timezone,omitempty"`
	Channel  string `json:"channel"`
	Command  string `json:"command"`
}

func (a addition) schedule() (config.Schedule, error) {
	return config.CheckSchedule(config.Schedule{
		Name: a.Name, Cron: a.Cron, Timezone: a.Timezone, Channel: a.Channel, Command: a.Command,
	})
}

type editor struct {
	home     *home.Home
	table    *marker.Table // the markers that a schedule may run
	adding   jobs.Kind[addition]
	removing jobs.Kind[string] // a schedule's name
}

const example = "`!schedule add news 0 8 * * mon !digest`"

// EditingMarkers defines the sessions behind `!schedule add` and `!schedule remove`, and returns their rows.
func (sc *Scheduler) EditingMarkers(h *home.Home, runner *jobs.Runner) []marker.Row {
	e := &editor{home: h, table: sc.table}
	e.adding = jobs.Define(runner, "schedule-add", e.add)
	e.removing = jobs.Define(runner, "schedule-remove", e.remove)
	return []marker.Row{{
		Usage: "!schedule add <name> <cron and command…>",
		Help: "Gives a command, or asks `@agent question`, at set times: " + example + ". " +
			"A time zone and a #channel may follow the cron. An agent's waits for `!yes`.",
		Who: marker.Hub | marker.Owner, OwnersWord: true,
		Run: e.startAdding,
	}, {
		Usage: "!schedule remove <name>",
		Help:  "Removes a schedule. An agent's waits for `!yes`.",
		Who:   marker.Hub | marker.Owner, OwnersWord: true,
		Scope: listed,
		Run:   e.startRemoving,
	}}
}

func listed(c marker.Caller) (string, error) {
	var names []string
	for _, s := range c.Schedules {
		names = append(names, fmt.Sprintf("%s (%s: %s)", s.Name, s.Cron, quoted(s)))
	}
	if len(names) == 0 {
		return "", errors.New("there is no schedule; `!schedule add` makes one")
	}
	return "Schedules: " + strings.Join(names, ", ") + ".", nil
}

const quotes = "[\"'`“”‘’]"

// form matches the times, in quotes or not, then a time zone and a channel if any, and then the command.
var form = regexp.MustCompile(`(?is)^` +
	quotes + `?(@every\s+[\w.]+|@\w+|(?:[\w*?/,-]+\s+){4}[\w*?/,-]+)` + quotes + `?` +
	`(?:\s+(\pL\S*))?(?:\s+#(\S+))?\s+(` + quotes + `?[!@].*)$`)

var inQuotes = regexp.MustCompile(`(?s)^` + quotes + `(.*?)` + quotes + `?$`)

// parseAddition reads what follows the name in `!schedule add`. here is the default channel.
func parseAddition(name, text, here string) (addition, error) {
	match := form.FindStringSubmatch(strings.ReplaceAll(text, "\r\n", "\n"))
	if match == nil {
		return addition{}, errors.New("after the name give the times (minute, hour, day, month and weekday, " +
			"or @daily), and then a command or `@agent question`, as in " + example)
	}
	return addition{
		Name: name, Cron: strings.Join(strings.Fields(match[1]), " "), Timezone: match[2],
		Channel: cmp.Or(strings.ToLower(match[3]), here), Command: inQuotes.ReplaceAllString(match[4], "$1"),
	}, nil
}

func (e *editor) startAdding(tx *store.Tx, c marker.Call) error {
	here, _ := c.ChannelByID(c.Origin.Channel)
	a, err := parseAddition(c.Args[0], c.Args[1], here.Name)
	if err != nil {
		return err
	}
	if _, taken := c.Schedule(a.Name); taken {
		return fmt.Errorf("there is a schedule %s already; `!schedule remove %[1]s` first, or use a new name", a.Name)
	}
	if _, ok := c.Channel(a.Channel); !ok {
		return errors.New("the schedule needs a channel from channels.yml; name one, as #general, after the times")
	}
	s, err := a.schedule()
	if err == nil {
		err = fault(c.State, s, e.table.Parse(s.Command))
	}
	if err == nil {
		_, err = e.adding.Start(tx, c.Actor, store.Session{Title: "adding the schedule " + a.Name, Origin: c.Origin}, a)
	}
	return err
}

func (e *editor) add(ctx context.Context, _ *jobs.Job, a *addition) (jobs.Next, error) {
	s, err := a.schedule()
	if err == nil {
		err = config.AddSchedule(e.home.State().Dir, s)
	}
	if err != nil {
		return jobs.Next{}, err
	}
	e.home.Refresh(ctx)
	return jobs.Done(fmt.Sprintf("The schedule %s is in config.yml. It runs %s in #%s, first on %s.",
		s.Name, quoted(s), s.Channel, s.Next(time.Now()).Format(timeForm))), nil
}

func (e *editor) startRemoving(tx *store.Tx, c marker.Call) error {
	name := c.Args[0]
	if _, ok := c.Schedule(name); !ok {
		return fmt.Errorf("there is no schedule %q; `!schedules` lists them", prose.Line(name, 70))
	}
	session := store.Session{Title: "removing the schedule " + name, Origin: c.Origin}
	_, err := e.removing.Start(tx, c.Actor, session, name)
	return err
}

func (e *editor) remove(ctx context.Context, _ *jobs.Job, name *string) (jobs.Next, error) {
	if err := config.RemoveSchedule(e.home.State().Dir, *name); err != nil {
		return jobs.Next{}, err
	}
	e.home.Refresh(ctx)
	return jobs.Done(fmt.Sprintf("The schedule %s is removed from config.yml. What it has started goes on.", *name)), nil
}
