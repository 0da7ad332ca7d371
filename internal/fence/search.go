package fence

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
)

// Logged is a commit in a list.
type Logged struct{ Hash, Date, Subject string }

// Search returns the newest n commits of a mirror, as it was last fetched, whose message has all the
// words, in any letter case. A single word may also be the start of a hash.
func (m *Mirrors) Search(ctx context.Context, repo config.Repo, words []string, n int) (found []Logged, err error) {
	s := m.slotNamed(repo.Name)
	if _, err := os.Stat(s.gitDir()); errors.Is(err, fs.ErrNotExist) {
		if _, err := m.Fetch(ctx, repo); err != nil {
			return nil, err
		}
	}
	args := []string{
		"-n", strconv.Itoa(n), "--exclude=refs/heads/" + BranchPrefix + "todo-*", "--all", "-i", "-F", "--all-match",
	}
	for _, word := range words {
		args = append(args, "--grep="+word)
	}
	if len(words) == 1 && len(words[0]) >= 7 && strings.Trim(strings.ToLower(words[0]), "0123456789abcdef") == "" {
		if hash, err := s.git(ctx, "rev-parse", "--verify", "--quiet", words[0]+"^{commit}"); err == nil {
			args = []string{"-n", "1", hash}
		}
	}
	out, err := s.git(ctx, append([]string{"log", "--format=%H %cs %s"}, args...)...)
	for line := range strings.Lines(out) {
		if parts := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3); len(parts) == 3 {
			found = append(found, Logged{parts[0], parts[1], parts[2]})
		}
	}
	return found, err
}
