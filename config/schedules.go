package config

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule is a command that the hub gives by itself, at set times.
type Schedule struct {
	Name     string // lower case
	Cron     string
	Timezone string // empty for the machine's
	Channel  string // a channel's name
	Command  string // a marker, and never !yes or !no; or a Question

	times cron.Schedule
	zone  *time.Location
}

var question = regexp.MustCompile(`^@([\pL\pN_.-]+)[:,]?\s+\S`)

// Asks returns the handle of the agent to whom s puts a question, or "" if s gives a command.
func (s Schedule) Asks() string {
	if match := question.FindStringSubmatch(s.Command); match != nil {
		return strings.ToLower(match[1])
	}
	return ""
}

// Next returns the first time after t at which s is due, in its time zone. On
// the days that the clocks change, a time of day still comes exactly once.
func (s Schedule) Next(t time.Time) time.Time {
	const everyHour = 1<<24 - 1
	t = t.In(s.zone)
	if spec, ok := s.times.(*cron.SpecSchedule); !ok || spec.Hour&everyHour == everyHour {
		return s.times.Next(t)
	}
	// UTC stands in for the clock on the wall, since it skips and repeats no hour.
	for wall := s.times.Next(sameClockTime(t, time.UTC)); !wall.IsZero(); wall = s.times.Next(wall) {
		if due := sameClockTime(wall, s.zone); due.After(t) {
			return due
		}
	}
	return time.Time{}
}

// sameClockTime returns the moment at which a clock in zone shows t's date and time of day.
func sameClockTime(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}

// schedule is the shape of an entry under schedules in config.yml.
type schedule struct {
	Cron     string `yaml:"cron"`
	Timezone string `yaml:"timezone,omitempty" also:"time_zone"`
	Channel  string `yaml:"channel"`
	Command  string `yaml:"command"`
}

var answer = regexp.MustCompile(`(?i)^!(yes|no)\b`)

func readSchedule(f *file, name string, in schedule) Schedule {
	place := at("schedules", name)
	s := Schedule{
		Name: strings.ToLower(name), Cron: in.Cron, Timezone: in.Timezone,
		Channel: fold(in.Channel, "#"), Command: in.Command,
	}
	f.checkName(place, name)
	switch {
	case !strings.HasPrefix(s.Command, "!") && !question.MatchString(s.Command):
		f.fail(at(place, "command"), `must be a command in quotes, such as "!digest", `+
			`or a question to an agent, such as "@odin What is new?"`)
	case answer.MatchString(s.Command):
		f.fail(at(place, "command"), "a schedule cannot answer a request, which takes the owner's signature; "+
			"for builds that need no yes, set `merge: auto` on the repository")
	}
	if s.Channel == "" {
		f.fail(at(place, "channel"), "must name the channel that gets the outcome, such as general")
	}
	var err error
	if s.zone, err = time.LoadLocation(cmp.Or(s.Timezone, "Local")); err != nil {
		f.fail(at(place, "timezone"), "%q is no time zone on this machine; write one such as Europe/Amsterdam, "+
			"with its capitals, and see that tzdata is installed", s.Timezone)
	}
	s.times = readCron(f, at(place, "cron"), s.Cron)
	return s
}

func readCron(f *file, place, text string) cron.Schedule {
	if strings.Contains(text, "TZ=") {
		f.fail(place, "must hold only the times; give the zone as timezone")
		return nil
	}
	fields := strings.Fields(strings.ToLower(text))
	if len(fields) == 5 {
		fields[4] = sundayAsZero(fields[4])
	}
	times, err := cron.ParseStandard(strings.Join(fields, " "))
	every, isEvery := times.(cron.ConstantDelaySchedule)
	switch {
	case err != nil:
		f.fail(place, `%v; give minute, hour, day, month and weekday (0 or 7 is Sunday) in quotes, `+
			`such as "30 7 * * 1-5"`, err)
	case isEvery && every.Delay < time.Minute:
		f.fail(place, "%q is too often; the shortest is \"@every 1m\"", text)
	case times.Next(time.Now()).IsZero():
		f.fail(place, "%q never comes; check its day and month", text)
	}
	return times
}

// checkSchedules accepts a closed channel, so that a schedule never stops the owner from
// closing a channel.
func (c *Config) checkSchedules(settings *file) {
	for i, s := range c.Schedules {
		if _, ok := c.Channel(s.Channel); !ok && s.Channel != "" {
			place := at("schedules", settings.keys["schedules"][i]) + ".channel"
			settings.fail(place, "#%s is not in channels.yml; name a channel that is", s.Channel)
		}
	}
}
