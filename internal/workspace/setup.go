package workspace

import (
	"cmp"
	"context"

	"github.com/ratatoskr/ratatoskr/internal/project"
)

// setUpCommand is the owner's, or else what the checkout's manifests call for.
func (s *Shell) setUpCommand() string {
	detected, _ := project.Detect(s.command.Dir)
	return cmp.Or(s.repo.Setup, detected)
}

// setUp runs the set-up command, with network. With none, it passes.
func (s *Shell) setUp(ctx context.Context) (Ran, error) {
	script := s.setUpCommand()
	if script == "" {
		return Ran{}, nil
	}
	return s.runSetUp(ctx, script, false)
}
