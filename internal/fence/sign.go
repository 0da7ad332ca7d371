package fence

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
)

// signTimeout ends a signer that waits for a passphrase or a touch.
const signTimeout = 30 * time.Second

// Sign returns a copy of a commit, with the same tree, parents, message and date. The copy has
// the author that by names, and is signed if by has a signing key.
func (m *Mirrors) Sign(
	ctx context.Context, repo config.Repo, commit string, by config.Commits,
) (signed string, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		signed, err = s.sign(ctx, commit, by)
		return err
	})
	return signed, err
}

func (s slot) sign(ctx context.Context, commit string, by config.Commits) (string, error) {
	if by == (config.Commits{}) {
		return commit, nil
	}
	facts, err := s.git(ctx, "log", "-1", "--format=%P%x00%cI%x00%B", commit)
	if err != nil {
		return "", err
	}
	field := strings.SplitN(facts, "\x00", 3)
	parents, date, message := strings.Fields(field[0]), field[1], field[2]

	var env []string
	by = by.Or(config.Commits{Name: ownName, Email: ownEmail})
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		env = append(env, role+"NAME="+by.Name, role+"EMAIL="+by.Email, role+"DATE="+date)
	}
	format := "openpgp"
	if filepath.IsAbs(by.SigningKey) {
		format = "ssh"
	}
	args := []string{
		"--git-dir", s.gitDir(), "-c", "gpg.format=" + format, "-c", "i18n.commitEncoding=UTF-8", "commit-tree",
	}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	if by.SigningKey == "" {
		return gitWithInput(ctx, env, message, append(args, commit+"^{tree}")...)
	}

	// The user's settings say which program signs, and that program finds its keys in the user's home.
	limited, cancel := context.WithTimeout(ctx, signTimeout)
	defer cancel()
	signed, err := runUntilHubEnds(limited, env, message, append(args, "--gpg-sign="+by.SigningKey, commit+"^{tree}"))
	if err != nil && ctx.Err() == nil {
		err = &RefusedError{fmt.Sprintf("the commit could not be signed with %s (%v); give `commits.signing_key` "+
			"a key that needs no passphrase, or that an agent holds, and resume", by.SigningKey, err)}
	}
	return signed, err
}
