// Package plan is what a planner submits and a reviewer approves: todos, each
// with the files that it may change and the commands that prove it done.
//
// A plan that passes Lint has an order in which every todo can run, and names
// no path outside the repository. Its Hash covers every field, so an approval
// of that hash approves no other plan. The package keeps no state, and runs none of
// a plan's commands.
package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Plan is the whole of a build's intended work.
type Plan struct {
	Summary     string       `json:"summary" jsonschema:"What will change and why this approach, in a few sentences. It opens the pull request."`
	Todos       []Todo       `json:"todos" jsonschema:"The work, as 1 to 30 todos. Use as few as will do. Each goes to a separate agent, and must change at least one file."`
	TestChanges []TestChange `json:"test_changes,omitempty" jsonschema:"Every existing test or fixture that will be deleted, gain a skip, or expect something else, and every file of test configuration that will be added or changed. Added tests need no entry."`
	QA          []string     `json:"qa,omitempty" jsonschema:"End-to-end shell commands, run from the repository's root when all todos are done. Each must exit 0. For a change that can be seen, have one save a screenshot or text in the folder $RATATOSKR_EVIDENCE. Code then runs all of them on the base too and shows the owner each file before and after, so save only one version, and use no file that the change adds."`
}

// Todo is one agent's share of a plan.
type Todo struct {
	ID           string   `json:"id" jsonschema:"A short name that is unique in the plan, such as add-parser."`
	Title        string   `json:"title" jsonschema:"One line. It is all that the other todos' agents see of this one."`
	Instructions string   `json:"instructions" jsonschema:"What to do, complete in itself: name the functions, signatures and behaviour that other todos rely on."`
	Files        []string `json:"files" jsonschema:"Everything this todo may create, change or delete, tests included, relative to the repository's root: paths, folders (src/) or globs with *, **, ? and {a,b}. Brackets are literal. A manifest implies the lock file beside it. Any other change is refused."`
	After        []string `json:"after,omitempty" jsonschema:"The ids of the todos whose work this one needs. Todos with no order between them may run at once."`
	Checks       []string `json:"checks" jsonschema:"1 to 20 POSIX sh commands, never prose, run from the repository's root, normally without network. Each must exit 0 once the todo is done, and at least one should fail before."`
	Role         string   `json:"role,omitempty" jsonschema:"One of the specialists that you were offered. Leave it out for the usual executor."`
}

// TestChange lets one file past the test integrity gate.
type TestChange struct {
	File string `json:"file" jsonschema:"The exact path of one file, not a glob. It must be one that a todo may change."`
	Why  string `json:"why" jsonschema:"Why the task cannot be done with this file as it is. The reviewer judges this."`
}

// Hash identifies the plan's content, and survives a round trip through JSON.
func (p Plan) Hash() string {
	data, _ := json.Marshal(p) // strings and slices of them always encode
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Waves returns the todos' ids by depth of dependency, in the plan's order
// within a wave. A todo that can never start, which Lint refuses, is in no wave.
func (p Plan) Waves() [][]string {
	var waves [][]string
	done := map[string]bool{}
	for {
		var wave []string
		for _, t := range p.Todos {
			if !done[t.ID] && !slices.ContainsFunc(t.After, func(id string) bool { return !done[id] }) {
				wave = append(wave, t.ID)
			}
		}
		if wave == nil {
			return waves
		}
		for _, id := range wave {
			done[id] = true
		}
		waves = append(waves, wave)
	}
}

// String renders every field as Markdown. Free text is quoted, so that it
// cannot pass for, or hide, the files and commands that a reviewer approves.
func (p Plan) String() string {
	var b strings.Builder
	b.WriteString(quote(p.Summary))
	for _, t := range p.Todos {
		fmt.Fprintf(&b, "\n### %s %s\n\n%s\n", code(t.ID), oneLine(t.Title), quote(t.Instructions))
		fmt.Fprintf(&b, "- Files: %s\n", code(t.Files...))
		if len(t.After) > 0 {
			fmt.Fprintf(&b, "- After: %s\n", code(t.After...))
		}
		if t.Role != "" {
			fmt.Fprintf(&b, "- Role: %s\n", code(t.Role))
		}
		for _, check := range t.Checks {
			fmt.Fprintf(&b, "- Check:%s\n", command(check))
		}
	}
	if len(p.TestChanges) > 0 {
		b.WriteString("\n### Changes to existing tests\n\n")
	}
	for _, c := range p.TestChanges {
		fmt.Fprintf(&b, "- %s: %s\n", code(c.File), oneLine(c.Why))
	}
	if len(p.QA) > 0 {
		b.WriteString("\n### QA\n\n")
	}
	for _, qa := range p.QA {
		fmt.Fprintf(&b, "- Run:%s\n", command(qa))
	}
	if p.ShowsEvidence() {
		b.WriteString("\nCode provides the folder $RATATOSKR_EVIDENCE, " +
			"and runs these commands on the result and on the base. " +
			"The owner is shown the files that they leave there, as after and before. They are no part of the diff.\n")
	}
	return b.String()
}

// ShowsEvidence reports whether a QA command names the folder for files that the owner is to see.
func (p Plan) ShowsEvidence() bool {
	return slices.ContainsFunc(p.QA, func(command string) bool { return strings.Contains(command, "RATATOSKR_EVIDENCE") })
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func indent(text, prefix string) string {
	return prefix + strings.ReplaceAll(newlines.Replace(text), "\n", "\n"+prefix)
}

func quote(text string) string { return indent(strings.TrimSpace(text), "> ") + "\n" }

// ticks returns a run of backticks, at least as long as least, that text lacks.
func ticks(text, least string) string {
	for strings.Contains(text, least) {
		least += "`"
	}
	return least
}

func code(texts ...string) string {
	spans := make([]string, len(texts))
	for i, text := range texts {
		text = strings.ReplaceAll(newlines.Replace(text), "\n", `\n`)
		fence := ticks(text, "`")
		if len(fence) > 1 {
			text = " " + text + " "
		}
		spans[i] = fence + text + fence
	}
	return strings.Join(spans, ", ")
}

// command renders a shell command as the rest of a list item.
func command(text string) string {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "\n") {
		return " " + code(text)
	}
	fence := ticks(text, "```")
	return "\n" + indent(fence+"sh\n"+text+"\n"+fence, "  ")
}
