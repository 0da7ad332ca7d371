package fence

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// maxNesting bounds how deep submodules may lie in each other.
const maxNesting = 8

// gitlink is an entry of a tree that pins a commit of another repository.
type gitlink struct{ path, commit string }

func (s slot) gitlinks(ctx context.Context, commit string) (links []gitlink, err error) {
	out, err := s.git(ctx, "ls-tree", "-r", "-d", "-z", commit)
	for _, entry := range fields(out) {
		if rest, ok := strings.CutPrefix(entry, submodule+" commit "); ok {
			pinned, path, _ := strings.Cut(rest, "\t")
			links = append(links, gitlink{path, pinned})
		}
	}
	return links, err
}

// module is a gitlink with what the base's .gitmodules says about it.
type module struct {
	gitlink
	name, url string
}

// modules returns the submodules of commit that the base declares, except
// any with `update = none`.
func (s slot) modules(ctx context.Context, commit string, links []gitlink) (modules []module, err error) {
	landed, err := s.landed(ctx, commit)
	if err != nil {
		return nil, err
	}
	declared, err := s.settings(ctx, landed+":.gitmodules")
	for key, path := range declared {
		section, isPath := strings.CutSuffix(key, ".path")
		name, isModule := strings.CutPrefix(section, "submodule.")
		i := slices.IndexFunc(links, func(l gitlink) bool { return l.path == strings.TrimSuffix(path, "/") })
		if isPath && isModule && i >= 0 && declared[section+".update"] != "none" {
			modules = append(modules, module{links[i], name, declared[section+".url"]})
		}
	}
	slices.SortFunc(modules, func(a, b module) int { return strings.Compare(a.path, b.path) })
	return modules, err
}

// settings reads a committed file in the format of git's configuration. A file
// that is absent has no settings.
func (s slot) settings(ctx context.Context, file string) (map[string]string, error) {
	blob, err := s.resolve(ctx, file)
	if err != nil || blob == "" {
		return nil, err
	}
	// Git skips a byte order mark in a file, but not in a blob.
	text, err := s.git(ctx, "cat-file", "blob", blob)
	if err != nil {
		return nil, err
	}
	out, err := gitWithInput(ctx, nil, text, "--git-dir", s.gitDir(),
		"config", "--no-includes", "-z", "--list", "--file", "-")
	if err != nil {
		return nil, fmt.Errorf("git cannot read %s (%w); correct it on the base", file, err)
	}
	settings := map[string]string{}
	for _, entry := range fields(out) {
		key, value, _ := strings.Cut(entry, "\n")
		settings[key] = value
	}
	return settings, nil
}

// child returns the place of a submodule's mirror. That folder lies inside the parent's mirror,
// so the same lock, backup and rule of the sandbox cover both.
func (s slot) child(m module) slot {
	dir := filepath.Join(s.gitDir(), "submodules", fmt.Sprintf("%.8x", sha256.Sum256([]byte(m.name))))
	child := slot{name: path.Join(s.name, m.path), dir: dir, depth: s.depth + 1}
	if clone := s.ownersClone(); clone != "" && exists(filepath.Join(clone, m.path, ".git")) {
		child.clone = filepath.Join(clone, m.path)
	}
	return child
}

// ownersClone returns the folder in which a person has the repository checked out, or "".
func (s slot) ownersClone() string {
	if dir, local := localPath(s.remote.url); s.clone == "" && local && exists(filepath.Join(dir, ".git")) {
		return dir
	}
	return s.clone
}

func (c checkout) addSubmodules(ctx context.Context, commit string) error {
	if !exists(filepath.Join(c.dir, ".gitmodules")) {
		return nil
	}
	links, err := c.slot.gitlinks(ctx, commit)
	if err != nil || len(links) == 0 {
		return err
	}
	modules, err := c.slot.modules(ctx, commit, links)
	if c.stoppedBy(ctx, err) {
		return err
	}
	for _, m := range modules {
		if err := c.addSubmodule(ctx, m); c.stoppedBy(ctx, err) {
			return fmt.Errorf("its submodule %s: %w", m.path, err)
		}
	}
	return nil
}

func (c checkout) addSubmodule(ctx context.Context, m module) error {
	if !isFolder(c.dir, m.path) {
		return nil // the work has removed the submodule
	}
	sub := checkout{slot: c.slot.child(m), dir: filepath.Join(c.dir, m.path), forReading: c.forReading}
	if err := errors.Join(sandbox.RemoveAll(sub.dir), os.Mkdir(sub.dir, 0o700)); err != nil {
		return err
	}
	if unwanted, err := c.slot.leftOut(ctx, m); err != nil || unwanted {
		return err
	}
	var err error
	if sub.slot.remote, err = c.slot.address(ctx, m.url); err == nil {
		err = sub.slot.obtain(ctx, m.commit)
	}
	if err != nil {
		return fmt.Errorf("%w; mend that or, to do without it, run `git config --global submodule.%s.update none`",
			err, m.name)
	}
	return sub.fill(ctx, m.commit)
}

// isFolder reports whether path, below dir, is a folder with no link on the way to it.
func isFolder(dir, path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		dir = filepath.Join(dir, name)
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || name == ".." {
			return false
		}
	}
	return true
}

// leftOut reports whether the user's own git would leave a submodule empty.
func (s slot) leftOut(ctx context.Context, m module) (bool, error) {
	where := []string{"--git-dir", s.gitDir()}
	if clone := s.ownersClone(); clone != "" {
		where = []string{"-C", clone}
	}
	update, err := usersGit(ctx, nil, append(where, "config", "--get", "submodule."+m.name+".update")...)
	if saidNo(err) {
		return false, nil
	}
	return update == "none", err
}

// obtain makes sure that the mirror of a submodule holds commit. It fetches only what is
// missing, and from a person's own checkout of the submodule first.
func (s slot) obtain(ctx context.Context, commit string) error {
	if s.depth > maxNesting {
		return fmt.Errorf("submodules lie more than %d deep", maxNesting)
	}
	// A submodule's mirror is under its parent's lock, and taking that lock has repaired only the parent's.
	if err := errors.Join(s.repair(), s.prepare(ctx)); err != nil {
		return err
	}
	pin := "refs/pinned/" + commit // this ref exists only once the commit's history is whole
	held, err := s.resolve(ctx, pin)
	if err == nil && held == "" && (s.clone == "" || s.fetchPinned(ctx, remote{url: s.clone}, commit, pin) != nil) {
		if err := s.fetchPinned(ctx, s.remote, commit, pin); err != nil {
			return fmt.Errorf("could not fetch %.12s from %s: %w", commit, s.remote.url, err)
		}
	}
	if err != nil {
		return err
	}
	return s.setHead(commit)
}

// fetchPinned asks for a commit by its id only after the branches and tags, since
// not every server allows that, and git does not ask for a commit that it has.
func (s slot) fetchPinned(ctx context.Context, r remote, commit, pin string) error {
	if err := s.fetchFrom(ctx, r, allRefs...); err != nil {
		return err
	}
	return s.fetchFrom(ctx, r, commit+":"+pin)
}
