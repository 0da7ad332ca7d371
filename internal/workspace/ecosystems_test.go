package workspace

import (
	"archive/zip"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// goProxy serves the module example.com/two, and returns the settings that lead to it.
func goProxy(t *testing.T) map[string]string {
	const mod = "module example.com/two\n"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path.Base(r.URL.Path) {
		case "v1.0.0.info":
			fmt.Fprint(w, `{"Version": "v1.0.0"}`)
		case "v1.0.0.mod":
			fmt.Fprint(w, mod)
		case "v1.0.0.zip":
			archive := zip.NewWriter(w)
			defer archive.Close()
			for name, text := range (files{"go.mod": mod, "two.go": "package two\n\nconst Two = 2\n"}) {
				if file, err := archive.Create("example.com/two@v1.0.0/" + name); err == nil {
					fmt.Fprint(file, text)
				}
			}
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return map[string]string{"GOPROXY": server.URL, "GOSUMDB": "off"}
}

// A walk is an agent's way through a small project with its real tools, none of which needs a registry.
type walk struct {
	programs []string
	base     files
	counts   string  // on the base
	edits    []files // with a command after each
	changed  string
	packages string
	breaks   files
	broken   string // a test that then fails
}

func (w walk) run(t *testing.T, repo config.Repo) {
	testenv.Long(t)
	needs(t, w.programs...)
	r := newRig(t, repo, w.base)
	base, err := r.Test(t.Context(), r.at(r.base), "")
	check(t, err)
	same(t, base.Output, base.Counts.String(), w.counts)

	var scope []string
	for _, edit := range w.edits {
		for name := range maps.Keys(edit) {
			scope = append(scope, name)
		}
	}
	tree := r.open(r.at(r.base), append(scope, project.WorkspaceLocks(scope)...)...)
	for _, edit := range w.edits {
		testenv.Write(t, tree.Dir, edit)
		r.inTree(tree, "true")
	}
	check(t, tree.Settle(t.Context()))
	r.inTree(tree, base.Command)
	commit, changed := r.handIn(tree)
	same(t, "the work", changed, w.changed)
	added, err := r.NewPackages(t.Context(), r.repo, r.base, commit)
	check(t, err)
	same(t, "new packages", added.String(), w.packages)

	judge := func(commit string, want gate.Status) string {
		res, err := r.Regression(t.Context(), Comparison{Checkout: r.at(commit), Base: r.base, Test: base.Command})
		check(t, err)
		same(t, res.Detail, res.Status, want)
		return res.Detail
	}
	judge(commit, gate.Pass)
	if w.breaks != nil {
		has(t, judge(r.change(w.breaks), gate.Fail), "neither run now:\n- "+w.broken)
	}
}

func TestAGoWorkspaceWithItsTestsInASecondModule(t *testing.T) {
	walk{
		programs: []string{"go"},
		base: files{
			"go.work": "go 1.22\nuse (\n.\n./b\n)\n", "go.mod": "module a\n\ngo 1.22\n",
			"a.go": "package a\nconst N = 2\n", "b/go.mod": "module b\n\ngo 1.22\n",
			"b/b_test.go": "package b\nimport (\"a\"; \"testing\")\nfunc TestN(t *testing.T) { if a.N != 2 { t.Fail() } }\n" +
				"func TestLater(t *testing.T) { t.Skip() }\n",
		},
		counts: "1 passed, 0 failed, 1 skipped",
		edits: []files{
			{"go.mod": "module a\n\ngo 1.22\n\nrequire example.com/two v1.0.0\n"},
			{"a.go": "package a\nimport \"example.com/two\"\nconst N = two.Two\n", "go.work.sum": "\n"},
		},
		changed: "a.go go.mod go.sum", packages: "New packages: example.com/two.",
		breaks: files{"a.go": "package a\nconst N = 3\n"}, broken: "b.TestN",
	}.run(t, config.Repo{Env: goProxy(t)})
}

func TestAGoModuleIsTidiedAtTheEnd(t *testing.T) {
	const mod = "module a\n\ngo 1.22\n"
	const test = "package a\nimport \"testing\"\nfunc TestN(t *testing.T) { if N != 2 { t.Fail() } }\n"
	walk{
		programs: []string{"go"},
		base:     files{"go.mod": mod, "a.go": "package a\nconst N = 2\n", "a_test.go": test},
		counts:   "1 passed, 0 failed, 0 skipped",
		edits: []files{
			{"go.mod": mod + "\nrequire example.com/two v1.0.0 // indirect\n"}, // until it is tidied
			{"a.go": "package a\nimport \"example.com/two\"\nconst N = two.Two\n"},
		},
		changed: "a.go go.mod go.sum", packages: "New packages: example.com/two.",
	}.run(t, config.Repo{Env: goProxy(t)})
}

func TestASetUpThatRewritesACommittedSumIsNoPartOfTheWork(t *testing.T) {
	r := newRig(t, config.Repo{Setup: "echo more >> go.work.sum; echo more >> go.sum"},
		files{"go.work": "", "go.work.sum": "", "go.sum": ""})
	tree := r.open(r.at(r.base), "go.work", "main")
	r.inTree(tree, "echo > main")
	commit, changed := r.handIn(tree)
	same(t, "the work", changed, "main")
	same(t, "a gate", r.inGate(r.at(commit), "cat go.work.sum"), "more")
}

func TestAnNpmWorkspaceWithAPrepareScript(t *testing.T) {
	const member = `{"name": "a", "scripts": {"test": "node --test", "prepare": "mkdir -p dist && cp -n n.js dist"}%s}`
	const test = "require('node:test')('n', () => require('node:assert').equal(require('./dist/n'), 2))\n"
	walk{
		programs: []string{"node", "npm"},
		base: files{
			"package.json": `{"workspaces": ["a"]}`, "requirements.txt": "no-such-linter\n", ".gitignore": "dist\n",
			"package-lock.json": `{"lockfileVersion": 3, "packages": {"": {"workspaces": ["a"]}, "a": {}, ` +
				`"node_modules/a": {"resolved": "a", "link": true}}}`,
			"a/package.json": fmt.Sprintf(member, ""), "a/n.js": "module.exports = 2\n", "a/n.test.js": test,
			"two/package.json": `{"name": "two"}`,
		},
		counts:  "1 passed, 0 failed, 0 skipped",
		edits:   []files{{"a/package.json": fmt.Sprintf(member, `, "dependencies": {"two": "file:../two"}`)}},
		changed: "a/package.json package-lock.json", packages: "New packages: two (file:../two). New indirect packages: two.",
		breaks: files{"a/n.js": "module.exports = 3\n"}, broken: "n",
	}.run(t, config.Repo{})
}

// The package has a build backend of its own, so that pip has nothing to download.
const editableBackend = `import os, zipfile
def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    name = "a-1-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(wheel_directory, name), "w") as wheel:
        wheel.writestr("a.pth", os.path.abspath("src"))
        wheel.writestr("a-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: a\nVersion: 1\n")
        wheel.writestr("a-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("a-1.dist-info/entry_points.txt", "[console_scripts]\nshow = a:show\n")
        wheel.writestr("a-1.dist-info/RECORD", "")
    return name
`

func TestAVirtualEnvironmentWithAnEditableInstall(t *testing.T) {
	const test = "import subprocess, unittest\nclass A(unittest.TestCase):\n" +
		"  def test_n(self): self.assertEqual(subprocess.check_output('show'), b'%d\\n')\n"
	walk{
		programs: []string{"python3"},
		base: files{
			"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
			"backend.py":     editableBackend,
			"src/a.py":       "def show(): print(2)\n", "tests/test_a.py": fmt.Sprintf(test, 2),
		},
		counts:  "1 passed, 0 failed, 0 skipped",
		edits:   []files{{"src/a.py": "def show(): print(10)\n", "tests/test_a.py": fmt.Sprintf(test, 10)}},
		changed: "src/a.py tests/test_a.py",
		breaks:  files{"src/a.py": "def show(): print(3)\n"}, broken: "test_a.A.test_n",
	}.run(t, config.Repo{Env: map[string]string{"PIP_DISABLE_PIP_VERSION_CHECK": "1"}})
}

func TestACargoPackage(t *testing.T) {
	const manifest = "[package]\nname = %q\nversion = \"0.1.0\"\n[lib]\ndoctest = false\n"
	const code = "#[test]\nfn n() { assert_eq!(%s, 2) }\n#[test]\n#[ignore]\nfn later() {}\n"
	walk{
		programs: []string{"cargo"},
		base: files{
			"Cargo.toml": fmt.Sprintf(manifest, "a"), "src/lib.rs": fmt.Sprintf(code, "2"),
			"Cargo.lock":     "version = 3\n\n[[package]]\nname = \"a\"\nversion = \"0.1.0\"\n",
			"two/Cargo.toml": fmt.Sprintf(manifest, "two"), "two/src/lib.rs": "pub const N: i32 = 2;\n",
		},
		counts: "1 passed, 0 failed, 1 skipped",
		edits: []files{{
			"Cargo.toml": fmt.Sprintf(manifest, "a") + "[dependencies]\ntwo = {path = \"two\"}\n",
			"src/lib.rs": fmt.Sprintf(code, "two::N"),
		}},
		changed: "Cargo.lock Cargo.toml src/lib.rs", packages: "New packages: two.",
		breaks: files{"src/lib.rs": fmt.Sprintf(code, "3")}, broken: "a src/lib.rs: n",
	}.run(t, config.Repo{})
}

func TestALaterWorktreeStartsFromWhatAnEarlierOneCompiled(t *testing.T) {
	r := newRig(t, config.Repo{Setup: "true", SetupInputs: []string{"Cargo.toml"}}, files{"Cargo.toml": ""})
	first := r.open(r.at(r.base))
	r.inTree(first, "mkdir target; echo compiled > target/dependency; test -d target")
	same(t, "a later worktree", r.inTree(r.open(r.at(r.base)), "cat target/dependency"), "compiled")
	r.inGate(r.at(r.base), "[ ! -e target ] && mkdir target && echo own > target/dependency")
	same(t, "a later gate", r.inGate(r.at(r.change(files{"Cargo.toml": "# other"})), "cat target/dependency"), "own")
	_, changed := r.handIn(first)
	same(t, "the work", changed, "")
}

func TestACMakeProjectWhoseMakeTargetIsADemo(t *testing.T) {
	walk{
		programs: []string{"cmake", "ctest", "cc", "make"},
		base: files{
			"CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nenable_testing()\n" +
				"add_executable(a a.c)\nadd_test(NAME n COMMAND a)\n",
			"a.c": "int main(void) { return 0; }\n", "Makefile": "test:\n\t@echo a demo\n",
		},
		counts:  "1 passed, 0 failed, 0 skipped",
		edits:   []files{{"a.c": "int main(void) { return 1 - 1; }\n"}},
		changed: "a.c",
		breaks:  files{"a.c": "int main(void) { return 1; }\n"}, broken: "n",
	}.run(t, config.Repo{})
}

func TestACMakeProjectFetchesANewDependency(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		archive := zip.NewWriter(w)
		defer archive.Close()
		if file, err := archive.Create("two/two.h"); err == nil {
			fmt.Fprintln(file, "#define TWO 2")
		}
	}))
	t.Cleanup(server.Close)
	const lists = "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nenable_testing()\n" +
		"add_executable(a a.c)\nadd_test(NAME n COMMAND a)\n"
	fetches := "include(FetchContent)\nFetchContent_Declare(two URL " + server.URL + "/two.zip)\n" +
		"FetchContent_MakeAvailable(two)\ninclude_directories(${two_SOURCE_DIR})\n"
	walk{
		programs: []string{"cmake", "ctest", "cc", "make"},
		base:     files{"CMakeLists.txt": lists, "a.c": "int main(void) { return 0; }\n"},
		counts:   "1 passed, 0 failed, 0 skipped",
		edits: []files{{
			"CMakeLists.txt": lists + fetches,
			"a.c":            "#include <two.h>\nint main(void) { return TWO - 2; }\n",
		}},
		changed: "CMakeLists.txt a.c", packages: "New packages: two.",
	}.run(t, config.Repo{})
}

// standIn puts a script on PATH in a package manager's place.
func standIn(t *testing.T, name, script string) {
	dir := filepath.Join(t.TempDir(), "bin")
	check(t, os.Mkdir(dir, 0o755))
	check(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func TestAnEditToALockFileAloneIsObeyed(t *testing.T) {
	standIn(t, "poetry",
		`case $1 in lock) echo relocked > poetry.lock;; install) mkdir -p .venv; cp poetry.lock .venv;; esac`)
	r := newRig(t, config.Repo{}, files{"pyproject.toml": "", "poetry.lock": "old\n"})
	c := r.at(r.base)
	tree := r.open(c, "pyproject.toml")
	r.inTree(tree, "echo new > poetry.lock")
	check(t, tree.Settle(t.Context()))
	const show = "cat poetry.lock .venv/poetry.lock"
	same(t, "the lock file and what is installed", r.inTree(tree, show), "new\nnew")
	tree = r.open(c, "pyproject.toml")
	same(t, "after a restart", r.inTree(tree, show), "new\nnew")
	r.inTree(tree, "echo '# more' > pyproject.toml")
	same(t, "after an edit to the manifest", r.inTree(tree, show), "relocked\nrelocked")
}
