package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// Mount is a folder that the file tools can see.
type Mount struct {
	// At is the path under which the mount appears. Relative paths that lead to no
	// other mount start in the mount whose At is empty.
	At string
	// Aliases are further absolute paths that stand for the mount.
	Aliases []string
	// Dir gives the folder. It may be slow: it is called only when a call needs it.
	Dir func(ctx context.Context) (string, error)
}

// Root is all that the file tools can see.
//
// Whatever the mounts are, the tools reach nothing in Hidden, /proc, /sys, /dev
// or a .git folder, no file that is not regular, and no .env* file unless git
// says that it does not ignore it. They follow links that stay in their mount.
type Root struct {
	Mounts []Mount
	// Hidden lists absolute files and folders. A mount that lies deeper inside
	// a hidden folder can still be read.
	Hidden []string
}

// Reading returns Read, Grep and Glob. It does no I/O.
func (r Root) Reading() []Tool {
	return []Tool{
		readSpec.Bind("Read a text file, with line numbers. You can read "+r.labels()+".", r.read),
		grepSpec.Bind("Search the lines of files. With no path, it searches all that you can read.", r.grep),
		globSpec.Bind("List files by pattern. With no path, it looks in all that you can read.", r.glob),
	}
}

// ReadFile returns a file that the tools can read, of at most 16 MiB.
func (r Root) ReadFile(ctx context.Context, name string) ([]byte, error) {
	const limit = 16 << 20
	p, err := r.find(ctx, name)
	if err != nil {
		return nil, err
	}
	f, err := r.open(ctx, p.Mount)
	if err != nil {
		return nil, err
	}
	defer f.root.Close()
	e, err := f.reach(ctx, p.rel)
	if err != nil {
		return nil, err
	}
	if e.info.IsDir() || e.info.Size() > limit {
		return nil, errors.New("it is a folder, or has more than 16 MiB")
	}
	file, err := f.openFile(e)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// labels names the mounts for a model.
func (r Root) labels() string {
	var names []string
	for _, m := range r.Mounts {
		names = append(names, m.label())
	}
	if len(names) == 0 {
		return "nothing"
	}
	return strings.Join(names, " and ")
}

func (m Mount) label() string {
	if m.At == "" {
		return "the working folder (by relative paths)"
	}
	return m.At + "/"
}

// place is a path in a mount.
type place struct {
	Mount
	rel string
}

func (p place) depth() int {
	if p.rel == "." {
		return 0
	}
	return 1 + strings.Count(p.rel, "/")
}

// find returns the innermost mount that holds name.
func (r Root) find(ctx context.Context, name string) (place, error) {
	var places []place
	var failures []error
	try := func(m Mount, prefixes ...string) {
		for _, prefix := range prefixes {
			if rel, ok := within(prefix, name); ok {
				places = append(places, place{m, rel})
			}
		}
	}
	tryDir := func(m Mount) {
		dir, err := m.Dir(ctx)
		if err != nil {
			failures = append(failures, fmt.Errorf("could not open %s: %w", m.label(), err))
			return
		}
		m.Dir = func(context.Context) (string, error) { return dir, nil }
		try(m, dir, resolved(dir))
	}
	for _, m := range r.Mounts {
		try(m, m.At)
		try(m, m.Aliases...)
		if m.At == "" && filepath.IsAbs(name) {
			tryDir(m)
		}
	}
	// The other mounts' Dir may fetch, which is worth it only as a last resort.
	for _, m := range r.Mounts {
		if m.At != "" && filepath.IsAbs(name) && len(places) == 0 {
			tryDir(m)
		}
	}
	if len(places) == 0 {
		outside := fmt.Errorf("%s is outside what you can read, which is %s", name, r.labels())
		return place{}, errors.Join(outside, errors.Join(failures...))
	}
	return slices.MinFunc(places, func(a, b place) int { return a.depth() - b.depth() }), nil
}

// cover returns where a search of name must look: in the mount that holds name,
// and in the mounts that appear below name.
func (r Root) cover(ctx context.Context, name string) ([]place, error) {
	var places []place
	holder, err := r.find(ctx, name)
	if err == nil {
		places = append(places, holder)
	}
	for _, m := range r.Mounts {
		if rel, ok := within(name, m.At); ok && rel != "." || filepath.Clean(name) == "." && m.At != "" {
			places = append(places, place{m, "."})
		}
	}
	if len(places) == 0 {
		return nil, err
	}
	return places, nil
}

// within returns name relative to dir, if it is dir or lies under it. It goes
// by the text alone.
func within(dir, name string) (string, bool) {
	rel, err := filepath.Rel(dir, name)
	return rel, err == nil && filepath.IsLocal(rel)
}

// resolved returns name without links, as far as it exists.
func resolved(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(resolved(parent), filepath.Base(name))
	}
	return name
}
