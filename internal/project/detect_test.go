package project

import (
	"slices"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

type files = testenv.Files

const (
	tested = `{"scripts": {"test": "vitest run"}}`
	npm    = "npm install --no-package-lock --no-audit --no-fund"
	pip    = "python3 -m venv .venv && .venv/bin/pip install "
	python = activate + " && python -m "
)

func inspect(t *testing.T, content files) Project {
	dir := t.TempDir()
	testenv.Write(t, dir, content)
	return Inspect(dir)
}

func each(commands ...string) string {
	return "failed=0; " + strings.Join(commands, " || failed=1; ") + " || failed=1; test $failed = 0"
}

func TestDetect(t *testing.T) {
	const download, goTest = "go mod download", "go test ./..."
	for name, c := range map[string]struct {
		files       files
		setup, test string
	}{
		"nothing":        {files{"README": ""}, "", ""},
		"no make target": {files{"Makefile": "test := 1\ntest ::= 2\ntest-e2e:\n"}, "", ""},
		"make alone":     {files{"Makefile": "all:\r\ntest: all\r\n"}, "", "make test"},
		"Go": {files{"go.mod": "", "a_test.go": "", "examples/x/go.mod": "",
			"examples/x/a_test.go": ""}, download, goTest},
		"make runs Go": {files{"go.mod": "", "a_test.go": "",
			"Makefile": "test: unit\nunit:\n\t$(GO) test -race ./...\n"}, download, "make test"},
		"make runs a demo": {files{"go.mod": "", "a_test.go": "",
			"Makefile": "test:\n\tgo run ./demo\nunit:\n\tgo test\n"}, download, each("make test", goTest)},
		"make needs more": {files{"go.mod": "", "a_test.go": "",
			"Makefile": "test: lint\n\tgo test\nlint:\n\tgolangci-lint run\n"}, download, goTest},
		"make only mentions Go": {files{"go.mod": "", "a_test.go": "",
			"Makefile": "test:\n\tcargo test\n\n# unit runs go test\nunit:\n"}, download, each("make test", goTest)},
		"make only lints": {files{"package.json": tested, "Makefile": "test:\n\tnode_modules/.bin/eslint .\n"}, npm,
			each("make test", "npm test")},
		"a linter's needs above a project": {files{"requirements.txt": "flake8", "api/setup.py": "",
			"api/test_a.py": "def test_a(): pass"},
			"(cd api && " + pip + "-e . pytest)", "(cd api && " + python + "pytest)"},
		"go.work": {files{"go.work": "use (\n./a\n./b\n)\n", "a/go.mod": "", "a/a.go": "", "b/go.mod": "",
			"b/b_test.go": "", "c/go.mod": "", "c/c_test.go": ""},
			"(cd a && go mod download) && (cd b && go mod download) && (cd c && GOWORK=off go mod download)",
			each("(cd a && go test ./...)", "(cd b && go test ./...)", "(cd c && GOWORK=off go test ./...)")},
		"Go and Node": {files{"go.mod": "", "a_test.go": "", "my web/package.json": tested},
			download + " && (cd 'my web' && " + npm + ")", each(goTest, "(cd 'my web' && npm test)")},
		"a submodule":      {files{"package.json": tested, "lib/.git": "", "lib/package.json": tested}, npm, "npm test"},
		"a linter's needs": {files{"package.json": "\ufeff" + tested, "requirements.txt": "flake8\n"}, npm, "npm test"},
		"npm": {files{"package.json": tested, "package-lock.json": ""}, "npm ci --no-audit --no-fund",
			"npm test"},
		"a watcher": {files{"package.json": `{"scripts": {"test": "vitest"}}`}, npm, "CI=true npm test"},
		"npm init":  {files{"package.json": `{"scripts": {"test": "echo no test specified"}}`}, npm, ""},
		"yarn":      {files{"package.json": tested, "yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"},
		"yarn 2": {files{"package.json": tested, "yarn.lock": "", ".yarnrc.yml": ""},
			"yarn install --immutable", "yarn test"},
		"npm workspaces": {files{"package.json": `{"workspaces": ["p/*"]}`, "p/a/package.json": tested,
			"p/b/package.json": "{}"},
			npm, "(cd p/a && npm test)"},
		"pnpm workspaces": {files{"package.json": tested, "pnpm-lock.yaml": "",
			"pnpm-workspace.yaml": "packages: ['p/*']", "p/a/package.json": tested},
			"pnpm install --frozen-lockfile", "pnpm test"},
		"uv": {files{"pyproject.toml": "[dependency-groups]\ntests = [\"pytest\"]", "uv.lock": ""},
			"uv sync --compile-bytecode --group tests --frozen", python + "pytest"},
		"poetry": {files{"pyproject.toml": "", "poetry.lock": "", "tests/test_a.py": ""}, "poetry install --compile",
			python + "unittest discover -s tests"},
		"setup.py": {files{"setup.py": "extras_require={'test': ['mock']}", "conftest.py": ""},
			pip + "-e '.[test]' pytest", python + "pytest"},
		"pip groups": {files{"test_a.py": "def test_a(): pass", "pyproject.toml": "[build-system]\n[dependency-groups]\n" +
			"test = ['a>1', {include-group = 'b'}]\nb = ['c', {include-group = 'test'}]"}, pip + "-e . 'a>1' c pytest",
			python + "pytest"},
		"pip files": {files{"requirements.txt": "", "requirements-dev.txt": "pytest"},
			pip + "-r requirements.txt -r requirements-dev.txt pytest", python + "pytest"},
		"tox": {files{"setup.py": "", "tox.ini": "[testenv]\ndeps =\n  pytest\n  mock\n  py2: six\n"},
			pip + "-e . pytest mock", python + "pytest"},
		"unittest": {files{"test_a.py": "import unittest"}, "", "python3 -m unittest"},
		"Cargo": {files{"Cargo.toml": "[workspace]", "Cargo.lock": "", "a/Cargo.toml": ""}, "cargo fetch --locked",
			"cargo test --no-fail-fast --workspace"},
		"Maven": {files{"pom.xml": "", "a/pom.xml": "", "a/src/test/ATest.java": ""}, mavenInstall,
			"mvn -B -o -fae test"},
		"CMake": {files{"CMakeLists.txt": "option(A_BUILD_TESTS \"\" OFF)\noption(A_FUZZ_TESTS \"\" OFF)\nenable_testing()"},
			"cmake -S . -B cmake-build -U FETCHCONTENT_FULLY_DISCONNECTED -DA_BUILD_TESTS=ON",
			"cmake -DFETCHCONTENT_FULLY_DISCONNECTED=ON cmake-build && " +
				"cmake --build cmake-build -j 4 && touch cmake-build/.built && ctest --test-dir cmake-build --output-on-failure"},
	} {
		if got := inspect(t, c.files); got.SetUp.Install != c.setup || got.Test != c.test {
			t.Errorf("%s: got %q and %q, want %q and %q", name, got.SetUp.Install, got.Test, c.setup, c.test)
		}
	}
}

func TestASetUpKnowsItsInputs(t *testing.T) {
	for _, c := range []struct {
		files          files
		inputs, others string
	}{
		{files{"go.work": "use ./a/b", "a/b/go.mod": "", "a/b/b.go": ""}, "go.work a/b/go.mod a/b/go.sum",
			"a/b/b.go go.work.sum"},
		{files{"package.json": `{"workspaces": ["[p]"], "dependencies": {"x": "file:lib/x"}}`, "p/package.json": tested},
			"package.json .npmrc yarn.lock p/package.json lib/x/index.js patches/a.patch", "index.js p/index.js"},
		{files{"setup.py": "", "a/__init__.py": "__version__ = '1'", "b/__init__.py": ""},
			"setup.py a/__init__.py requirements/base.txt", "b/__init__.py a/a.c"},
		{files{"requirements.txt": "-r base.txt\n-e ./b", "base.txt": "./libs/a", "libs/a/setup.py": "",
			"b/setup.py": ""}, "base.txt libs/a/a.py", "b/b.py"},
		{files{"uv.lock": "", "pyproject.toml": "a = { path = \"a\" }\nb = { path = \"b\", editable = true }",
			"a/setup.py": "", "b/setup.py": ""}, "a/a.py", "b/b.py"},
		{files{"setup.py": "ext_modules=[]"}, "a/a.c", "a/a.py"},
	} {
		inputs := inspect(t, c.files).SetUp.Inputs
		for name := range strings.FieldsSeq(c.inputs + " " + c.others) {
			if want := slices.Contains(strings.Fields(c.inputs), name); matchesAny(inputs, name) != want {
				t.Errorf("%s among %q: want %t", name, inputs, want)
			}
		}
	}
}

func TestAMembersManifestBringsTheWorkspacesLockIntoScope(t *testing.T) {
	if scope := Scope(WorkspaceLocks([]string{"p/a/package.json"})); !scope.Allows("pnpm-lock.yaml") ||
		scope.Allows("package.json") {
		t.Error(scope)
	}
}
