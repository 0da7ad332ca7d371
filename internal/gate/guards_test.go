package gate

import (
	"fmt"
	"strings"
	"testing"
)

func TestGuardsInSource(t *testing.T) {
	test := File{Path: "test_b.py", Added: true, New: `assert f("Green Tea", [1, 2, 3], 0, "x") == "green-tea"` + "\n"}
	for _, c := range []struct{ name, before, after, says string }{
		{"a.py", "import os\n", "import os  # NOQA\n", "switches a check off"},
		{"a.js", "a()\n", "/* eslint-disable */\na()\n", "switches a check off"},
		{"a.js", "a()\n", "a('// eslint-disable')\n", ""},
		{"a.py", "", "if xs == [1, 2, 3]:\n    a()\n", "branches on [1, 2, 3]"},
		{"a.py", "", "if n == 0 or len(xs) == 3 or c == \"x\":\n    a()\n", ""},
		{"a.py", "", "KNOWN = {\"Green Tea\": \"green-tea\"}\n", "branches on"},
		{"a.go", "", "var known = map[string]string{\n\t\"Green Tea\": \"green-tea\",\n}\n", "branches on"},
		{"a.js", "", "const all = {\n  'Green Tea': 'green-tea',\n  'Mate': 'mate',\n};\n", ""},
		{"a.js", "", "const slug = (s) => 'green-tea';\n", "returns 'green-tea', whatever"},
		{"a.js", "", "const slug = (s) => `${s}`;\nconst all = (s) => [\n  s,\n];\n", ""},
		{"a.py", "", "def valid(email):\n    return True\n", "returns True"},
		{"a.py", "", "def search(self, q):\n    return []\n", "returns []"},
		{"a.py", "", "def size(self):\n    return 3\n", ""},
		{"a.go", "", "func (a A) Size() int { return 3 }\n\nfunc (a A) Set(n int) error {\n\treturn nil\n}\n", ""},
	} {
		got := sorted("", test, File{Path: c.name, Old: c.before, New: c.after, Added: c.before == ""}).Guards()
		if !strings.Contains(fmt.Sprint(got), c.says) || c.says == "" && len(got) > 0 {
			t.Errorf("%q: got %v, want %q", c.after, got, c.says)
		}
	}
}

func TestGuardsInATestScript(t *testing.T) {
	const script = "lint\nnode --test a.test.js\n"
	added := File{Path: "b.test.js", Added: true}
	for after, says := range map[string]string{
		"lint\nnode --test a.test.js b.test.js\n":                    "",
		script + "audit\n":                                           "",
		"node --test a.test.js\n":                                    "drops or alters a step of the tests: lint",
		"if [ -n \"$LINT\" ]; then\nlint\nfi\nnode --test a.test.js": "left out",
	} {
		got := sorted("sh ci.sh", added, File{Path: "ci.sh", Old: script, New: after}).Guards()
		if !strings.Contains(fmt.Sprint(got), says) || says == "" && len(got) > 0 {
			t.Errorf("%q: got %v, want %q", after, got, says)
		}
	}
}

func TestIdleTests(t *testing.T) {
	run := Run{
		Tests:   map[string]bool{"a.A.test_größe[1]": true, "a.A.test_sum_all": true, "adds the sum": true, "sum": false},
		Skipped: map[string]bool{"sum": true},
	}
	for _, c := range [][3]string{
		{"test_b.py", "def test_größe():\n    assert f() == 1\n", ""},
		{"test_b.py", "def test_sum():\n    assert f() == 1\n", "does not run"},
		{"test_b.py", "def test_sum_all(self):\n    f()\n    self.assertTrue(True)\n", "asserts nothing"},
		{"test_b.py", "def test_sum_all():\n    if not slow:\n        return\n    assert f()\n", "asserts nothing"},
		{"test_b.py", "def same(a):\n    assert a\ndef test_sum_all():\n    same(f())\n", ""},
		{"b.test.js", "test('adds the sum', () => {\n  strictEqual(f(), 1);\n});\n", ""},
		{"b.test.js", "test('adds the sum', () => {\n  try { assert.ok(f()); } catch {}\n});\n", "asserts nothing"},
		{"b.test.js", "test('adds the sum', () => {\n  expect(true).toBe(true);\n});\n", "asserts nothing"},
		{"b.test.js", "test.skip('sum', () => {\n  assert.ok(f());\n});\n", "does not run"},
	} {
		got := sorted("", File{Path: c[0], New: c[1], Added: true}).IdleTests(run)
		if !strings.Contains(fmt.Sprint(got), c[2]) || c[2] == "" && len(got) > 0 {
			t.Errorf("%q: got %v, want %q", c[1], got, c[2])
		}
	}
}

func TestARowThatLeavesATableIsARemovedAssertion(t *testing.T) {
	const table = "CASES = [\n    (\"a\", 1),\n    (\" b\", 2),\n]\n"
	got := sorted("",
		File{Path: "test_b.py", Old: table, New: strings.Replace(table, "    (\" b\", 2),\n", "", 1)}).Assertions()
	if len(got) != 1 || got[0] != (Assertion{Path: "test_b.py", Line: 3, Old: `(" b", 2),`}) {
		t.Error(got)
	}
}
