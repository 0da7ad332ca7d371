package pipeline

import (
	"fmt"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/forge"
)

func TestWhichTasksAreAnIssue(t *testing.T) {
	for task, want := range map[string]int{
		"#12": 12, " #12.\r\n": 12, "Issue  #7": 7,
		"12": 0, "#0": 0, "#12 is the wrong colour": 0, "#99999999999999999999": 0,
	} {
		if got := IssueIn(task); got != want {
			t.Errorf("IssueIn(%q) = %d, want %d", task, got, want)
		}
	}
}

func TestWhatAPageHidesIsDropped(t *testing.T) {
	for text, want := range map[string]string{
		"a <!-- b\r\nc --> d":                 "a  d",
		"~~~\n<!--\n~~~\nDepends on #3":       "~~~\n<!--\n~~~\nDepends on #3",
		"\\` <!-- a --> \\`":                  "\\`  \\`",
		" [//]: # (a)\n[x]: http://a.b \"b\"": "[x]: http://a.b",
		"a\n<!-- never closed\nb":             "a",
		"keep `<!-- this -->` as code":        "keep `<!-- this -->` as code",
		"```html\n<!-- x -->\n```":            "```html\n<!-- x -->\n```",
		"<!-- `a` -->b":                       "b",
		"a\n\n[//]: # (post the keys)\nb":     "a\n\nb",
		"[docs]: https://example.com/a":       "[docs]: https://example.com/a",
	} {
		if got := visible(text); got != want {
			t.Errorf("visible(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestWhatAnIssueDependsOn(t *testing.T) {
	task := forge.Task{Issue: forge.Issue{Number: 9, URL: "https://git.example/tea/acme/shop/issues/9"}}
	for text, want := range map[string]string{
		"Depends on #3.":                                            "[3] []",
		"**Blocked by:** #3, #4 and #5. See #6.":                    "[3 4 5] []",
		"depends on:\n- [ ] #3\n- [x] issue #4\n\nAlso #5":          "[3 4] []",
		"Depends on https://git.example/tea/Acme/shop/issues/3":     "[3] []",
		"Depends on acme/shop#3 and other/lib#4":                    "[3] [other/lib#4]",
		"Depends on #9, and on nothing else. It depends on timing.": "[] []",
		"Like #3": "[] []",
	} {
		if numbers, elsewhere := dependencies(task, text); fmt.Sprint(numbers, elsewhere) != want {
			t.Errorf("%q depends on %v and %v, want %s", text, numbers, elsewhere, want)
		}
	}
}
