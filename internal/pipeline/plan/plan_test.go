package plan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"pgregory.net/rapid"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func sound() Plan {
	return Plan{
		Summary: "Greet by name.",
		Todos: []Todo{
			{ID: "a", Title: "Greet", Instructions: "Add Greet.", Files: []string{"./greet.go", "app/[id]/"},
				Checks: []string{"go test ./..."}},
			{ID: "b", Title: "Document", Instructions: "Say so.\n\n### QA", Files: []string{"docs/*.md"},
				After: []string{"a"}, Role: "writer",
				Checks: []string{"grep -q '`Greet`' docs/a.md", "# why\ntest -s docs/a.md"}},
		},
		TestChanges: []TestChange{{"app/[id]/a.test.ts", "The text changes."}},
		QA:          []string{`go run . 2>/dev/null | grep "=>"`},
	}
}

func TestLintNamesEachFault(t *testing.T) {
	file := func(name string) func(*Plan) { return func(p *Plan) { p.Todos[0].Files = []string{name} } }
	check := func(command string) func(*Plan) { return func(p *Plan) { p.Todos[0].Checks = []string{command} } }
	for _, c := range []struct {
		want  string
		spoil func(*Plan)
	}{
		{"no todos", func(p *Plan) { p.Todos = nil }},
		{"no id", func(p *Plan) { p.Todos[1].ID = " " }},
		{"used twice", func(p *Plan) { p.Todos = append(p.Todos, p.Todos[0]) }},
		{"cycle, a after b after a", func(p *Plan) { p.Todos[0].After = []string{"b"} }},
		{"cycle, a after a", func(p *Plan) { p.Todos[0].After = []string{"a"} }},
		{`unknown todo "z"`, func(p *Plan) { p.Todos[0].After = []string{"z"} }},
		{"choose from writer", func(p *Plan) { p.Todos[0].Role = "momus" }},
		{"no files", func(p *Plan) { p.Todos[0].Files = nil }},
		{"no checks", func(p *Plan) { p.Todos[0].Checks = nil }},
		{"outside", file("../x")},
		{"outside", file("{a,..}/x")},
		{"absolute", file("/etc/x")},
		{"in .git", file("sub/.GIT/config")},
		{"blank", file("")},
		{"backslash", file(`a\b`)},
		{"braces", file("{a,b")},
		{"only a comment", check(" # done\n")},
		{"blank", check("")},
		{"NUL", check("true\x00")},
		{"sh -n", check("make sure it's fine")},
		{"qa: ", func(p *Plan) { p.QA = []string{"if true"} }},
		{"no reason", func(p *Plan) { p.TestChanges[0].Why = " " }},
		{"is a glob", func(p *Plan) { p.TestChanges[0].File = "tests/*" }},
	} {
		p := sound()
		c.spoil(&p)
		err := p.Lint(t.Context(), []string{"writer"})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("want only the fault %q, got %v", c.want, err)
		}
	}
}

func TestLintReportsAllFaultsAtOnce(t *testing.T) {
	p := Plan{Todos: []Todo{{ID: "a", Files: []string{"../x"}, After: []string{"a"}, Role: "x"}}, QA: []string{"("}}
	if err := p.Lint(t.Context(), nil); err == nil || strings.Count(err.Error(), "\n") != 4 {
		t.Errorf("want five faults, got %v", err)
	}
}

func TestLintRunsNoCheck(t *testing.T) {
	p, trace := sound(), filepath.Join(t.TempDir(), "ran")
	p.QA = []string{"echo $(echo >" + trace + ") >" + trace}
	if err := p.Lint(t.Context(), []string{"writer"}); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(trace); err == nil {
		t.Error("the command ran")
	}
}

func TestLintWithoutAShell(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if err := sound().Lint(t.Context(), []string{"writer"}); err == nil ||
		!strings.Contains(err.Error(), "could not be checked") {
		t.Errorf("got %v", err)
	}
	for _, large := range []Plan{
		{Todos: slices.Repeat(sound().Todos[:1], maxTodos+1)},
		{Todos: []Todo{{Checks: slices.Repeat([]string{"true"}, maxCommands+1)}}},
		{QA: slices.Repeat([]string{"true"}, maxCommands+1)},
	} {
		if err := large.Lint(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "at most") ||
			strings.Contains(err.Error(), "\n") {
			t.Errorf("want a refusal for size alone, got %v", err)
		}
	}
}

func TestACancelledLintBlamesNoCheck(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := sound().Lint(ctx, nil); !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "todo") {
		t.Errorf("got %v", err)
	}
}

func TestHashAndStringCoverEveryField(t *testing.T) {
	p := sound()
	var change func(v reflect.Value)
	change = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Struct:
			for _, field := range v.Fields() {
				change(field)
			}
		case reflect.Slice:
			for i := range v.Len() {
				change(v.Index(i))
			}
		default:
			was := v.String()
			v.SetString(was + "x")
			if p.Hash() == sound().Hash() || p.String() == sound().String() {
				t.Errorf("a change to %q does not show", was)
			}
			v.SetString(was)
		}
	}
	change(reflect.ValueOf(&p).Elem())

	p.Todos[0].After = []string{}
	var stored Plan
	data, _ := json.Marshal(p)
	if err := json.Unmarshal(data, &stored); err != nil || stored.Hash() != p.Hash() {
		t.Errorf("the hash does not survive storage: %v", err)
	}
}

func TestStringKeepsTextInItsPlace(t *testing.T) {
	got := sound().String()
	for _, want := range []string{"\n> ### QA\n", "- Check: `` grep -q '`Greet`' docs/a.md ``\n",
		"- Check:\n  ```sh\n  # why\n  test -s docs/a.md\n  ```\n"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestSchema(t *testing.T) {
	s, err := jsonschema.For[Plan](nil)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(s.Required, s.Properties["todos"].Items.Required)
	if got != "[summary todos] [id title instructions files checks]" {
		t.Errorf("required: %s", got)
	}
}

func TestWavesHoldEveryTodoExactlyWhenTheOrderIsSound(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		ids := []string{"a", "b", "c", "d", "e"}
		var p Plan
		for _, id := range ids[:rapid.IntRange(1, 5).Draw(t, "todos")] {
			p.Todos = append(p.Todos, Todo{ID: id, After: rapid.SliceOfN(rapid.SampledFrom(ids), 0, 2).Draw(t, id)})
		}
		depth := map[string]int{}
		for i, wave := range p.Waves() {
			for _, id := range wave {
				depth[id] = i + 1
			}
		}
		var f faults
		p.lintOrder(&f)
		if (f == nil) != (len(depth) == len(p.Todos)) {
			t.Fatalf("waves %v, faults %v", p.Waves(), f)
		}
		for _, todo := range p.Todos {
			deepest := 0
			for _, id := range todo.After {
				deepest = max(deepest, depth[id])
			}
			if f == nil && depth[todo.ID] != deepest+1 {
				t.Fatalf("%s is misplaced in %v", todo.ID, p.Waves())
			}
		}
	})
}
