package repos

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// outputBytes is how much of a failed command's output is quoted.
const outputBytes = 4 << 10

// Outcome is what came of setting up and testing a repository.
type Outcome string

// Only Passed is a pass.
const (
	Passed      Outcome = "passed"
	Failed      Outcome = "failed"
	SetUpFailed Outcome = "setup-failed"
	NoTests     Outcome = "no-tests" // there is no test command, or it executed no test
)

// Verified is one run of a repository's set-up and tests, on its base.
type Verified struct {
	Repo    string       `json:"-"`
	Commit  string       `json:"commit"`
	Outcome Outcome      `json:"outcome"`
	Counts  *gate.Counts `json:"counts,omitempty"` // nil unless the tests' output tells
	Output  string       `json:"output,omitempty"` // the output's start and end, unless the tests passed
}

// Base fetches a listed repository, and names a checkout of its base for the work with that id.
func Base(
	ctx context.Context, cfg *config.Config, mirrors *fence.Mirrors, name, id string,
) (workspace.Checkout, error) {
	repo, err := Listed(cfg, name)
	if err != nil {
		return workspace.Checkout{}, err
	}
	mirror, err := mirrors.Fetch(ctx, repo)
	if err != nil {
		return workspace.Checkout{}, err
	}
	if mirror.Head() == "" {
		return workspace.Checkout{}, fmt.Errorf("%s has no commits to test; push a first one", repo.Name)
	}
	return workspace.Checkout{Repo: repo, Commit: mirror.Head(), Dir: filepath.Join(cfg.Dir, home.WorkDir, id)}, nil
}

// Verify sets a checkout up and tests it, as a build's gates would. An error means
// that this could not be tried.
func Verify(ctx context.Context, workspaces *workspace.Workspaces, c workspace.Checkout) (Verified, error) {
	tested, err := workspaces.Test(ctx, c, "")
	return judge(c, tested, err)
}

func judge(c workspace.Checkout, tested workspace.Tested, err error) (Verified, error) {
	v := Verified{Repo: c.Repo.Name, Commit: c.Commit, Output: prose.Ends(tested.Output, outputBytes)}
	if tested.Counted {
		v.Counts = &tested.Counts
	}
	setUp, setUpFailed := errors.AsType[*workspace.SetUpError](err)
	switch {
	case setUpFailed:
		v.Outcome, v.Output = SetUpFailed, prose.Ends(setUp.Reason, outputBytes)
	case errors.Is(err, workspace.ErrNoTests):
		v.Outcome = NoTests
	case err != nil:
		return Verified{}, err
	case tested.Passed && tested.Empty():
		v.Outcome = NoTests
	case tested.Passed:
		v.Outcome, v.Output = Passed, ""
	default:
		v.Outcome = Failed
	}
	return v, nil
}

// finding says what happened, and quotes the output of what went wrong.
func (v Verified) finding() string {
	counts := "Their output gives no counts, so it does not show that any test ran."
	if v.Counts != nil {
		counts = fmt.Sprintf("The counts: %s.", v.Counts)
	}
	where := fmt.Sprintf("of %s at %.12s", v.Repo, v.Commit)
	switch {
	case v.Outcome == Passed:
		return fmt.Sprintf("The tests %s pass. %s", where, counts)
	case v.Outcome == SetUpFailed:
		return fmt.Sprintf("The set-up %s fails.\n%s", where, prose.Quote(v.Output))
	case v.Outcome == NoTests && v.Counts == nil:
		return fmt.Sprintf("No test %s ran, because there is no test command.", where)
	case v.Outcome == NoTests:
		return fmt.Sprintf("No test %s ran, which is no pass. %s\n%s", where, counts, prose.Quote(v.Output))
	case v.Counts == nil:
		return fmt.Sprintf("The tests %s fail.\n%s", where, prose.Quote(v.Output))
	}
	return fmt.Sprintf("The tests %s fail. %s\n%s", where, counts, prose.Quote(v.Output))
}

func (v Verified) String() string {
	if v.Outcome == Passed {
		return v.finding()
	}
	return fmt.Sprintf("%s\nIt stays listed. `!repo setup %s` has an agent work out the commands; "+
		"or set repos.%[2]s.setup and .test in config.yml, and add it again.", v.finding(), v.Repo)
}
