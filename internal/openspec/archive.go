package openspec

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

// Archive records that the change id is built: it ticks its tasks, applies its
// deltas to the specs, and moves it to openspec/changes/archive/<day>-<id>.
//
// It works out everything before it writes, and takes back what it wrote if a
// step fails, so an error leaves the files as they were. A crash may not: root
// is meant to be a git worktree, which the caller can reset.
func Archive(root *os.Root, id string, day time.Time) error {
	c := load(root.FS(), id)
	destination := path.Join(archiveDir, day.Format(time.DateOnly)+"-"+id)
	if len(c.problems) == 0 && c.has(destination, fs.ModeDir) {
		c.in(destination)(0, "a change with this id was archived on the same day; give the new one another id")
	}
	if c.err != nil {
		return c.err
	}
	if len(c.problems) > 0 {
		return fmt.Errorf("the change cannot be archived:\n- %s", strings.Join(c.problems, "\n- "))
	}
	return c.archive(root, destination)
}

func (c *change) archive(root *os.Root, destination string) (err error) {
	j := journal{root: root}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("cannot archive the change %s: %w", c.id, err), j.rollBack())
		}
	}()
	for _, name := range c.targets() {
		if err := j.write(name, c.writes[name]); err != nil {
			return err
		}
	}
	if err := j.mkdirAll(archiveDir); err != nil {
		return err
	}
	if err := root.Rename(c.dir, destination); err != nil {
		return err
	}
	for name, content := range c.writes {
		if content == "" {
			_ = root.Remove(path.Dir(name)) // a folder that holds more stays
		}
	}
	return nil
}

// A journal changes files, and remembers how to change them back.
type journal struct {
	root *os.Root
	undo []func() error
}

// write removes the file if content is empty.
func (j *journal) write(name, content string) error {
	if err := j.mkdirAll(path.Dir(name)); err != nil {
		return err
	}
	switch info, err := j.root.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		j.undo = append(j.undo, func() error { return j.root.RemoveAll(name) })
	case err != nil:
		return err
	default:
		old, err := j.root.ReadFile(name)
		if err != nil {
			return err
		}
		j.undo = append(j.undo, func() error { return j.root.WriteFile(name, old, info.Mode().Perm()) })
	}
	if content == "" {
		return j.root.Remove(name)
	}
	return j.root.WriteFile(name, []byte(content), 0o644)
}

func (j *journal) mkdirAll(dir string) error {
	if _, err := j.root.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := j.mkdirAll(path.Dir(dir)); err != nil {
		return err
	}
	if err := j.root.Mkdir(dir, 0o755); err != nil {
		return err
	}
	j.undo = append(j.undo, func() error { return j.root.Remove(dir) })
	return nil
}

func (j *journal) rollBack() error {
	var faults []error
	for _, undo := range slices.Backward(j.undo) {
		if err := undo(); err != nil {
			faults = append(faults, fmt.Errorf("a step could not be taken back: %w", err))
		}
	}
	return errors.Join(faults...)
}
