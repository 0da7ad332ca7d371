package project

import (
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// folder is a folder of a checkout. Detection reports no errors: a file that cannot be read counts as absent.
type folder struct {
	root  *os.Root
	dir   string
	files []string // at any depth, relative to dir
}

// notSource matches a folder that holds nothing that the repository's own authors wrote.
var notSource = regexp.MustCompile(`^(\..+|node_modules|vendor|testdata|__pycache__|venv|.*\.egg-info|` +
	cmakeBuild + `)$`)

// listFolder leaves out submodules, whose tests are their own authors' business.
func listFolder(root *os.Root) folder {
	top := folder{root: root, dir: "."}
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil || name == ".":
		case !entry.IsDir():
			top.files = append(top.files, name)
		case notSource.MatchString(entry.Name()) || top.has(name+"/.git") || top.has(name+"/CACHEDIR.TAG"):
			return fs.SkipDir
		}
		return nil
	})
	return top
}

func (f folder) sub(dir string) folder {
	if dir == "." {
		return f
	}
	sub := folder{root: f.root, dir: path.Join(f.dir, dir)}
	for _, name := range f.files {
		if rest, ok := strings.CutPrefix(name, dir+"/"); ok {
			sub.files = append(sub.files, rest)
		}
	}
	return sub
}

// aside matches a folder whose projects are samples, fixtures or other people's.
var aside = regexp.MustCompile(`(?i)(^|/)(_[^/]*|examples?|samples?|demos?|docs?|website|bench(es|marks?)?|fuzz|` +
	`([^/]*[-_])?(fixtures?|templates?)|tests?|e2e|third[-_]?party|3rdparty|extern(al)?|deps|contrib|playground)(/|$)`)

// projects returns the folders that hold one of the manifests, outer ones first.
func (f folder) projects(manifests ...string) (found []folder) {
	var dirs []string
	for _, name := range f.files {
		if dir := path.Dir(name); slices.Contains(manifests, path.Base(name)) && !aside.MatchString(dir) {
			dirs = append(dirs, dir+"/")
		}
	}
	if i := slices.Index(dirs, "./"); i >= 0 {
		found = append(found, f)
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if dir != "./" {
			found = append(found, f.sub(path.Clean(dir)))
		}
	}
	return found
}

// outermost is like projects, for a tool whose project includes every project below it.
func (f folder) outermost(manifests ...string) (found []folder) {
	for _, p := range f.projects(manifests...) {
		if !slices.ContainsFunc(found, func(outer folder) bool { return outer.holds(p) }) {
			found = append(found, p)
		}
	}
	return found
}

func (f folder) holds(other folder) bool {
	return f.dir == "." || strings.HasPrefix(other.dir, f.dir+"/")
}

func (f folder) has(name string) bool {
	_, err := f.root.Stat(path.Join(f.dir, name))
	return err == nil
}

func (f folder) glob(patterns ...string) []string {
	return slices.DeleteFunc(slices.Clone(f.files), func(name string) bool { return !matchesAny(patterns, name) })
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name)
	})
}

// literal returns the glob that matches only name.
var literal = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace

// read returns the start of a file.
func (f folder) read(name string) string {
	file, err := f.root.OpenFile(path.Join(f.dir, name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return clean(string(data))
}

// clean removes what an editor on Windows adds to a file.
func clean(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

// anyHas reports whether one of the files matches.
func (f folder) anyHas(names []string, pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(names, func(name string) bool { return pattern.MatchString(f.read(name)) })
}
