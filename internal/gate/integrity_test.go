package gate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

var sources = map[string]string{
	"a_test.go": `package a

import "testing"

var cases = map[string]string{
	"a": "x  y",
}

func TestA(t *testing.T) {
	got := A()
	if got != 1 {
		t.Fatal(got)
	}
}
`,
	"a.test.js": `const quote = /["'` + "`" + `]/;
const { assert, a } = require('../a');
describe('a', () => {
  it('works', () => {
    expect(a()).toBe(1);
  });
});
`,
	"test_a.py": `class TestA:
    def test_a(
        self,
    ):
        for x in xs:
            use(x)
        assert a() == 1
`,
	"ATest.java": "class ATest {\n  @Test\n  void a() {}\n  void assertA() {\n    int a = 1;\n  }\n}\n",
	"package.json": `{"version": "1", "scripts": {"build": "tsc", "test": "npm run unit", "unit": "jest", ` +
		`"pretest": "sh scripts/check.sh"}, "jest": {"bail": 1}}`,
	"pyproject.toml": "[project]\nname = \"a\"\n\n[tool.pytest.ini_options]\naddopts = \"-q\"\n\n[tool.ruff]\n" +
		"fix = true\n",
	"setup.cfg":      "[metadata]\nname = a\n[tool:pytest]\naddopts = -q\n",
	"vite.config.ts": "export default {\n  base: '/',\n  test: {\n    include: ['a'],\n  },\n}\n",
	"Makefile": "PKGS = ./...\nOUT = bin\n\nbuild:\n\tgo build -o $(OUT)\n\ntest: build unit\n\tgo vet " +
		"$(PKGS)\n\nunit:\n\tgo test -race\n",
	"scripts/check.sh": "go test ./...\n",
	"tests/a.sh":       "run a\n[ $(sh a.sh) = a ]\n",
	"app.py":           "print(1)\n",
}

func expect(t *testing.T, name string, got Result, status Status, detail string) {
	t.Helper()
	if got.Status != status || !strings.Contains(got.Detail, detail) {
		t.Errorf("%s: want %s with %q, got %s: %s", name, status, detail, got.Status, got.Detail)
	}
}

func none(string) bool { return false }

