package fence

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/config"
)

const maxBundleBytes = 64 << 20

// Bundle returns a worktree's commit, without its parent, for another machine.
func (m *Mirrors) Bundle(ctx context.Context, repo config.Repo, commit string) (data []byte, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		const ref = "refs/bundled"
		file := filepath.Join(s.dir, "bundle")
		defer os.Remove(file)
		stage := s.staging(ctx)
		stage.git("update-ref", ref, commit)
		stage.git("bundle", "create", "--quiet", file, commit+"^.."+ref)
		if stage.err != nil {
			return stage.err
		}
		if info, err := os.Stat(file); err == nil && info.Size() > maxBundleBytes {
			return fmt.Errorf("the work takes %d MiB, and one commit that moves between machines takes at most 64; leave large files out", info.Size()>>20)
		}
		data, err = os.ReadFile(file)
		return err
	})
	return data, err
}

// Unbundle adds a commit from Bundle to a mirror that has its parent.
func (m *Mirrors) Unbundle(ctx context.Context, repo config.Repo, data []byte) error {
	return m.locked(ctx, repo, func(s slot) error {
		file := filepath.Join(s.dir, "bundle")
		defer os.Remove(file)
		if err := os.WriteFile(file, data, 0o600); err != nil {
			return err
		}
		_, err := s.git(ctx, "bundle", "unbundle", file)
		return err
	})
}

// SetBranch points one of the hub's branches at a commit that lies on base.
func (m *Mirrors) SetBranch(ctx context.Context, repo config.Repo, branch, base, head string) error {
	return m.locked(ctx, repo, func(s slot) error { return s.setBranch(ctx, branch, base, head) })
}
