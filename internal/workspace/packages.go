package workspace

import (
	"context"
	"fmt"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/project"
)

// NewPackages returns the packages that a commit depends on and its base does not.
func (w *Workspaces) NewPackages(ctx context.Context, repo config.Repo, base, commit string) (project.NewPackages,
	error) {
	changes, err := w.mirrors.Changes(ctx, repo, base, commit)
	if err != nil {
		return project.NewPackages{}, err
	}
	var edits []project.Edit
	for _, change := range changes {
		if !project.NamesPackages(change.Path) {
			continue
		}
		edit := project.Edit{Path: change.Path}
		if edit.Old, edit.New, err = w.mirrors.Contents(ctx, repo, change); err != nil {
			return project.NewPackages{}, fmt.Errorf("cannot read %s: %w", change.Path, err)
		}
		edits = append(edits, edit)
	}
	return project.Added(edits), nil
}
