package gate

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestEveryPatternCompiles(t *testing.T) {
	if len(patterns) == 0 {
		t.Fatal("there are none")
	}
	for _, compile := range patterns {
		compile()
	}
}

func TestKindsOfPath(t *testing.T) {
	for _, c := range []struct {
		is      func(string) bool
		yes, no string
	}{
		{isTest, "test/a a/tests/b spec/a a/__tests__/b a_test.go test_a.py a.test.ts a.spec.js FooTest.java test.js",
			".github/workflows/test_a.yml tests.yml latest.go contest/a specs/a/spec.md testing.go"},
		{IsCI, ".github/workflows/a.yml .github/actions/a/run.sh .gitlab-ci.yml .circleci/config.yml Jenkinsfile " +
			".travis.yml azure-pipelines.yml .ci/run .woodpecker/a.yml",
			".github/CODEOWNERS docs/ci.md workflows/a.go circle.go"},
		{IsSensitive, "auth/a.go src/authToken.ts OAuth2Client.java JWTParser.cs api_keys.py payments/a.rb " +
			"Dockerfile.dev .env.example a/tls.key .github/workflows/a.yml",
			"author.go authors/list.md tokenizer.py secretary.go oracle.go keyboard.ts README.md"},
	} {
		for want, names := range map[bool]string{true: c.yes, false: c.no} {
			for name := range strings.FieldsSeq(names) {
				if c.is(name) != want {
					t.Errorf("%s: want %t", name, want)
				}
			}
		}
	}
}

func TestAnyTextIsJudgedAndUnchangedTextPasses(t *testing.T) {
	pieces := append(strings.Fields(`" ' """ /* */ // / # \ { } ( ) [ ] : = $ . .. é
		return func if import from require( test make define
		def f() => x assert it( try ok 1..1 --- <testcase package a go -C | ; "paths" "extends" `+"` \xff"),
		" ", "\t", "\n", "\r\n", "\v", "\u00a0")
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30),
		func(s []string) string { return strings.Join(s, "") })
	names := strings.Fields("a_test.go a.test.ts test_a.py ATest.java tests/a Makefile package.json pyproject.toml " +
		"vite.config.ts tsconfig.json go.mod " +
		"a.go a.py a.js a.rs a.c a.sh")
	testenv.Property(t, func(t *rapid.T) {
		a, b := text.Draw(t, "a"), text.Draw(t, "b")
		for _, name := range names {
			checkout := fstest.MapFS{name: {Data: []byte(a)}}
			files := []File{{Path: name, Old: a, New: a + b}, {Path: name, New: b, Added: true},
				{Path: "x.js", New: "import 'x'"}}
			change := Sort(files, checkout, "make "+b, none)
			change.Integrity(nil)
			change.Guards()
			change.IdleTests(Run{})
			change.MayGo([]string{name})(b)
			for _, hunk := range change.Hunks() {
				hunk.Revert()
				_ = slices.Collect(hunk.Faults())
			}
			Imports(files, checkout)
			if got := Sort([]File{{Path: name, Old: a, New: a}}, checkout, "make "+b, none).Integrity(nil); got.Status != Pass {
				t.Fatal(got)
			}
		}
		ParseRun(true, "1..1\n"+Verbose(a, fstest.MapFS{}), fstest.MapFS{}, nil)
	})
}
