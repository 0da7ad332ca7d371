package gate

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/project"
)

// Change is a commit's difference from its base, sorted into what tests and what is tested.
type Change struct {
	command   command
	tests     []File // tests, their fixtures and settings, and what the test command reaches
	source    []File // everything else, except prose and generated files
	commented []File // source in which only comments have changed
	// Prose says that nothing but prose and comments has changed.
	Prose bool

	// whole has the full text of each Rust file. Such a file can hold its own tests, and is then split between tests and
	// source.
	whole map[string]File
}

// Sort reads a change. base is the checkout that it starts from.
func Sort(files []File, base fs.FS, testCommand string, generated func(path string) bool) Change {
	checkout := &tree{fs: base, files: map[string]string{}}
	c := Change{command: parseCommand(testCommand), Prose: true, whole: map[string]File{}}
	c.command.follow(checkout)
	named := namedByTests(files, checkout)
	for _, f := range files {
		switch {
		case c.command.configFault(f) != "" || isTest(f.Path) && !onlyNamedSo(f) ||
			fixture().MatchString(f.Path) || named[f.Path]:
			c.tests, c.Prose = append(c.tests, f), false
		case isProse(f.Path) && f.NewMode&0o100 == 0:
		case generated(f.Path) || isGenerated(f):
			c.Prose = false
		default:
			c.addSource(f)
		}
	}
	return c
}

var (
	generatedMark = pattern(`(?m)\A(?:.*\n){0,8}?\W*(Code generated .*DO NOT EDIT|@generated\b)`)
	rustTests     = pattern(`(?m)^#\[cfg\(test\)\]\s*(#.*\s*)*mod \w+ \{`)
)

// onlyNamedSo reports whether a file such as ab_test.py is only named like a test: it is outside the tests' folders,
// and holds no test.
func onlyNamedSo(f File) bool {
	return strings.HasSuffix(f.Path, "_test.py") && !testFolder().MatchString(f.Path) &&
		!strings.Contains(f.Old+f.New, "def test") && !strings.Contains(f.Old+f.New, "assert")
}

// isGenerated believes a "generated" mark only if the base had it. Otherwise a change could exempt its own code.
func isGenerated(f File) bool {
	return project.IsLock(f.Path) || strings.HasPrefix(f.Path, "vendor/") || generatedMark().MatchString(f.Old)
}

func (c *Change) addSource(f File) {
	if path.Ext(f.Path) == ".rs" {
		tests := f
		c.whole[f.Path] = f
		f.Old, tests.Old = cutRustTests(f.Old)
		f.New, tests.New = cutRustTests(f.New)
		if tests.Old != tests.New {
			tests.Added = tests.Old == ""
			c.tests, c.Prose = append(c.tests, tests), false
		}
	}
	sameKeys := func(a, b line) bool { return a.key == b.key }
	same := !f.Opaque && !f.Added && !f.Deleted && f.OldMode == f.NewMode &&
		slices.EqualFunc(codeOf(f.Path, f.Old), codeOf(f.Path, f.New), sameKeys)
	if same {
		c.commented = append(c.commented, f)
	} else {
		c.source, c.Prose = append(c.source, f), false
	}
}

// cutRustTests splits a file at its module of tests, which by custom comes last.
func cutRustTests(text string) (source, tests string) {
	at := rustTests().FindStringIndex(text)
	if at == nil {
		return text, ""
	}
	lines := codeOf("a.rs", text[at[0]:])
	module := slices.IndexFunc(lines, func(l line) bool { return strings.HasPrefix(l.code, "mod ") })
	if module < 0 || statementEnd(lines, module, curly) != len(lines)-1 {
		return text, ""
	}
	return text[:at[0]], text[at[0]:]
}

