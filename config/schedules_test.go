package config_test

import (
	"strings"
	"testing"
	"time"
)

// scheduled is a config.yml with one schedule, after replacements.
func scheduled(oldnew ...string) string {
	return strings.NewReplacer(oldnew...).Replace(
		"schedules:\n  News:\n    cron: '0 8 * * *'\n    timezone: UTC\n    channel: general\n    command: !digest\n")
}

func TestACommandNeedsNoQuotes(t *testing.T) {
	for _, command := range []string{"!digest", "!sessie research What is new?"} {
		s := load(t, newHome(t, files{"config.yml": scheduled("!digest", command)})).Schedules[0]
		equal(t, []string{s.Name, s.Channel, s.Command}, []string{"news", "general", command})
	}
}

func TestWhenAScheduleIsDue(t *testing.T) {
	for _, tt := range []struct{ cron, zone, from, want string }{
		{"30 7 * * MON-FRI", "Asia/Tokyo", "2026-01-01T23:00:00Z", "05 07:30 JST, 06 07:30 JST, 07 07:30 JST"},
		{"@every 90m", "UTC", "2026-01-01T00:10:00Z", "01 01:40 UTC, 01 03:10 UTC, 01 04:40 UTC"},
		{"0 8 * * 7", "UTC", "2026-01-01T00:00:00Z", "04 08:00 UTC, 11 08:00 UTC, 18 08:00 UTC"},
		{"0 8 * * 6-7,2", "UTC", "2026-01-01T00:00:00Z", "03 08:00 UTC, 04 08:00 UTC, 06 08:00 UTC"},
		{"0 8 * * Sat-Sun", "UTC", "2026-01-01T00:00:00Z", "03 08:00 UTC, 04 08:00 UTC, 10 08:00 UTC"},
		{"0 8 * * 1-7/3", "UTC", "2026-01-01T00:00:00Z", "01 08:00 UTC, 04 08:00 UTC, 05 08:00 UTC"},
		{"0 8 * * 2-7/3", "UTC", "2026-01-01T00:00:00Z", "02 08:00 UTC, 06 08:00 UTC, 09 08:00 UTC"},
		{"0 8 7 * *", "UTC", "2026-01-01T00:00:00Z", "07 08:00 UTC, 07 08:00 UTC, 07 08:00 UTC"},
		// The clocks skip an hour, and then repeat one.
		{"30 2 * * *", "Europe/Amsterdam", "2026-03-28T00:00:00Z", "28 02:30 CET, 29 03:30 CEST, 30 02:30 CEST"},
		{"30 2 * * *", "America/New_York", "2026-03-07T00:00:00Z", "07 02:30 EST, 08 01:30 EST, 09 02:30 EDT"},
		{"30 2 * * *", "Europe/Amsterdam", "2026-10-24T00:00:00Z", "24 02:30 CEST, 25 02:30 CET, 26 02:30 CET"},
		{"30 1 * * *", "America/New_York", "2026-10-31T00:00:00Z", "31 01:30 EDT, 01 01:30 EDT, 02 01:30 EST"},
		{"30 * * * *", "Europe/Amsterdam", "2026-10-25T00:00:00Z", "25 02:30 CEST, 25 02:30 CET, 25 03:30 CET"},
	} {
		s := load(t, newHome(t, files{"config.yml": scheduled("0 8 * * *", tt.cron, "UTC", tt.zone)})).Schedules[0]
		at, err := time.Parse(time.RFC3339, tt.from)
		equal(t, err, nil)
		var got []string
		for range 3 {
			at = s.Next(at)
			got = append(got, at.Format("02 15:04 MST"))
		}
		equal(t, strings.Join(got, ", "), tt.want)
	}
}
