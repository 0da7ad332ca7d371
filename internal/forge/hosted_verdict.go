package forge

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

const (
	// Jobs that need other jobs register late, so a set of checks must stay the same for stableFor.
	stableFor = 10 * time.Second
	// If no check registers within silentFor, none will. The wait is lateFor where the base has checks, or where some
	// checks are required.
	silentFor, lateFor = 30 * time.Second, 90 * time.Second
	// optionalFor is how long checks that are not required may stand still, as when no runner takes them.
	optionalFor = 10 * time.Minute

	// failureBytes bounds the output of all failed checks together, and maxLogs how many of their logs are read.
	failureBytes, maxLogs = 8 << 10, 3
)

// Verdict also tries the merge here when the base has moved. A forge would merge a
// commit whose checks never saw that base, and runs none on a conflict.
func (h hostedLander) Verdict(ctx context.Context, c Change, last Verdict, now time.Time) (Verdict, error) {
	base, err := h.host.resolve(ctx, "")
	if err != nil {
		return Verdict{}, err
	}
	trial := Verdict{Base: last.Base, Tested: last.Tested}
	if base != last.Base || last.Light == Red {
		if trial, err = h.Trial(ctx, c, Verdict{}); err != nil || trial.Light == Red {
			return trial, err
		}
	}
	v, err := h.checksVerdict(ctx, c.Commit, base, last, now)
	if err != nil {
		return Verdict{}, err
	}
	v.Base, v.Tested = trial.Base, trial.Tested
	return v, nil
}

func (h hostedLander) checksVerdict(
	ctx context.Context, commit, base string, last Verdict, now time.Time,
) (Verdict, error) {
	checks, err := h.host.checksOn(ctx, commit)
	if err != nil {
		return Verdict{}, err
	}
	required := h.repo.RequiredChecks
	all := slices.Concat(checks.Items, checks.runs)
	v := Verdict{Light: Amber, Seen: digest(all), Since: last.Since}
	if v.Seen != last.Seen {
		v.Since = now
	}
	quiet := now.Sub(v.Since)

	var failed, stalled, optional []Check
	for _, c := range all {
		switch {
		case c.State != Failed:
		case len(required) > 0 && !slices.ContainsFunc(required, c.isNamed):
			optional = append(optional, c)
		case c.stalled:
			stalled = append(stalled, c)
		default:
			failed = append(failed, c)
		}
	}
	v.Optional = names(optional, Failed)
	pending := names(all, Pending)
	if len(required) > 0 && quiet >= optionalFor && pending != "" && !slices.ContainsFunc(all, func(c Check) bool {
		return c.State == Pending && slices.ContainsFunc(required, c.isNamed)
	}) {
		if absent, _ := unmet(required, all); len(absent) == 0 {
			v.Optional, pending = strings.TrimPrefix(v.Optional+", "+pending+" (unfinished)", ", "), ""
		}
	}
	absent, skipped := unmet(required, all)
	passed := names(checks.Items, Passed)

	switch {
	case len(failed) > 0:
		v.Light, v.Detail = Red, failures(h.withLogs(ctx, commit, failed))
	case pending != "":
		v.Detail = "unfinished: " + pending
	case len(stalled) > 0:
		v.Stalled, v.Detail = true, failures(stalled)
	case len(all) == 0:
		v.Detail = "no check has registered"
		if quiet < silentFor {
			break
		}
		onBase, err := h.host.checksOn(ctx, base)
		if err != nil {
			return Verdict{}, err
		}
		if quiet >= lateFor || len(required)+len(onBase.Items) == 0 {
			v.Light = Unchecked
		}
	case len(absent) > 0 && v.Optional != "": // as when a workflow could not start
		v.Stalled, v.Detail = true, "required, and not run: "+strings.Join(absent, ", ")+"\n"+failures(optional)
	case len(absent) > 0:
		v.Detail = strings.TrimSpace("required, and not passed: " + strings.Join(absent, ", ") + "\n" + checks.Note)
	case (len(required) == 0 || len(skipped) > 0) && quiet < stableFor:
		v.Detail = "none has failed so far, but more may register"
	case len(skipped) > 0:
		v.Light, v.Detail = Unchecked, "required, and skipped: "+strings.Join(skipped, ", ")
	case passed == "":
		v.Light, v.Detail = Unchecked, "no check has succeeded: all were skipped"
	default:
		v.Light, v.Detail = Green, "passed: "+passed
	}
	return v, nil
}

func (c Check) isNamed(name string) bool { return name == c.Name || name == c.workflow && name != "" }

// unmet returns the required names that no check has, and the required names whose checks have not passed.
func unmet(required []string, checks []Check) (absent, skipped []string) {
	for _, name := range required {
		switch {
		case slices.ContainsFunc(checks, func(c Check) bool { return c.isNamed(name) && c.State == Passed }):
		case slices.ContainsFunc(checks, func(c Check) bool { return c.isNamed(name) }):
			skipped = append(skipped, name)
		default:
			absent = append(absent, name)
		}
	}
	return absent, skipped
}

// withLogs adds each log to the output of the first failed checks. A check whose log cannot be read is still a
// failure.
func (h hostedLander) withLogs(ctx context.Context, commit string, failed []Check) []Check {
	for i := range failed[:min(len(failed), maxLogs)] {
		log, err := h.host.failureLog(ctx, commit, failed[i])
		if err != nil {
			log = "Its log could not be read: " + err.Error()
		}
		failed[i].output = strings.TrimSpace(failed[i].output + "\n" + log)
	}
	return failed
}

// names lists the checks in one state.
func names(checks []Check, state CheckState) string {
	var list []string
	for _, c := range checks {
		if c.State == state {
			list = append(list, c.Name)
		}
	}
	slices.Sort(list)
	return strings.Join(slices.Compact(list), ", ")
}

// failures gives each check its share of failureBytes.
func failures(checks []Check) string {
	share := max(failureBytes/min(len(checks), maxLogs)-300, 0)
	lines := make([]string, len(checks))
	for i, c := range checks {
		if i == maxLogs {
			share = 200
		}
		heading := strings.TrimSpace(fmt.Sprintf("%s: %s %s", c.Name, c.Detail, c.URL))
		lines[i] = strings.TrimSpace(heading + "\n" + prose.Ends(c.output, share))
	}
	return strings.Join(slices.Compact(lines), "\n")
}

func digest(checks []Check) string {
	lines := make([]string, len(checks))
	for i, c := range checks {
		lines[i] = c.Name + " " + string(c.State)
	}
	slices.Sort(lines)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", lines)))[:16]
}

// checkState takes a word that it does not know for a failure.
func checkState(word string) CheckState {
	switch word {
	case "success":
		return Passed
	case "pending":
		return Pending
	case "neutral", "skipped":
		return Skipped
	}
	return Failed
}
