package repos

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// What the owner is to read and approve stays short.
const (
	commandBytes = 1000
	maxInputs    = 20
)

// commands are an agent's suggestion of how a repository is set up and tested.
type commands struct {
	Setup  string   `json:"setup" jsonschema:"one line of sh that fetches what the tests need, or true"`
	Inputs []string `json:"setup_inputs,omitempty" jsonschema:"globs of all the files that decide what setup leaves"`
	Test   string   `json:"test" jsonschema:"one line of sh that runs all the tests"`
}

// check refuses what the owner could not read in full, or config.yml would not take.
func (c commands) check() error {
	faults := []error{checkLine("setup", c.Setup), checkLine("test", c.Test)}
	if len(c.Inputs) > maxInputs {
		return fmt.Errorf("setup_inputs has %d entries; give at most %d, with globs", len(c.Inputs), maxInputs)
	}
	for _, input := range c.Inputs {
		faults = append(faults, checkLine("an entry of setup_inputs", input))
		if err := project.CheckPath(input); err != nil {
			faults = append(faults, fmt.Errorf("setup_inputs: %.100q %w", input, err))
		}
	}
	return errors.Join(faults...)
}

func checkLine(name, text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return fmt.Errorf("%s is blank", name)
	case len(text) > commandBytes:
		return fmt.Errorf("%s has %d bytes; keep it within %d", name, len(text), commandBytes)
	case strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Errorf("%s has a line break or an invisible character; join commands with && on one line", name)
	}
	return nil
}

// in returns repo with these commands.
func (c commands) in(repo config.Repo) config.Repo {
	repo.Setup, repo.SetupInputs, repo.Test = c.Setup, c.Inputs, c.Test
	return repo
}

// onTrial returns repo with commands that the owner has not approved. They get no credentials, and no inputs, so that
// their result is not kept for the gates.
func (c commands) onTrial(repo config.Repo) config.Repo {
	repo = c.in(repo)
	repo.SetupCredentials, repo.SetupInputs = nil, nil
	return repo
}

func (c commands) String() string {
	text := "setup: " + c.Setup + "\n"
	if len(c.Inputs) > 0 {
		text += "setup_inputs: " + strings.Join(c.Inputs, ", ") + "\n"
	}
	return prose.Fenced("", text+"test: "+c.Test)
}
