package forge

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"
)

const (
	// Jobs that need others register late, so a set of checks must hold still.
	stableFor = 10 * time.Second
	// silentFor is how long nothing must register before there may be no checks.
	silentFor = 30 * time.Second
)

// Verdict also tries the merge here when the base has moved. GitHub would merge a
// commit whose checks never saw that base, and tells of a conflict late.
func (g gitHubLander) Verdict(ctx context.Context, c Change, last Verdict, now time.Time) (Verdict, error) {
	base, err := g.resolve(ctx, "")
	if err != nil {
		return Verdict{}, err
	}
	trial := Verdict{Base: last.Base, Tested: last.Tested}
	if base != last.Base || last.Light == Red {
		if trial, err = g.Trial(ctx, c, Verdict{}); err != nil || trial.Light == Red {
			return trial, err
		}
	}
	v, err := g.checksVerdict(ctx, c, last, now)
	if err == nil {
		v.Base, v.Tested = trial.Base, trial.Tested
	}
	return v, err
}

func (g gitHubLander) checksVerdict(ctx context.Context, c Change, last Verdict, now time.Time) (Verdict, error) {
	checks, err := g.checksOn(ctx, c.Commit)
	if err != nil {
		return Verdict{}, err
	}
	required := g.repo.RequiredChecks
	var runs List[Check]
	if len(required) == 0 && checks.Note == "" { // with a note, the runs are the checks
		if runs, err = g.workflowRuns(ctx, c.Commit); err != nil {
			return Verdict{}, err
		}
		if runs.Cut {
			return Verdict{}, errors.New("the commit has too many Actions runs to read them all: set required_checks")
		}
	}
	all := slices.Concat(checks.Items, runs.Items)
	v := Verdict{Light: Amber, Seen: digest(all), Since: last.Since}
	if v.Seen != last.Seen {
		v.Since = now
	}
	missing := slices.DeleteFunc(slices.Clone(required), func(name string) bool { return slices.Contains(names(all, Passed), name) })
	switch {
	case len(names(all, Failed)) > 0:
		v.Light, v.Detail = Red, failures(all)
	case len(names(all, Pending)) > 0:
		v.Detail = "unfinished: " + strings.Join(names(all, Pending), ", ")
	case len(missing) > 0:
		v.Detail = strings.TrimSpace("required, and not passed: " + strings.Join(missing, ", ") + "\n" + checks.Note)
	case len(all) == 0:
		v.Detail = "no check has registered"
		if now.Sub(v.Since) >= silentFor {
			if v.Light, err = g.silence(ctx, c.Commit, last); err != nil {
				return Verdict{}, err
			}
		}
	case len(names(checks.Items, Passed)) == 0:
		v.Detail = "no check has succeeded: all were skipped"
	case len(required) == 0 && now.Sub(v.Since) < stableFor:
		v.Detail = "all have passed so far, but more may register"
	default:
		v.Light, v.Detail = Green, "passed: "+strings.Join(names(checks.Items, Passed), ", ")
	}
	return v, nil
}

// silence tells a repository with no checks from one whose checks are late.
func (g gitHubLander) silence(ctx context.Context, commit string, last Verdict) (Light, error) {
	if last.Light == Unchecked {
		return Unchecked, nil
	}
	// A 404 is never free, so the question that can get one comes last, and once.
	base, err := g.Checks(ctx, "")
	if err != nil || len(base.Items) > 0 {
		return Amber, err
	}
	workflows, _, err := get[[]*github.RepositoryContent](ctx, g.api, g.path+"/contents/.github/workflows?ref="+commit)
	if len(workflows) > 0 || err != nil && !hasStatus(err, http.StatusNotFound) {
		return Amber, err
	}
	return Unchecked, nil
}

func names(checks []Check, state CheckState) (list []string) {
	for _, c := range checks {
		if c.State == state {
			list = append(list, c.Name)
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

func failures(checks []Check) string {
	var lines []string
	for _, c := range checks {
		if c.State == Failed {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s %s\n%s", c.Name, c.Detail, c.URL, c.output)))
		}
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
