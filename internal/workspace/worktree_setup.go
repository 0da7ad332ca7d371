package workspace

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// Prepare sets the worktree up. Litter is the paths that tools write and that are not the agent's work. Prepare
// returns the litter that it is given, plus what the set-up has added.
func (t *Worktree) Prepare(ctx context.Context, litter []string) ([]string, error) {
	t.Litter = slices.Clone(litter)
	err := t.settingUp(ctx, func(root *os.Root) (err error) {
		t.setUp = setUpOf(t.c.Repo, t.Dir)
		t.watched, err = t.watch(root)
		if err != nil || t.setUp.Install == "" {
			return err
		}
		added, altered, err := t.differences(ctx)
		if err != nil {
			return err
		}
		before := slices.Concat(added, altered)
		for name := range t.watched {
			covers := func(entry string) bool {
				return entry == name || strings.HasSuffix(entry, "/") && strings.HasPrefix(name, entry)
			}
			if !slices.Contains(t.Litter, name) && slices.ContainsFunc(before, covers) {
				t.noteEdit(name)
			}
		}
		if err := t.install(ctx, root); err != nil {
			return err
		}
		if err := t.takeBuilds(root); err != nil {
			return err
		}
		return t.findLitter(ctx, before)
	})
	return t.Litter, err
}

// differences lists the paths that are not as in the commit that the worktree was cut from.
func (t *Worktree) differences(ctx context.Context) (added, altered []string, err error) {
	if added, err = t.Untracked(ctx); err != nil {
		return nil, nil, err
	}
	altered, err = t.w.mirrors.Altered(ctx, t.c.Repo, t.c.Commit, t.Dir)
	return added, altered, err
}

// findLitter adds what the set-up has written outside the scope, and what the tools will write.
func (t *Worktree) findLitter(ctx context.Context, before []string) error {
	added, altered, err := t.differences(ctx)
	if err != nil {
		return err
	}
	found := slices.DeleteFunc(slices.Concat(added, altered), func(name string) bool {
		unwantedLock := project.IsManifest(name) && slices.Contains(added, name) // the repository commits no such file
		return slices.Contains(before, name) || t.Scope.Allows(strings.TrimSuffix(name, "/")) && !unwantedLock
	})
	for _, name := range t.setUp.Builds {
		found = append(found, name+"/")
	}
	for _, name := range slices.Sorted(maps.Keys(t.watched)) {
		if litter := project.LitterOf(name); litter != "" {
			found = append(found, litter)
		}
	}
	for _, name := range found {
		if !slices.Contains(t.Litter, name) {
			t.Litter = append(t.Litter, name)
		}
	}
	return nil
}

// settingUp runs fn as the worktree's only set-up.
func (t *Worktree) settingUp(ctx context.Context, fn func(*os.Root) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	use, err := t.w.useCache(ctx, t.c.Repo)
	if err != nil {
		return err
	}
	defer use.Close()
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fn(root)
}

// watch reads the files whose change makes the set-up run again.
func (t *Worktree) watch(root *os.Root) (sources, error) {
	return readSources(root, func(name string, isDir bool) bool {
		if isDir {
			return !project.IsInstalled(name) && !slices.Contains(t.Litter, name+"/") &&
				(t.kept == nil || !slices.Contains(t.kept.Made, name))
		}
		return path.Base(name) != "go.work.sum" &&
			(project.IsManifest(name) || tools.Scope(t.setUp.Inputs).Allows(name) ||
				t.relocks() && tools.Scope(t.setUp.Importers).Allows(name))
	})
}

// install copies the kept result that suits the worktree, or else runs the set-up there.
func (t *Worktree) install(ctx context.Context, root *os.Root) error {
	files, err := t.watch(root)
	if err != nil {
		return err
	}
	k, err := t.findKept(ctx, root, files)
	if _, failed := errors.AsType[*SetUpError](err); err != nil && !failed {
		return err
	}
	t.kept, t.copied = k, nil
	if k == nil {
		return t.runSetUp(ctx, root, t.script(false))
	}
	if err := t.w.shareDownloads(ctx, t.c.Repo, k); err != nil {
		return err
	}
	t.copied, err = k.copyTo(t.shell, root, k.paths(), &copier{earlier: k.takeSpare(root), moved: true})
	if err != nil {
		return err
	}
	return t.runSetUp(ctx, root, t.setUp.Prepare)
}

