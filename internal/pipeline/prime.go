package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/openspec"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

const (
	guideBytes  = 24 << 10
	changeBytes = 96 << 10
)

// prime fixes the base, and finds what would stop the build before it costs anything.
func (r *run) prime(ctx context.Context) error {
	mirror, err := r.mirrors.Fetch(ctx, r.repo)
	if err != nil {
		return err
	}
	if r.Base = mirror.Head(); r.Base == "" {
		return fmt.Errorf("%s has no commits to build on; push a first one", r.repo.Name)
	}
	err = r.workspaces.Read(ctx, r.checkout(r.Base, "clean"), func(root *os.Root) (err error) {
		_, r.Test = project.Detect(root.Name())
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			if r.Guide, err = readStart(root.FS(), name, guideBytes); !errors.Is(err, fs.ErrNotExist) {
				break
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if r.Change != "" {
			if r.Task, err = r.readChange(root.FS(), mirror.Base); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && r.Mode != reviewPlan {
		err = r.onBase(ctx, func(*workspace.Shell, *os.Root) error { return nil })
	}
	if err != nil {
		return err
	}
	r.Head, r.Phase, r.job.Kept = r.Base, triaging, "What it has done so far is kept."
	if r.Mode == reviewPlan {
		r.Phase = consulting
	}
	r.log("", "the base is %.12s, of %s", r.Base, mirror.Base)
	return nil
}

// onBase runs fn in a checkout of the base that is set up.
func (r *run) onBase(ctx context.Context, fn func(*workspace.Shell, *os.Root) error) error {
	err := r.workspaces.Run(ctx, r.checkout(r.Base, "clean"), workspace.ForAgents, fn)
	if setUp, ok := errors.AsType[*workspace.SetUpError](err); ok {
		return fmt.Errorf("the set-up of %s fails on its base; mend that, or set its `setup` under repos in config.yml:\n%s", r.repo.Name, prose.Quote(setUp.Reason))
	}
	return err
}

func readStart(fsys fs.FS, name string, n int) (string, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(n)+1))
	if len(data) > n {
		return prose.Head(string(data), n) + "\n[cut: read the rest in " + name + "]", err
	}
	return string(data), err
}

// readChange returns an OpenSpec change as a task.
func (r *run) readChange(fsys fs.FS, base string) (string, error) {
	folder := "openspec/changes/" + r.Change
	if _, err := fs.Stat(fsys, folder); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s of %s has no %s/; `!propose` the change first, or `!read changes %[2]s` to list those that there are", base, r.Repo, folder)
	}
	problems, err := openspec.Validate(fsys, r.Change)
	if err == nil && len(problems) > 0 {
		err = fmt.Errorf("the change could not be archived once built, so amend it first with `!propose`:\n%s", bullets(problems, 500))
	}
	if err != nil {
		return "", err
	}
	var task strings.Builder
	fmt.Fprintf(&task, "Build the change in %s/. Leave openspec/ alone: code ticks and archives the change afterwards.\n", folder)
	err = fs.WalkDir(fsys, folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(name, ".md") {
			return err
		}
		text, err := readStart(fsys, name, max(changeBytes-task.Len(), 0))
		fmt.Fprintf(&task, "\n--- %s\n%s", name, text)
		return err
	})
	return task.String(), err
}
