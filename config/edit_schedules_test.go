package config_test

import (
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
)

func TestAScheduleIsAddedOnceWhateverItsCommandHolds(t *testing.T) {
	dir := newHome(t, files{"config.yml": "# mine\n"})
	s := config.Schedule{Name: "news", Cron: "@daily", Channel: "general", Command: "@Odin: what's #1?\n\nrepos: {x: 1}"}
	for range 2 {
		equal(t, config.AddSchedule(dir, s), nil)
	}
	c := load(t, dir)
	equal(t, []int{len(c.Schedules), len(c.Repos)}, []int{1, 0})
	equal(t, []string{c.Schedules[0].Command, c.Schedules[0].Asks()}, []string{s.Command, "odin"})
	s.Cron = "@hourly"
	equal(t, config.AddSchedule(dir, s) != nil, true)
}

func TestRemoveScheduleKeepsTheRestOfTheFile(t *testing.T) {
	const (
		a = "  a:   {cron: '@daily', channel: general, command: '!digest'} # first\n"
		b = "  B:\n    cron: '@daily'\n    channel: general\n    command: |\n      @odin One\n\n      two\n"
	)
	for before, after := range map[string]string{
		"schedules:\n" + b + "\n  # next\n" + a:    "schedules:\n\n  # next\n" + a,
		"schedules:\n" + a + b + "\nowner:  owner": "schedules:\n" + a + "\nowner:  owner",
		"# top\nschedules:\n" + b:                  "# top\nschedules:\n",
		"schedules:\n" + a:                         "schedules:\n" + a,
		"schedules: {b: {cron: '@daily', channel: general, command: '!digest'}}\n": "schedules:\n",
	} {
		for _, eol := range []string{"\n", "\r\n"} {
			dir := newHome(t, files{"config.yml": strings.ReplaceAll(before, "\n", eol)})
			equal(t, config.RemoveSchedule(dir, "b"), nil)
			equal(t, read(t, dir, "config.yml"), strings.ReplaceAll(after, "\n", eol))
		}
	}
}

func TestDispatchIsAllowedOnlyByItsKeyword(t *testing.T) {
	c := load(t, newHome(t, files{"config.yml": "repos: {a: {url: /a, dispatch: Allow}, b: {url: /b}}"}))
	equal(t, []bool{c.Repos["a"].AllowsDispatch(), c.Repos["b"].AllowsDispatch()}, []bool{true, false})
	_, err := config.Load(newHome(t, files{"config.yml": "repos: {a: {url: /a, dispatch: yes}}"}))
	equal(t, err != nil && strings.Contains(err.Error(), "ask, allow"), true)
}
