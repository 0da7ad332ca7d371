package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// withheld returns the outcome that holds the build, if a commit's set-up would get
// credentials for inputs that the owner has not allowed. Otherwise it returns nil.
func (s *step) withheld(ctx context.Context, b build.Build, commit string) (build.Outcome, error) {
	inputs, err := s.workspaces.Withheld(ctx, s.source.checkout(ctx, b, commit))
	if err != nil || len(inputs) == 0 {
		return nil, err
	}
	return build.Withheld{Commit: commit, Inputs: inputs}, nil
}

func (s *step) awaitCredentials(ctx context.Context, w build.Withheld) (build.Outcome, error) {
	repo := s.source.repo
	// A lock file is long and comes first by name, so it could crowd its manifest out.
	manifests := slices.DeleteFunc(slices.Clone(w.Inputs), project.IsLock)
	locks := slices.DeleteFunc(slices.Clone(w.Inputs), func(name string) bool { return !project.IsLock(name) })
	var diffs strings.Builder
	for _, paths := range [][]string{manifests, locks} {
		if len(paths) == 0 {
			continue
		}
		diff, err := s.source.mirrors.Patch(ctx, repo, w.Commit, paths...)
		if err != nil {
			return nil, err
		}
		diffs.WriteString(prose.Clip(diff, outputBytes) + "\n")
	}
	approved, next, err := approval.Await(ctx, s.job, s.state.Config, approval.Request{
		Kind: store.ToSetUp,
		Action: fmt.Sprintf("The set-up of commit %s of %s will run with %s.",
			w.Commit, repo.Name, strings.Join(repo.SetupCredentials, ", ")),
		Detail: fmt.Sprintf("You are asked because an agent has changed what it installs (%s). What is installed can read "+
			"those credentials, and so can any code of this commit that an install script runs:\n%s",
			prose.Line(strings.Join(w.Inputs, ", "), 500), prose.Quote(prose.Fenced("diff", diffs.String()))),
	})
	if approved {
		return build.Allowed{}, nil
	}
	return build.Held{Next: next}, err
}
