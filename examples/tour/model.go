package main

import (
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/examples/internal/stage"
)

const change = "openspec/changes/say-goodbye/"

// answer is the whole script. It tells the roles apart by the tools they are offered.
func answer(t *stage.Turn) {
	write := func(path, content string) {
		t.Call("Write", fmt.Sprintf(`{"file_path": %q, "content": %q}`, path, content))
	}

	switch {
	case t.Offered("SubmitBrief"):
		t.Call("SubmitBrief", `{"size": "standard", "goal": "Say goodbye", `+
			`"criteria": ["bye.sh prints Goodbye", "a test says so"]}`)
	case t.Offered("SubmitRisks"):
		t.Call("SubmitRisks", `{"risks": ["The greeting must keep working."]}`)
	case t.Offered("SubmitPlan"):
		t.Call("SubmitPlan", `{"summary": "Add bye.sh, with a test.", "todos": [{"id": "bye", "title": "Add bye.sh",
			"instructions": "Make bye.sh print Goodbye, and test it.", `+
			`"files": ["bye.sh", "tests/bye.sh"], "checks": ["sh tests/bye.sh"]}]}`)
	case t.Offered("SubmitVerdict"):
		t.Call("SubmitVerdict", `{"verdict": "approve"}`)
	case t.Offered("SubmitWork") && !strings.Contains(t.Prompt, "outside the todo's files"):
		write("bye.sh", "echo Goodbye\n")
		write("tests/bye.sh", "[ \"$(sh bye.sh)\" = Goodbye ]\n")
		t.Call("Bash", `{"command": "echo true > tests/greet.sh"}`)
		t.Call("SubmitWork", `{"summary": "Done, and all tests pass."}`)
	case t.Offered("SubmitWork"):
		t.Call("Bash", `{"command": "git show HEAD:tests/greet.sh > tests/greet.sh"}`)
		t.Call("SubmitWork", `{"summary": "Added bye.sh and its test, and put the other test back."}`)
	case t.UsedTools:
		t.Say("The change is written.")
	case t.Offered("Write"):
		write(change+"proposal.md", "## Why\nVisitors leave without a word from us.\n")
		write(change+"tasks.md", "- [ ] 1.1 Add bye.sh, with a test\n")
		write(change+"specs/manners/spec.md",
			"## ADDED Requirements\n\n### Requirement: Goodbye\nThe shop SHALL say goodbye.\n\n"+
				"#### Scenario: Leaving\n- **WHEN** a visitor leaves\n- **THEN** the shop says Goodbye\n")
	case strings.Contains(t.Prompt, "has ended"):
		t.Say("(scripted) The shop now says goodbye.")
	case strings.Contains(t.Prompt, "You are woken"):
		t.Say("!build shop say-goodbye\n\n(scripted) It is written down, so I am having it built.")
	default:
		t.Say("!propose shop say-goodbye The shop says goodbye\n\n(scripted) I am having that written down first.")
	}
}
