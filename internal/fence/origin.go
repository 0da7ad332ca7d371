package fence

import (
	"context"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
)

// Tree returns the id of a commit's tree.
func (m *Mirrors) Tree(ctx context.Context, repo config.Repo, commit string) (string, error) {
	return m.slotNamed(repo.Name).git(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// Origins returns the nearest commits in a commit's history that the remote has on
// a branch which is not the hub's. That is the commit itself unless it holds work
// that has not landed.
func (m *Mirrors) Origins(ctx context.Context, repo config.Repo, commit string) (origins []string, err error) {
	out, err := m.slotNamed(repo.Name).git(ctx, "rev-list", "--boundary", commit,
		"--not", "--exclude="+tracking+BranchPrefix+"*", "--glob="+tracking+"*", "--")
	if err != nil {
		return nil, err
	}
	if out == "" {
		return []string{commit}, nil
	}
	for line := range strings.FieldsSeq(out) {
		if origin, ok := strings.CutPrefix(line, "-"); ok {
			origins = append(origins, origin)
		}
	}
	return origins, nil
}
