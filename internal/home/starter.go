package home

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/handbook"
)

// lacksHandbook reports whether the starter handbook is called for. A handbook
// that the owner keeps elsewhere is the owner's to provide.
func lacksHandbook(cfg *config.Config) bool {
	return cfg.Handbook == filepath.Join(cfg.Dir, handbookDir) && !isFilled(cfg.Handbook)
}

// placeHandbook makes the home's own handbook folder a git repository, with the
// starter's content if the folder is empty. It works in a scratch folder and renames
// the result into place, so a crash leaves no half-made handbook or repository.
func placeHandbook(ctx context.Context, cfg *config.Config) error {
	target, scratch := filepath.Join(cfg.Dir, handbookDir), filepath.Join(cfg.Dir, ".init-handbook")
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	tree, from, to := scratch, scratch, target
	if lacksHandbook(cfg) {
		if err := copyStarter(scratch); err != nil {
			return err
		}
	} else if info, _ := os.Lstat(target); cfg.Handbook == target && info != nil && info.IsDir() &&
		!exists(filepath.Join(target, ".git")) {
		tree, from, to = target, filepath.Join(scratch, ".git"), filepath.Join(target, ".git")
	} else {
		return nil
	}
	if err := commitAll(ctx, scratch, tree); err != nil {
		return err
	}
	if isEmptyDir(to) {
		if err := os.Remove(to); err != nil {
			return err
		}
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncDir(filepath.Dir(to))
}

func copyStarter(dir string) error {
	files := handbook.Starter()
	return fs.WalkDir(files, ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return create(filepath.Join(dir, name), data)
	})
}

// commitAll makes a repository in repo whose first commit holds the folder tree.
// It shuts out the user's git settings, which may lack a name or ask to sign.
func commitAll(ctx context.Context, repo, tree string) error {
	in := "--git-dir=" + filepath.Join(repo, ".git")
	for _, args := range [][]string{
		{"init", "--quiet", "--initial-branch=main", repo},
		{in, "--work-tree=" + tree, "add", "--all"},
		{in, "--work-tree=" + tree, "commit", "--quiet", "--allow-empty", "--message=Start the handbook"},
	} {
		settings := []string{
			"-c", "user.name=Ratatoskr", "-c", "user.email=ratatoskr@localhost",
			"-c", "core.fsync=all", "-c", "maintenance.auto=false",
		}
		cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
		cmd.Dir = tree
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("cannot commit the handbook; check that git 2.28 or newer is installed, "+
				"then run `ratatoskr init` again: %w\n%s", err, out)
		}
	}
	return nil
}
