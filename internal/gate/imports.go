package gate

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"syscall"
)

// importer knows one language's imports.
type importer struct {
	parse    func(source string) ([]string, error)
	resolves func(t *tree, dir, name string) bool
	manifest string
}

var importers = map[language]importer{
	golang:     {goImports, (*tree).resolvesGo, "go.mod"},
	javascript: {jsImports, (*tree).resolvesJS, "package.json"},
	python:     {pythonImports, (*tree).resolvesPython, "pyproject.toml or the requirements"},
}

// notOurs matches the folders whose source is data, or someone else's.
var notOurs = pattern(`(^|/)(testdata|fixtures|__fixtures__|vendor|node_modules|third_party)/`)

// Imports fails a change with a new import, in Go, JavaScript, TypeScript or
// Python, that is neither in the changed tree, the standard library nor a
// manifest. Where it is in doubt, an import resolves.
func Imports(files []File, checkout fs.FS) Result {
	t := &tree{fs: checkout, files: map[string]string{}}
	var missing, unread []string
	judged, count := false, 0
	for _, f := range files {
		lang, known := importers[languageOf(f.Path)]
		if !known || f.Deleted || notOurs().MatchString(f.Path) {
			continue
		}
		judged = true
		seen, _ := lang.parse(f.Old) // if the old file was broken, all imports count as new
		names, err := lang.parse(f.New)
		if err == nil {
			_, err = fs.Stat(checkout, ".") // otherwise a lost checkout would seem to lack every import
		}
		t.err = err
		for _, name := range names {
			if t.err != nil || slices.Contains(seen, name) {
				continue
			}
			seen = append(seen, name)
			count++
			if !lang.resolves(t, path.Dir(f.Path), name) && t.err == nil {
				missing = append(missing,
					fmt.Sprintf("%s imports %q, which is not in the repository or in %s", f.Path, name, lang.manifest))
			}
		}
		if t.err != nil {
			unread = append(unread, f.Path+": "+t.err.Error())
		}
	}
	unjudged := list("The imports of these files could not be checked; repair what cannot be read", unread)
	switch {
	case len(missing) > 0:
		return result(Fail, list("New imports do not resolve", missing), unjudged,
			"Correct the name, add the file, or use what the project already has. "+
				"A new dependency needs its manifest among the plan's files.")
	case len(unread) > 0:
		return result(CouldNotRun, unjudged)
	case !judged:
		return result(Inert, "No Go, JavaScript, TypeScript or Python source was added or edited, "+
			"and imports are checked only in those.")
	}
	return result(Pass, fmt.Sprintf("New imports: %d, none unresolved.", count))
}

const maxFileBytes = 32 << 20

// tree reads a checkout. A file that is absent reads as empty. Any other failure is kept in err, which voids the
// answer that was being worked out.
type tree struct {
	fs          fs.FS
	err         error
	files       map[string]string
	pythonNames map[string]bool
}

func (t *tree) note(err error) {
	if t.err == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		t.err = err
	}
}

func (t *tree) stat(name string) fs.FileInfo {
	if !fs.ValidPath(name) {
		return nil
	}
	info, err := fs.Stat(t.fs, name)
	if err != nil {
		t.note(err)
		return nil
	}
	return info
}

func (t *tree) has(name string) bool { return t.stat(name) != nil }

func (t *tree) read(name string) string {
	if text, ok := t.files[name]; ok {
		return text
	}
	// Opening a named pipe would never return.
	if info := t.stat(name); info == nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := t.fs.Open(name)
	if err != nil {
		t.note(err)
		return ""
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(content) > maxFileBytes {
		err = fmt.Errorf("%s is too large", name)
	}
	if err != nil {
		t.note(err)
		return ""
	}
	t.files[name] = string(content)
	return t.files[name]
}

// in returns the paths of the entries in dir whose names match.
func (t *tree) in(dir string, match *regexp.Regexp) []string {
	if info := t.stat(dir); info == nil || !info.IsDir() {
		return nil
	}
	entries, err := fs.ReadDir(t.fs, dir)
	t.note(err)
	var names []string
	for _, e := range entries {
		if match.MatchString(e.Name()) {
			names = append(names, path.Join(dir, e.Name()))
		}
	}
	return names
}

// upward returns dir and the folders above it, nearest first.
func upward(dir string) []string {
	dirs := []string{dir}
	for dir != path.Dir(dir) {
		dir = path.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}