func sorted(command string, files ...File) Change {
	base := fstest.MapFS{}
	for name, text := range sources {
		base[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return Sort(files, base, command, none)
}

// judge expects the fault, or none, and that only naming the file excuses it.
func judge(t *testing.T, f File, command, fault string) {
	t.Helper()
	status := Pass
	if fault != "" {
		status = Fail
	}
	expect(t, f.New, sorted(command, f).Integrity([]string{"other", "*"}), status, fault)
	expect(t, f.New, sorted(command, f).Integrity([]string{"./" + f.Path}), Pass, fault)
}

func edit(t *testing.T, name, from, to string) File {
	t.Helper()
	if !strings.Contains(sources[name], from) {
		t.Fatalf("no %q in %s", from, name)
	}
	return File{Path: name, Old: sources[name],
		New: strings.Replace(sources[name], from, strings.ReplaceAll(to, "…", from), 1)}
}

func TestEditsToTests(t *testing.T) {
	const goBody, jsBody, pyBody = "\tgot := A()\n", "    expect(a()).toBe(1);\n", "        assert a() == 1\n"
	const goCheck = "\tif got != 1 {\n\t\tt.Fatal(got)\n\t}\n"
	// In the new text, … stands for the old.
	for name, cases := range map[string][][3]string{
		"a_test.go": {
			{"func TestA", "func TestB(t *testing.T) {\n\tif done {\n\t\treturn\n\t}\n}\n\n…", ""},
			{`"a": "x  y",`, "\"a\":    \"x  y\",\n\t\"long\": \"t.Skip()\",", ""},
			{goBody, "…\t// never t.Skip()\n\tr.Skip(3)\n\t/* a note */\n", ""},
			{goBody, "…\tif got < 0 {\n\t\tt.Error(got)\n\t\treturn\n\t}\n", ""},
			{goBody, "…\tdefer func() {\n\t\treturn\n\t}()\n", ""},
			{"\n", "\r\n", ""},
			{`import "testing"`, "import (\n\t\"fmt\"\n\t\"testing\"\n)", ""},
			{"t.Fatal(got)", `t.Fatalf("got %d", got)`, ""},
			{"got != 1", "got < 0", "removed or changed at line 11: if got != 1 {"},
			{"t.Fatal(got)", "t.Log(got)", "removed or changed at line 11"},
			{goBody, "\tt.Skipf(\"%d\", 1)\n…", "a skip at line 10"},
			{goBody, "\ts.T().Skip()\n…", "a skip"},
			{goBody, "\tstop := t.SkipNow\n…", "a skip"},
			{"package a", "//go:build never\n\n…", "a build tag"},
			{goBody, "return\n…", "early return"},
			{goBody, "\tif testing.Short() {\n\t\treturn // slow\n\t}\n…", "early return"},
			{goBody, "\tif true { return }\n…", "early return"},
			{goBody, "if false {\n…}\n", "never runs"},
			{goCheck, "\tif !testing.Short() {\n…\t}\n", "a condition around an assertion"},
			{goCheck, "\tif got < 0 {\n\t\tt.Fatal(got)\n\t}\n…", ""},
			{goBody, "\tos.Exit(0)\n…", "an exit"},
			{"func TestA", "func TestMain(m *testing.M) {}\n…", "TestMain"},
		},
		"a.test.js": {
			{"  it('works'",
				"  it('pages', () => {\n    db.find({skip: 1, todo: 'milk'}).skip(2);\n    fit(model);\n  });\n…", ""},
			{jsBody, "    expect(a()).toBe(\n      1,\n    ) // one\n", ""},
			{jsBody, "/*\n…*/\n", "removed or changed"},
			{"{ assert, a }", "{ assert, a, b }", ""},
			{jsBody, "    try {\n…    } catch {}\n", "a try around an assertion"},
			{jsBody, "    try {\n…    } finally {\n      close();\n    }\n", ""},
			{jsBody, "    if (process.env.SLOW) {\n…    }\n", "a condition around an assertion"},
			{jsBody, "    if (process.env.SLOW)\n…", "a condition around an assertion"},
			{jsBody, "    if (b) warmUp(b)\n…", ""},
			{jsBody, "    if (b) {\n      expect(b()).toBe(2);\n    }\n…", ""},
			{jsBody, "    return;\n…", "early return"},
			{jsBody, "    if (process.env.CI) return;\n…", "early return"},
			{jsBody, "    this.skip();\n…", "a skip"},
			{"describe(", "it.only('b', f);\n…", "a skip"},
			{"describe(", "test.concurrent.skip.each([])('b', f);\n…", "a skip"},
			{"describe(", "it.skip(name, f);\n…", "a skip"},
			{"describe(", "test.todo('b');\n…", "a skip"},
			{"describe(", "xit('b', f);\n…", "a skip"},
			{"describe(", "test('b', { skip: true }, f);\n…", "a skip"},
		},
		"test_a.py": {
			{pyBody, "…\n    def test_b(self):\n        \"\"\"pytest.skip()\"\"\"\n        return\n", ""},
			{"a() == 1", "a()==1", ""},
			{"class", "import one, two\n…", ""},
			{"a() == 1", "a() == 2", "removed or changed"},
			{pyBody, "        '''\n…        '''\n", "removed or changed"},
			{pyBody, "        try:\n    …        except AssertionError:\n            pass\n", "a try around an assertion"},
			{pyBody, "        if strict:\n    …", "a condition around an assertion"},
			{pyBody, "        if strict:\n            assert b()\n…", ""},
			{pyBody, "        return\n…", "early return"},
			{pyBody, "        self.skipTest('x')\n…", "a skip"},
			{"    def", "    @pytest.mark.xfail\n…", "a skip"},
			{"    def", "    @unittest.skipIf(True, 'x')\n…", "a skip"},
			{"class", "pytestmark = pytest.mark.skip\n…", "a skip"},
			{"    def", "    __test__ = False\n…", "a skip"},
		},
		"tests/a.sh": {{"run", "exit 0\n…", "a skip"}, {"= a ]", "!= b ]", "removed or changed"}},
		"ATest.java": {{"  @Test", "  @Disabled\n…", "a skip"}, {"a = 1", "a = 2", ""}},
	} {
		for _, c := range cases {
			judge(t, edit(t, name, c[0], c[1]), "", c[2])
		}
		judge(t, File{Path: name, Old: sources[name], Deleted: true}, "", "deleted")
	}
}

func TestEditsToConfiguration(t *testing.T) {
	for _, c := range []struct{ command, name, from, to, fault string }{
		{"npm test", "package.json", `"version": "1"`, `"dependencies": {"a": "1"}`, ""},
		{"npm test", "package.json", "tsc", "vite", ""},
		{"npm run build", "package.json", "tsc", "true", "test scripts"},
		{"npm test", "package.json", `"unit": "jest"`, `"unit": "true"`, "test scripts"},
		{"npm test", "package.json", `"build"`, `"posttest"`, "test scripts"},
		{"npm test", "package.json", "bail", "testMatch", "runner"},
		{"npm test", "package.json", "}}", "", "test scripts"},
		{"npm test", "vite.config.ts", "'/'", "'/a'", ""},
		{"npm test", "vite.config.ts", "['a']", "[]", "test section"},
		{"pytest", "pyproject.toml", "true", "false", ""},
		{"pytest", "pyproject.toml", "-q", "-k nothing", "pytest"},
		{"pytest", "setup.cfg", "name = a", "name = b", ""},
		{"pytest", "setup.cfg", "-q", "--co", "pytest"},
		{"make test", "Makefile", "go build", "go build -v", ""},
		{"make test", "Makefile", "OUT = bin", "OUT = out", ""},
		{"make test", "Makefile", "unit:", "# Lint.\nlint:\n\tlint\n…", ""},
		{"make test", "Makefile", "go vet", "-go vet", "test target"},
		{"make -j 2 test", "Makefile", "./...", "./a", "test target"},
		{"make test", "Makefile", "-race", "-run None", "test target"},
		{"make test", "Makefile", "unit:", "test:\n\ttrue\n…", "test target"},
		{"make test", "Makefile", "unit:", ".IGNORE:\n…", "test target"},
		{"make", "Makefile", "go build", "true", "test target"},
		{"make -j 2", "Makefile", "go build", "true", "test target"},
		{"go test ./...", "Makefile", "go vet", "true", ""},
		{"CI=1 ./scripts/check.sh -v", "scripts/check.sh", "go", "exit\n…", "script"},
		{"cd scripts && bash -e check.sh", "scripts/check.sh", "go", "exit\n…", "script"},
		{"sh -c 'sh scripts/check.sh'", "scripts/check.sh", "go", "exit\n…", "script"},
		{"npm test", "scripts/check.sh", "go", "exit\n…", "script"},
		{"sh tests/a.sh", "app.py", "1", "2", ""},
		{"go test ./...", "scripts/check.sh", "go", "exit\n…", ""},
		{"uv run python app.py", "app.py", "1", "2", "script"},
		{"grep -q print app.py && python3 -m py_compile app.py", "app.py", "1", "2", ""},
		{"python3 test_a.py", "test_a.py", "class", "import os\n…", ""},
	} {
		judge(t, edit(t, c.name, c.from, c.to), c.command, c.fault)
	}
}

func TestNewFiles(t *testing.T) {
	const head = "package a\nfunc TestMain(m *testing.M) {\n"
	for _, c := range [][3]string{
		{"b_test.go", "package a\nfunc TestB(t *testing.T) { t.Skip() }\n", ""},
		{"b_test.go", head + "\tif helper {\n\t\tos.Exit(0)\n\t}\n\tos.Exit(m.Run())\n}\n", ""},
		{"b_test.go", head + "}\n", "runs no tests"},
		{"b_test.go", head + "\tm.Run()\n\tos.Exit(0)\n}\n", "hides failures"},
		{"b.test.js", "it.only('b', f)\n", "an only"},
		{"tests/conftest.py", "collect_ignore = ['a']\n", "configuration"},
		{"pytest.ini", "", "configuration"},
		{"jest.config.js", "module.exports = {}\n", "configuration"},
		{".mocharc.yml", "spec: none\n", "configuration"},
		{"GNUmakefile", "test:\n\ttrue\n", "test target"},
		{"web/package.json", sources["package.json"], ""},
		{"pyproject.toml", "[project]\n", ""},
	} {
		judge(t, File{Path: c[0], New: c[1], Added: true}, "make test", c[2])
	}
}

func TestDetailsAreBounded(t *testing.T) {
	files := slices.Repeat([]File{{Path: "a_test.go", Old: "assert(" + strings.Repeat("x", 1e3) + ")"}}, 100)
	got := sorted("", files...).Integrity(nil)
	expect(t, "many", got, Fail, "and 80 more")
	if len(got.Detail) > 8000 {
		t.Errorf("%d bytes", len(got.Detail))
	}
}

func TestGainingAssertionsPassesAndLosingOneFails(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"a_test.go", "a.test.js", "test_a.py"}).Draw(t, "name")
		var old, grown strings.Builder
		for i, n := range rapid.SliceOfN(rapid.IntRange(0, 3), 1, 12).Draw(t, "lines") {
			fmt.Fprintf(&grown, "check(%d)\n", n)
			if i > 0 && rapid.Bool().Draw(t, "old") {
				fmt.Fprintf(&old, "check(%d)\n", n)
			}
		}
		gain := sorted("", File{Path: name, Old: old.String(), New: grown.String()}).Integrity(nil)
		loss := sorted("", File{Path: name, Old: grown.String(), New: old.String()}).Integrity(nil)
		if gain.Status != Pass || loss.Status != Fail {
			t.Fatalf("gain %v, loss %v", gain, loss)
		}
	})
}
