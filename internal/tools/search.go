package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence"
)

// maxEntries bounds a search of a mount as large as a whole disk.
const maxEntries = 200_000

// search is one walk over the files under a path, in every mount that it covers.
type search struct {
	output
	path    string
	enter   func(rel string) bool // whether a folder, relative to a start, can hold a match
	visit   func(found)
	entries int
	missed  []string // files that could not be searched in full
	notes   []string
}

// found is a file that a search came upon.
type found struct {
	entry
	folder *folder
	name   string // as a model knows it
	below  string // relative to where the search of its mount started
}

// run walks, and returns what visit added to the output, with notes on all that
// was left out.
func (s *search) run(ctx context.Context, r Root) (string, error) {
	places, err := r.cover(ctx, s.path)
	if err != nil {
		return "", err
	}
	var failures []error
	searched := false
	for _, p := range places {
		if s.full {
			break
		}
		switch err := s.walk(ctx, r, p); {
		case err == nil:
			searched = true
		case len(places) > 1 && p.rel != "." && errors.Is(err, fs.ErrNotExist):
			// A path such as repos may exist only as the parent of mounts.
		default:
			failures = append(failures, err)
			s.notes = append(s.notes, fmt.Sprintf("Not searched: %v.", err))
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if !searched {
		return "", errors.Join(failures...)
	}
	return s.report(), nil
}

func (s *search) report() string {
	if s.lines == 0 {
		s.text.WriteString("No matches. Files that git ignores are searched only when the path names them.\n")
	}
	if s.full {
		s.notes = append(s.notes, "Cut: there is more. Narrow the pattern or the path.")
	}
	if s.entries > maxEntries {
		s.notes = append(s.notes, fmt.Sprintf("Cut: the search stopped after %d files. Give a narrower path.", maxEntries))
	}
	if len(s.missed) > 0 {
		s.notes = append(s.notes, fmt.Sprintf("Unreadable or too large to search in full: %d, such as %s.",
			len(s.missed), s.missed[0]))
	}
	for _, note := range s.notes {
		s.text.WriteString("[" + note + "]\n")
	}
	return s.text.String()
}

func (s *search) walk(ctx context.Context, r Root, p place) error {
	f, err := r.open(ctx, p.Mount)
	if err != nil {
		return err
	}
	defer f.root.Close()
	start, err := f.reach(ctx, p.rel)
	if err != nil {
		return fmt.Errorf("cannot search %s: %w", f.name(p.rel), err)
	}
	if !start.info.IsDir() {
		s.visit(found{start, f, f.name(p.rel), filepath.Base(p.rel)})
		return nil
	}
	w := walker{search: s, folder: f, start: start.rel, ignored: map[string]bool{}}
	return w.descend(ctx, start.rel)
}

// walker is a search within one mount.
type walker struct {
	*search
	folder  *folder
	start   string
	ignored map[string]bool // absolute paths
}

// descend silently skips what may not be read, and does not follow
// links to folders, which could loop.
func (w walker) descend(ctx context.Context, dir string) error {
	f := w.folder
	children, err := fs.ReadDir(f.root.FS(), dir)
	if err != nil {
		return fmt.Errorf("cannot search %s: %w", f.name(dir), withoutPath(err))
	}
	if dir == w.start || slices.ContainsFunc(children, func(c fs.DirEntry) bool { return c.Name() == ".git" }) {
		// Outside a work tree there is nothing to skip.
		paths, _ := fence.Ignored(ctx, filepath.Join(f.dir, dir))
		for _, path := range paths {
			w.ignored[path] = true
		}
	}
	for _, child := range children {
		if err := ctx.Err(); err != nil {
			return err
		}
		w.entries++
		if w.entries > maxEntries || w.full {
			break
		}
		rel := filepath.Join(dir, child.Name())
		below := strings.TrimPrefix(rel, w.start+"/")
		if w.ignored[filepath.Join(f.dir, rel)] {
			continue
		}
		e, ok := f.child(ctx, rel, child)
		switch {
		case !ok:
		case !e.info.IsDir():
			w.visit(found{e, f, f.name(rel), below})
		case child.IsDir() && w.enter(below):
			if w.descend(ctx, rel) != nil {
				w.missed = append(w.missed, f.name(rel))
			}
		}
	}
	return nil
}

// child returns an entry of an admitted folder, if it may be read.
func (f *folder) child(ctx context.Context, rel string, d fs.DirEntry) (entry, bool) {
	if d.Type()&fs.ModeSymlink != 0 {
		e, err := f.reach(ctx, rel)
		return e, err == nil
	}
	info, err := d.Info()
	e := entry{rel, info}
	return e, err == nil && f.admit(ctx, e) == nil
}