// findKept returns the kept result for the worktree. It returns nil unless the worktree's inputs are those of its own
// commit or of the approved commit.
func (t *Worktree) findKept(ctx context.Context, root *os.Root, files sources) (*kept, error) {
	if !t.setUp.isKept() {
		return nil, nil
	}
	maps.DeleteFunc(files, func(name string, _ source) bool { return slices.Contains(t.Litter, name) })
	key := t.setUp.key(files)
	if t.approved() {
		return t.w.relockApproved(ctx, t.c, key, t.script(true))
	}
	if len(t.edited) > 0 {
		return nil, nil
	}
	k := t.w.readKept(t.c.Repo, key)
	if k != nil && len(k.Rewrote) == 0 && !slices.ContainsFunc(k.Made, func(name string) bool {
		return exists(root, name)
	}) {
		return k, nil
	}
	k, err := t.w.keptFor(ctx, t.c)
	if k == nil || k.Inputs != key && len(k.Rewrote) == 0 {
		return nil, err
	}
	return k, nil
}

func exists(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil
}

func (t *Worktree) noteEdit(name string) {
	if project.IsManifest(name) && !slices.Contains(t.edited, name) {
		t.edited = append(t.edited, name)
	}
}

// approved reports whether the agent's edits may be the edits for which the owner has allowed credentials.
func (t *Worktree) approved() bool { return len(t.edited) > 0 && t.c.Approved != "" }

// relocks reports whether the lock files must follow an edited manifest. If only lock files were edited, they are
// installed as they are.
func (t *Worktree) relocks() bool {
	return slices.ContainsFunc(t.edited, func(name string) bool { return !project.IsLock(name) })
}

// script returns the set-up script to run. The script leaves the lock files alone until a manifest is edited.
func (t *Worktree) script(final bool) string {
	if !t.relocks() {
		return t.setUp.Install
	}
	return t.setUp.Relock(t.edited, final)
}

// runSetUp never has credentials, since the agent can have written anything here.
func (t *Worktree) runSetUp(ctx context.Context, root *os.Root, script string) (err error) {
	t.complaint = ""
	if script != "" {
		ran, err := t.shell.runSetUp(ctx, script, false)
		if err != nil {
			return err
		}
		if !ran.Passed() {
			t.complaint = "The repository's set-up failed, which may matter here: " +
				prose.Ends(ran.String(), outputBytes/2) + t.setUp.withheld() + "\n\n"
		}
	}
	t.watched, err = t.watch(root)
	return err
}

// Settle brings the lock files, and what the set-up builds, up to date with the
// agent's last edits. It comes before Commit.
func (t *Worktree) Settle(ctx context.Context) error { return t.follow(ctx, true) }

// follow runs the set-up again if the agent's edits, or a sweep, have made that necessary.
func (t *Worktree) follow(ctx context.Context, final bool) error {
	return t.settingUp(ctx, func(root *os.Root) error {
		now, err := t.watch(root)
		if err != nil {
			return err
		}
		changed := now.changedFrom(t.watched)
		if len(changed) > 0 {
			t.setUp = setUpOf(t.c.Repo, t.Dir)
		}
		for _, name := range changed {
			t.noteEdit(name)
		}
		swept := t.kept != nil && !t.kept.exists() // the downloads may be gone too
		switch {
		case swept, len(changed) > 0 && t.approved():
			return t.install(ctx, root)
		case len(changed) > 0, final && !t.approved() && t.script(true) != t.script(false):
			return t.runSetUp(ctx, root, t.script(final))
		case final && t.setUp.Prepare != "":
			return t.runSetUp(ctx, root, t.setUp.Prepare)
		}
		return nil
	})
}
