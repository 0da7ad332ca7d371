package config

import (
	"slices"
	"strconv"
	"strings"
)

var weekdays = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}

// sundayAsZero rewrites a cron line's weekdays for a parser whose week ends at 6. In a
// crontab 7 is Sunday too, and a range may end there. An item that cannot be read stays as it is.
func sundayAsZero(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		span, stepText, hasStep := strings.Cut(item, "/")
		from, to, isRange := strings.Cut(span, "-")
		if item == "7" {
			items[i] = "0"
		}
		if !isRange || to != "7" && (to != "sun" || from == "sun") {
			continue
		}
		first, err := strconv.Atoi(from)
		if err != nil {
			first = slices.Index(weekdays, from)
		}
		step := 1
		if hasStep {
			step, _ = strconv.Atoi(stepText)
		}
		if first < 0 || first > 7 || step < 1 || step > 7 {
			continue
		}
		var days []string
		for day := first; day <= 7; day += step {
			days = append(days, weekdays[day%7])
		}
		items[i] = strings.Join(days, ",")
	}
	return strings.Join(items, ",")
}
