package fence

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ratatoskr/ratatoskr/config"
)

// Altered lists the files of a commit, and of its submodules, that differ in its
// checkout at dir.
func (m *Mirrors) Altered(ctx context.Context, repo config.Repo, commit, dir string) (paths []string, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		paths, err = s.altered(ctx, dir, commit)
		return err
	})
	return paths, err
}

func (s slot) altered(ctx context.Context, dir, commit string) ([]string, error) {
	c := s.compare(ctx, dir, commit)
	altered, _ := c.differences()
	if c.err != nil {
		return nil, c.err
	}
	inSubmodules, err := c.alteredInSubmodules(commit)
	return append(altered, inSubmodules...), err
}

// comparison compares a commit with the files of a folder in which commands have
// run. It works in the mirror, and keeps git out of every .git in the folder:
// git would run itself there, with whatever a command has configured.
type comparison struct {
	*staging
	slot       slot
	dir        string
	submodules []gitlink // the submodules that are still in place
}

// compare starts a comparison, with commit in its index. The caller holds the lock.
func (s slot) compare(ctx context.Context, dir, commit string, options ...string) *comparison {
	args := slices.Concat([]string{"-C", dir, "--work-tree", "."}, s.withLFS(), options)
	c := &comparison{staging: s.staging(ctx, args...), slot: s, dir: dir}
	c.git("read-tree", commit)
	links, err := s.gitlinks(ctx, commit)
	c.err = errors.Join(c.err, err)
	var kept, gone []string
	for _, link := range links {
		if holdsSubmodule(dir, link.path) {
			c.submodules, kept = append(c.submodules, link), append(kept, link.path)
		} else {
			gone = append(gone, link.path)
		}
	}
	c.update("--force-remove", gone)
	c.keep(kept)
	return c
}

// holdsSubmodule is false once a submodule is removed, or replaced by plain files.
func holdsSubmodule(dir, path string) bool {
	if !isFolder(dir, path) {
		return false
	}
	entries, _ := os.ReadDir(filepath.Join(dir, path)) // a folder that cannot be listed stays as it is
	return len(entries) == 0 || exists(filepath.Join(dir, path, ".git"))
}

func (c *comparison) update(option string, paths []string) {
	if len(paths) > 0 {
		c.feed(strings.Join(paths, "\x00"), "update-index", option, "-z", "--stdin")
	}
}

// keep makes git leave paths as the index has them, without looking at the files.
func (c *comparison) keep(paths []string) { c.update("--assume-unchanged", paths) }

// differences returns the tracked files that have changed, and the files that only seem
// changed to git. The latter are byte for byte what the checkout wrote, but were
// committed before an attribute such as `text` or `filter=lfs` applied to them.
func (c *comparison) differences() (altered, untouched []string) {
	c.git("update-index", "-q", "--refresh")
	var suspects []string
	for _, change := range parseChanges(c.git("diff-files", "-z", "--ignore-submodules")) {
		if change.oldMode == change.newMode && !change.IsLink() {
			suspects = append(suspects, change.Path)
		} else {
			altered = append(altered, change.Path)
		}
	}
	c.err = explainLFS(c.err)
	if c.err != nil || len(suspects) == 0 {
		return altered, nil
	}
	// In an empty folder, git takes the attributes from the index.
	pristine := filepath.Join(c.slot.dir, "pristine")
	defer os.RemoveAll(pristine)
	if c.err = errors.Join(os.RemoveAll(pristine), os.Mkdir(pristine, 0o700)); c.err != nil {
		return nil, nil
	}
	_, c.err = gitWithInput(c.ctx, c.env, strings.Join(suspects, "\x00"),
		"-C", pristine, "--work-tree", ".", "--git-dir", c.slot.gitDir(), "checkout-index", "-z", "--stdin")
	for _, path := range suspects {
		if sameBytes(filepath.Join(pristine, path), filepath.Join(c.dir, path)) {
			untouched = append(untouched, path)
		} else {
			altered = append(altered, path)
		}
	}
	slices.Sort(altered)
	return altered, untouched
}

// noConversion are the attributes with which a file is the same as its blob.
const noConversion = "-text -ident -filter !working-tree-encoding"

// exemptOlderFiles turns conversion off, for an agent's own git, in the files that
// only seem changed. Otherwise `git stash pop` refuses to overwrite them.
func (c checkout) exemptOlderFiles(ctx context.Context, commit string) error {
	if !exists(filepath.Join(c.dir, ".gitattributes")) {
		return nil // this spares most repositories from reading every file
	}
	fresh := c.slot.compare(ctx, c.dir, commit)
	_, untouched := fresh.differences()
	if fresh.err != nil {
		return fresh.err
	}
	var attributes strings.Builder
	for _, path := range untouched {
		fmt.Fprintf(&attributes, "%q %s\n", "/"+literalPattern.Replace(path), noConversion)
	}
	return c.write("info/attributes", attributes.String())
}

// sameBytes is false for a file that cannot be read, so that git reports it.
func sameBytes(a, b string) bool {
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	if errA != nil || errB != nil || infoA.Size() != infoB.Size() || !infoB.Mode().IsRegular() {
		return false
	}
	sumA, errA := checksum(a)
	sumB, errB := checksum(b)
	return errA == nil && errB == nil && sumA == sumB
}

func checksum(name string) (string, error) {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return string(hash.Sum(nil)), err
}

// unknownCommit stands for the HEAD of a repository that a command has made.
const unknownCommit = "1111111111111111111111111111111111111111"

// addAll puts the folder's files in the index, except the changes to tracked files that litter names.
func (c *comparison) addAll(litter []string) {
	altered, untouched := c.differences()
	littered := slices.DeleteFunc(altered, func(path string) bool { return !slices.Contains(litter, path) })
	c.keep(append(untouched, littered...))
	var repositories []string
	var entries strings.Builder
	for _, other := range fields(c.git("ls-files", "-z", "--others", "--exclude-standard")) {
		if dir, isRepository := strings.CutSuffix(other, "/"); isRepository {
			repositories = append(repositories, dir)
			fmt.Fprintf(&entries, "%s %s\t%s\x00", submodule, unknownCommit, dir)
		}
	}
	if len(repositories) > 0 {
		c.feed(entries.String(), "update-index", "-z", "--index-info")
		c.keep(repositories)
	}
	c.git("add", "--all")
	c.err = explainLFS(c.err)
}

// alteredInSubmodules lists the changed files of the submodules that were checked out.
func (c *comparison) alteredInSubmodules(commit string) (paths []string, err error) {
	filled := slices.DeleteFunc(slices.Clone(c.submodules), func(link gitlink) bool {
		return !exists(filepath.Join(c.dir, link.path, ".git"))
	})
	if len(filled) == 0 {
		return nil, nil
	}
	modules, err := c.slot.modules(c.ctx, commit, filled)
	for _, m := range modules {
		child := c.slot.child(m)
		if !exists(child.gitDir()) {
			continue // the checkout left this submodule out, and a command has filled it
		}
		altered, err := child.altered(c.ctx, filepath.Join(c.dir, m.path), m.commit)
		if err != nil {
			return nil, err
		}
		for _, file := range altered {
			paths = append(paths, path.Join(m.path, file))
		}
	}
	return paths, err
}
