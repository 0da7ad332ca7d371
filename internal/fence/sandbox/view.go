package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

type access int

const (
	hide access = iota
	read
	write
)

// A view is the file system as a command sees it. The rule nearest above a path
// decides, and a path under no rule is hidden.
type view struct {
	rules map[string]access // by real path
	links map[string]string // the symbolic links that lead to those paths
}

// view lays the command's rules over those of the host.
func (h host) view(c Command, temp string) (view, error) {
	v := view{maps.Clone(h.base.rules), maps.Clone(h.base.links)}
	maps.DeleteFunc(v.rules, func(path string, _ access) bool { return !exists(path) })
	for _, path := range c.Registries.Readable {
		if target := resolved(path); target != "" && !h.holdsHome(target) {
			v.add(path, read)
		}
	}
	var hidden []string
	for _, path := range slices.Concat(c.Hidden, c.Registries.Hidden) {
		target, err := filepath.EvalSymlinks(absolute(path))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || path == "" {
			continue
		} else if err != nil {
			return v, fmt.Errorf("cannot hide %s: %w", path, err)
		}
		hidden = append(hidden, target)
		maps.DeleteFunc(v.rules, func(path string, _ access) bool { return within(path, target) })
	}
	for _, path := range c.ReadOnly {
		if path != "" {
			v.add(path, read)
		}
	}
	for _, path := range []string{c.Dir, c.Cache, temp} {
		if info, err := os.Stat(path); err != nil || !info.IsDir() || v.add(path, write) == "" {
			return v, fmt.Errorf("%s is not a folder that the hub can reach: create it first", path)
		}
	}
	for _, path := range hidden {
		if v.rules[path] == write {
			return v, fmt.Errorf("%s is to be both hidden and writable: work in a folder inside it", path)
		}
		v.rules[path] = hide
	}
	return v, nil
}

// add sets the rule for path and returns its real path, or "" if there is none.
func (v view) add(path string, a access) string {
	target := resolved(path)
	if target != "" {
		v.rules[target] = a
		v.trace(absolute(path))
	}
	return target
}

// trace records the links on the way to path, so that it keeps its usual name.
func (v view) trace(path string) {
	for ; path != "/"; path = filepath.Dir(path) {
		target, err := os.Readlink(path)
		if err != nil {
			continue
		}
		parent := resolved(filepath.Dir(path))
		link := filepath.Join(parent, filepath.Base(path))
		if _, seen := v.links[link]; seen {
			continue
		}
		v.links[link] = target
		if !filepath.IsAbs(target) {
			target = filepath.Join(parent, target)
		}
		v.trace(filepath.Clean(target))
	}
}

// inherited is the access that path has without a rule of its own.
func (v view) inherited(path string) access { return v.rules[v.ruleAbove(path)] }

// ruleAbove returns the nearest folder above path that has a rule, or "".
func (v view) ruleAbove(path string) string {
	for path != "/" {
		path = filepath.Dir(path)
		if _, ok := v.rules[path]; ok {
			return path
		}
	}
	return ""
}

// paths lists the rules that change something, parents before their children.
// Nothing is inherited from a folder that is replaced by another.
func (v view) paths(replaced ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v.rules)), func(path string) bool {
		return v.rules[path] == v.inherited(path) && !slices.Contains(replaced, v.ruleAbove(path))
	})
}

// within reports whether path is dir or lies inside it.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func absolute(path string) string {
	abs, _ := filepath.Abs(path)
	return cmp.Or(abs, "/dev/null")
}

// resolved is the real path of path, or "" if there is none.
func resolved(path string) string {
	target, _ := filepath.EvalSymlinks(absolute(path))
	return target
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
