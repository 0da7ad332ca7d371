package readshell

import (
	"context"
	"errors"
	"strconv"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

type toolInput struct {
	Lookup string `json:"lookup"`
	Repo   string `json:"repo" jsonschema:"bare name, with no owner"`
	// Models send 12 as often as "12", and only this type lets both pass.
	Arg any `json:"arg,omitempty" jsonschema:"a string or a number"`
}

var toolSpec = tools.Define[toolInput]("ReadShell")

// Tool returns the shell as the tool ReadShell.
func (s *Shell) Tool(cfg *config.Config) tools.Tool {
	description := "Look up a repository's live state. Lookups, with their optional arg: " + usage() +
		". changes lists open OpenSpec changes. " +
		"With an arg, prs and issues give that one's text, comments and diff. The repo is a name (" + listedRepos(cfg) + ")"
	if cfg.GitHub.Owner != "" {
		description += ", or that of any repository of " + cfg.GitHub.Owner + " on GitHub"
	}
	return toolSpec.Bind(description+".", func(ctx context.Context, in toolInput) (string, error) {
		var arg string
		switch v := in.Arg.(type) {
		case nil:
		case string:
			arg = v
		case float64:
			arg = strconv.FormatFloat(v, 'f', -1, 64)
		default:
			return "", errors.New("arg must be a string or a number")
		}
		answer, err := s.Read(ctx, cfg, in.Lookup, in.Repo, arg)
		if err != nil {
			return "", err
		}
		return answer.String(), nil
	})
}