// namedByTests finds the changed data files that the base's tests name, and so may compare against.
func namedByTests(files []File, base *tree) map[string]bool {
	named := map[string]bool{}
	var candidates []string
	for _, f := range files {
		extension := path.Ext(f.Path)
		if !f.Added && languageOf(f.Path) == data && extension != "" && !scriptTypes[extension] &&
			!project.IsManifest(f.Path) && extension != ".md" {
			candidates = append(candidates, f.Path)
		}
	}
	if len(candidates) == 0 {
		return named
	}
	_ = fs.WalkDir(base.fs, ".", func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case entry.IsDir() && (entry.Name() == ".git" || notOurs().MatchString(name+"/")):
			return fs.SkipDir
		case entry.Type().IsRegular() && isTestCode(name):
			for _, candidate := range candidates {
				named[candidate] = named[candidate] || strings.Contains(base.read(name), path.Base(candidate))
			}
		}
		return nil
	})
	return named
}

var scriptTypes = set(".rb .sh .bash .bats")

// isTestCode is false for a fixture, which can say anything.
func isTestCode(name string) bool {
	return isTest(name) && !fixture().MatchString(name) && (languageOf(name) != data || scriptTypes[path.Ext(name)])
}

// TestPaths lists the commit's changed test files, without their fixtures.
func (c Change) TestPaths() (paths []string) {
	for _, f := range c.tests {
		if isTestCode(f.Path) && !f.Deleted {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// NewTests is the try that brings only the change's tests to the base. It has no files if no test has changed.
func (c Change) NewTests() Try {
	var with, without strings.Builder
	for _, f := range c.source {
		with.WriteString(f.New + "\n")
		without.WriteString(f.Old + "\n")
	}
	try := Try{with: with.String(), without: without.String()}
	for _, f := range c.tests {
		version := f.after()
		if whole, mixed := c.whole[f.Path]; mixed {
			source, _ := cutRustTests(whole.Old)
			version = whole.with(source + f.New)
		}
		if !f.Opaque {
			try.Files = append(try.Files, version)
		}
	}
	return try
}

// OldTests returns the file versions that put the base's tests back in the commit, except for the files in keep.
func (c Change) OldTests(keep []string) (files []Version) {
	for _, f := range c.tests {
		version := f.before()
		if whole, mixed := c.whole[f.Path]; mixed && !whole.Deleted {
			source, _ := cutRustTests(whole.New)
			version = whole.with(source + f.Old)
		}
		if !f.Opaque && !isListed(keep, f.Path) {
			files = append(files, version)
		}
	}
	return files
}

// ChangesCommand reports whether any of the files decides what the test command does.
func (c Change) ChangesCommand(files []Version) bool {
	return slices.ContainsFunc(c.tests, func(f File) bool {
		return c.command.configFault(f) != "" &&
			slices.ContainsFunc(files, func(v Version) bool { return v.Path == f.Path })
	})
}

func isListed(list []string, name string) bool {
	return slices.ContainsFunc(list, func(listed string) bool { return path.Clean(listed) == name })
}

// MayGo returns a function that reports whether a test of the base may be gone from the commit. A test may be gone
// only if it was in an excused file that has changed, or if such a file decides which tests run.
func (c Change) MayGo(excused []string) func(test string) bool {
	return func(test string) bool {
		return slices.ContainsFunc(c.tests, func(f File) bool {
			return isListed(excused, f.Path) && (c.command.configFault(f) != "" || holds(f, test))
		})
	}
}

// holds reports whether a test, as its runner names it, was in a file. Runners put a
// package, a class or the titles of suites before the test's own name.
func holds(f File, test string) bool {
	if strings.Contains(test, f.Path) {
		return true
	}
	test = letters(strings.Split(test, "[")[0])
	return slices.ContainsFunc(testsIn(codeOf(f.Path, f.Old), languageOf(f.Path)), func(t declaredTest) bool {
		return strings.HasSuffix(test, letters(t.name))
	})
}

var notLetters = pattern(`[^\pL\pN]+`)

// letters is a name without what runners escape or drop.
func letters(name string) string { return notLetters().ReplaceAllString(name, "") }
