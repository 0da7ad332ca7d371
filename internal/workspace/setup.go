package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// setUp is the owner's set-up of a checkout, or else what its manifests call for.
type setUp struct {
	project.SetUp
	repo config.Repo
}

func setUpOf(repo config.Repo, dir string) setUp {
	found := project.Inspect(dir).SetUp
	if repo.Setup != "" {
		found = project.SetUp{Install: repo.Setup, Update: repo.Setup, Tidy: repo.Setup, Builds: found.Builds}
	}
	found.Inputs = append(found.Inputs, project.Scope(repo.SetupInputs)...)
	return setUp{found, repo}
}

// isKept is false for the owner's own command with no setup_inputs, whose result may depend on any file.
func (u setUp) isKept() bool { return u.Install != "" && len(u.Inputs) > 0 }

func (u setUp) isInput(name string) bool { return !u.isKept() || tools.Scope(u.Inputs).Allows(name) }

// key is a digest of everything that decides the set-up's result.
func (u setUp) key(files sources) string {
	return digest(u.Install, u.repo.Env, u.repo.URL, u.repo.SetupCredentials, toolchains(), files.hashes(u.isInput))
}

// SetUpError says that a commit's set-up ran, and left no checkout that can be used.
type SetUpError struct{ Reason string }

func (e *SetUpError) Error() string { return e.Reason }

// prepare leaves the slot's checkout set up.
func (s *slot) prepare(ctx context.Context) error {
	if !s.setUp.isKept() {
		return s.installAnew(ctx)
	}
	k := s.findKept()
	if k == nil {
		var err error
		if k, err = s.w.keptFor(ctx, s.c); err != nil {
			return err
		}
	}
	if s.cache == ForAgents {
		if err := s.w.shareDownloads(ctx, s.c.Repo, k); err != nil {
			return err
		}
	}
	if err := s.restore(k); err != nil {
		return fmt.Errorf("copying the set-up of %s: %w", s.c.Repo.Name, err)
	}
	if err := s.alter(); err != nil {
		return err
	}
	return s.runSetUp(ctx, s.setUp.Prepare, false)
}

func (s *slot) findKept() *kept {
	return s.w.findKept(s.c.Repo, s.setUp.key(s.state.Sources), s.state.Sources)
}

// restore completes the checkout's copy of a result. A compiler's folder stays as the last run left it.
func (s *slot) restore(k *kept) (err error) {
	paths := k.paths()
	s.carry(slices.Concat(k.Made, s.setUp.Builds))
	if s.state.Kept == k.ID {
		paths = slices.DeleteFunc(paths, func(name string) bool {
			return slices.Contains(s.setUp.Builds, name) && isFolder(s.root, name)
		})
	} else {
		s.state.Copy = nil
	}
	s.state.Kept = ""
	if s.state.Copy, err = k.copyTo(s.shell, s.root, paths, &copier{earlier: s.state.Copy}); err == nil {
		s.state.Kept = k.ID
	}
	return err
}

// installAnew runs a set-up that is not kept.
func (s *slot) installAnew(ctx context.Context) error {
	origin, err := s.origin(ctx)
	if err == nil {
		err = s.alter() // before the install, since such a set-up may build the sources
	}
	if err == nil {
		err = s.runSetUp(ctx, s.setUp.Install, origin != "" && s.cache == ForGates && len(s.c.Altered) == 0)
	}
	s.carry(s.setUp.Builds)
	return err
}

func (s *slot) cacheFor(trusted bool) Cache {
	if trusted && len(s.c.Repo.SetupCredentials) > 0 {
		return forCredentials
	}
	return s.cache
}

// runSetUp gives a trusted script the credentials, and returns a *SetUpError if the script fails.
func (s *slot) runSetUp(ctx context.Context, script string, trusted bool) error {
	if script == "" {
		return nil
	}
	shell, cache := *s.shell, s.cacheFor(trusted)
	shell.command.Cache = s.w.cachePath(s.c.Repo, string(cache))
	ran, err := shell.runSetUp(ctx, script, trusted)
	switch {
	case err != nil:
		return err
	case ran.Passed() && cache != s.cache:
		return s.w.copyCache(s.c.Repo, cache, s.cache)
	case ran.Passed():
		return nil
	}
	reason := prose.Ends(ran.String(), outputBytes)
	if s.w.isApart() {
		reason += "\nThe set-up of a pull request under review gets no credentials."
	} else if !trusted && script != s.setUp.Prepare {
		reason += s.setUp.withheld()
	}
	return &SetUpError{reason}
}

// withheld explains a failure for which missing credentials may be the cause.
func (u setUp) withheld() string {
	switch {
	case len(u.repo.SetupCredentials) == 0:
		return ""
	case !u.isKept():
		return "\nIt ran without `setup_credentials`: with no `setup_inputs`, it gets them only for the gates, " +
			"on the base or on a commit that the owner has allowed."
	}
	return "\nIt ran without `setup_credentials`, which it gets for changed inputs only after the owner's `!yes`."
}

// refuseRewrites finds a set-up that has changed what is to be checked, as a
// manifest's install script can.
func (s *slot) refuseRewrites() error {
	generated := project.Scope(s.c.Repo.Generated)
	altered := slices.DeleteFunc(s.state.Sources.altered(s.root), func(path string) bool {
		return project.IsManifest(path) || generated.Allows(path)
	})
	if len(altered) == 0 {
		return nil
	}
	return &SetUpError{fmt.Sprintf("the set-up changes %s, so what would be checked is not the commit. "+
		"If that is meant, the owner can list it under `generated`.", prose.Line(strings.Join(altered, ", "), 500))}
}
