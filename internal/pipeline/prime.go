package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/guide"
	"github.com/ratatoskr/ratatoskr/internal/openspec"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

const (
	guideBytes  = 24 << 10
	changeBytes = 96 << 10
)

// prime fixes the base, and finds what would stop the build before it costs anything.
func (s *step) prime(ctx context.Context, b build.Build) (build.Outcome, error) {
	ground, err := s.readBase(ctx, b)
	if err != nil || b.Mode == build.ReviewPlan {
		return build.Primed{Ground: ground}, err
	}
	base, test := s.source.checkout(ctx, b, ground.Commit), cmp.Or(s.source.repo.Test, ground.Test)
	if test == "" || b.Mode == build.PlanOnly {
		err = s.workspaces.Run(ctx, base, workspace.ForAgents, func(*workspace.Shell, *os.Root) error { return nil })
		return build.Primed{Ground: ground}, s.explainSetUp(err)
	}
	broken, err := s.testBase(ctx, base, test)
	return build.Primed{Ground: ground, Broken: broken}, s.explainSetUp(err)
}

// testBase returns the output of the base's tests if they fail twice and no test is seen to pass. A regression cannot
// be detected against such a base.
func (s *step) testBase(ctx context.Context, base workspace.Checkout, test string) (broken string, err error) {
	for range 2 {
		tested, err := s.workspaces.TestBase(ctx, base, test)
		if err != nil || tested.Passed || tested.Empty() && tested.BuildErrors == 0 || tested.Counts.Passed > 0 {
			return "", err
		}
		broken = prose.Ends(tested.Output, outputBytes/4)
	}
	return broken, nil
}

// explainSetUp names the way forward for a set-up that fails on the base.
func (s *step) explainSetUp(err error) error {
	if setUp, ok := errors.AsType[*workspace.SetUpError](err); ok {
		return fmt.Errorf("the set-up of %s fails on its base; mend that, or set its `setup` under repos in config.yml:\n%s",
			s.source.repo.Name, prose.Quote(setUp.Reason))
	}
	return err
}

// readBase finds the commit to build on, and reads it.
func (s *step) readBase(ctx context.Context, b build.Build) (g build.Ground, err error) {
	if g, err = s.ground(ctx, b); err != nil {
		return g, err
	}
	err = s.workspaces.Read(ctx, s.source.checkout(ctx, b, g.Commit), func(root *os.Root) (err error) {
		_, g.Test = project.Detect(root.Name())
		g.Guide, err = guide.Read(root.FS(), nil, guideBytes)
		if err == nil && b.Change != "" {
			g.Task, err = readChange(root.FS(), b.Order, g.Branch)
		}
		return err
	})
	return g, err
}

// testCommand returns the owner's test command or else the base's, so that the work under test cannot swap it.
func (s *step) testCommand(b build.Build) string { return cmp.Or(s.source.repo.Test, b.Test) }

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
func readChange(fsys fs.FS, o build.Order, base string) (string, error) {
	folder := "openspec/changes/" + o.Change
	if _, err := fs.Stat(fsys, folder); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf(
			"%s of %s has no %s/; `!propose` the change first, or `!read changes %[2]s` to list the existing changes",
			base, o.Repo, folder)
	}
	problems, err := openspec.Validate(fsys, o.Change)
	if err == nil && len(problems) > 0 {
		err = fmt.Errorf("the change could not be archived once built, so amend it first with `!propose`:\n%s",
			prose.Bullets(problems, 500))
	}
	if err != nil {
		return "", err
	}
	var task strings.Builder
	fmt.Fprintf(&task, "Build the change in %s/. Leave openspec/ alone: code ticks and archives the change afterwards.\n",
		folder)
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
