package workspace

import (
	"cmp"
	"context"

	"github.com/ratatoskr/ratatoskr/internal/project"
)

// setUpCommand is the owner's, or else what the checkout's manifests call for.
func (s *Shell) setUpCommand() string {
	detected, _ := project.Detect(s.command.Dir)
	return cmp.Or(s.setup, detected)
}

// setUp runs the set-up command, with network. With none, it passes.
func (s *Shell) setUp(ctx context.Context) (Ran, error) {
	command := s.command
	if command.Script, command.Network = s.setUpCommand(), true; command.Script == "" {
		return Ran{}, nil
	}
	return s.run(ctx, command)
}
