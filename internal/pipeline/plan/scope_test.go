package plan

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

func todo(files string) Todo { return Todo{Files: strings.Fields(files)} }

func TestScope(t *testing.T) {
	for _, c := range []struct{ files, allowed, denied string }{
		{"./x.go", "x.go ./x.go gen/a.pb.go", "a/x.go x.go.bak ../x.go /x.go gen/a.go"},
		{"src", "src/a src/a/b", "srcs/a src/../a"},
		{"conf.d/", "conf.d/a/b", "conf"},
		{"src/*.{go,md}", "src/a.go src/a.md", "src/a/b.go src/a.js"},
		{"pkg/*/", "pkg/a/b/c", "other/a"},
		{"app/[id]/page.tsx", "app/[id]/page.tsx", "app/i/page.tsx"},
		{"app/[...slug]/*.ts", "app/[...slug]/a.ts", "app/s/a.ts"},
		{".", "a .github/b", ".git/config a/.Git/b ../a ."},
		{"../x /y", "", "x y ../x /y"},
		{"go.mod", "go.sum", "a/go.sum yarn.lock"},
		{"web/package.json", "web/yarn.lock web/pnpm-lock.yaml web/bun.lock web/package-lock.json yarn.lock",
			"api/yarn.lock package.json"},
		{"crates/*/Cargo.toml", "crates/a/Cargo.lock Cargo.lock", "tools/Cargo.lock"},
		{"pyproject.toml Gemfile composer.json", "uv.lock poetry.lock Gemfile.lock composer.lock", "go.sum"},
		{"go.sum", "go.sum", "go.mod"},
	} {
		generated := []string{"gen/*.pb.go"}
		for _, s := range []tools.Scope{todo(c.files).Scope(generated),
			Plan{Todos: []Todo{todo("zzz"), todo(c.files)}}.Scope(generated)} {
			for want, names := range map[bool]string{true: c.allowed, false: c.denied} {
				for name := range strings.FieldsSeq(names) {
					if s.Allows(name) != want {
						t.Errorf("%q allows %s: want %t", s, name, want)
					}
				}
			}
		}
	}
}

func TestOverlaps(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"a.go", "./a.go", true},
		{"a.go", "b.go", false},
		{"a/**", "b/**", false},
		{"src", "src/a.go", true},
		{"src/a.go", "src/*.md", false},
		{"src/*.go", "src/*.md", false},
		{"**/*.go", "**/*.md", false},
		{"src/a*", "src/*_test.go", true},
		{"go.mod", "go.sum", true},
		{"app/[id]/a.ts", "app/*/a.ts", true},
		{"app/[id]/a.ts", "app/i/a.ts", false},
		{"{a/b,c}/d", "c/d", true},
	} {
		if todo(c.a).Overlaps(todo(c.b)) != c.want || todo(c.b).Overlaps(todo(c.a)) != c.want {
			t.Errorf("%s overlaps %s: want %t", c.a, c.b, c.want)
		}
	}
}

func TestTodosThatAllowOnePathOverlap(t *testing.T) {
	paths := []string{""}
	for i := 0; len(paths) < 85; i++ {
		for _, name := range []string{"a", "b", "ab", "[a]"} {
			paths = append(paths, strings.TrimPrefix(paths[i]+"/"+name, "/"))
		}
	}
	part := rapid.SampledFrom(strings.Fields("a b ab [a] * ** a* *b ? {a,b} {a/b,b} {**,a} [a* a**"))
	testenv.Property(t, func(t *rapid.T) {
		draw := func() Todo { return todo(strings.Join(rapid.SliceOfN(part, 1, 3).Draw(t, "glob"), "/")) }
		a, b := draw(), draw()
		if a.Overlaps(b) {
			return
		}
		ours, theirs := a.Scope(nil), b.Scope(nil)
		for _, name := range paths {
			if ours.Allows(name) && theirs.Allows(name) {
				t.Fatalf("%v and %v share %s", a.Files, b.Files, name)
			}
		}
	})
}

// BenchmarkAllows takes the slowest case: a miss, in the scope of a plan of the largest size.
func BenchmarkAllows(b *testing.B) {
	var p Plan
	for i := range maxTodos {
		p.Todos = append(p.Todos, todo(fmt.Sprintf("internal/p%[1]d/a.go internal/p%[1]d/*_test.go docs/p%[1]d/ go.mod", i)))
	}
	scope := p.Scope([]string{"**/*.pb.go"})
	for b.Loop() {
		if scope.Allows("internal/other/deep/file.go") {
			b.Fatal("allowed")
		}
	}
}
