package openspec

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// A change holds what reading a change's folder has found, and what archiving it would write.
type change struct {
	fsys     fs.FS
	id, dir  string
	problems []string
	err      error             // from reading
	writes   map[string]string // by path; "" removes the file
}

// Validate checks the change id in the repository whose root is fsys. Each
// problem names a file and its fix. err means that something could not be read,
// so that nothing is known.
func Validate(fsys fs.FS, id string) (problems []string, err error) {
	c := load(fsys, id)
	if c.err != nil {
		return nil, c.err
	}
	return c.problems, nil
}

func load(fsys fs.FS, id string) *change {
	c := &change{fsys: fsys, id: id, dir: path.Join(changesDir, id), writes: map[string]string{}}
	if err := CheckID(id); err != nil {
		c.problems = []string{err.Error()}
		return c
	}
	c.required("proposal.md", "say in it why the change is made, and what changes")
	if name, tasks := c.required("tasks.md", "list the work in it, each task as `- [ ] 1.1 What to do`"); tasks != "" {
		checkTasks(tasks, c.in(name))
		c.writes[name] = tick(tasks)
	}

	settings, files := c.settings(), c.list(path.Join(c.dir, "specs"))
	if settings.skipSpecs && len(files) > 0 {
		c.in(path.Join(c.dir, settingsFile))(0, "it sets skip_specs, but specs/ has files; remove the one or the other")
	}
	deltas := 0
	for _, name := range files {
		if c.readDelta(name, settings) {
			deltas++
		}
	}
	if deltas == 0 && !settings.skipSpecs {
		c.in(path.Join(c.dir, "specs"))(0, "there is no delta; write specs/<capability>/spec.md or, "+
			"if no behaviour changes, put `schema: spec-driven` and `skip_specs: true` in %s", settingsFile)
	}
	return c
}

func (c *change) in(name string) reporter {
	return func(line int, format string, args ...any) {
		place := name
		if line > 0 {
			place = fmt.Sprintf("%s:%d", name, line)
		}
		if problem := place + ": " + fmt.Sprintf(format, args...); !slices.Contains(c.problems, problem) {
			c.problems = append(c.problems, problem)
		}
	}
}

func (c *change) required(base, fix string) (name, text string) {
	name = path.Join(c.dir, base)
	text = c.read(name)
	if strings.TrimSpace(strings.TrimPrefix(text, bom)) == "" {
		c.in(name)(0, "it is missing or empty; %s", fix)
		return name, ""
	}
	return name, text
}

// readDelta reports whether the file name is a delta, and works out its effect.
func (c *change) readDelta(name string, settings settings) bool {
	report, inside := c.in(name), strings.TrimPrefix(name, c.dir+"/specs/")
	capability, isDelta := strings.CutSuffix(inside, "/spec.md")
	if !isDelta || strings.Contains("/"+capability, "/.") {
		if !strings.EqualFold(path.Ext(name), ".md") {
			return false
		}
		parts, _ := parse(c.read(name))
		if inside == "spec.md" || slices.ContainsFunc(parts, func(p part) bool { return p.operation() != "" }) {
			report(0, "a delta is not read here; move it to specs/<capability>/spec.md, and remove this file")
		}
		return false
	}

	known := len(c.problems)
	d := parseDelta(c.read(name), report)
	if len(c.problems) > known {
		return true // applying half a delta would only add confusing problems
	}
	target := path.Join(specsDir, inside)
	text := c.read(target)
	if text == "" {
		text = newSpec(capability, c.id, d.purpose)
	}
	c.writes[target] = d.apply(target, text, report)
	if c.writes[target] == "" && len(c.problems) == known && !settings.retire {
		report(0, "it leaves %s with no requirement; keep one or, to delete that spec, "+
			"put `schema: spec-driven` and `retire_capabilities: true` in %s", target, settingsFile)
	}
	return true
}

func (c *change) targets() []string { return slices.Sorted(maps.Keys(c.writes)) }

// has reports whether name exists as a plain file (kind 0) or a folder
// (fs.ModeDir), below plain folders. Anything else on the way is a problem.
func (c *change) has(name string, kind fs.FileMode) bool {
	if dir := path.Dir(name); dir != "." && !c.has(dir, fs.ModeDir) {
		return false
	}
	info, err := fs.Lstat(c.fsys, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		c.fail(err)
	case info.Mode().Type() == kind:
		return true
	case kind.IsDir():
		c.in(name)(0, "it is a link or a file; make it a plain folder")
	default:
		c.in(name)(0, "it is a link or a folder; make it a plain file")
	}
	return false
}

// read returns "" for a file that is not there.
func (c *change) read(name string) string {
	if !c.has(name, 0) {
		return ""
	}
	data, err := fs.ReadFile(c.fsys, name)
	c.fail(err)
	return string(data)
}

// list returns the plain files in and below dir.
func (c *change) list(dir string) (files []string) {
	if !c.has(dir, fs.ModeDir) {
		return nil
	}
	c.fail(fs.WalkDir(c.fsys, dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && c.has(name, 0) {
			files = append(files, name)
		}
		return err
	}))
	return files
}

func (c *change) fail(err error) {
	if err != nil && c.err == nil {
		c.err = fmt.Errorf("cannot read the change %s: %w", c.id, err)
	}
}
