package pipeline

import (
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// Bounds on what a prompt holds, in bytes.
const (
	outputBytes = 8 << 10
	notesBytes  = 12 << 10
	diffBytes   = 160 << 10
)

// section quotes text under a heading, so that none of it can pass for one.
func section(heading, text string) string {
	text = strings.TrimSpace(text)
	if text == "" {
		return ""
	}
	return "\n# " + heading + "\n" + prose.Quote(text) + "\n"
}

// task is what was asked, as it was asked. Every role gets it.
func task(b build.Build) string {
	if b.Mode == build.ReviewPlan {
		return section("The plan to judge, as a person gave it", b.Task)
	}
	return section("The task", b.Task) + section("Questions to the owner, whose answers amend the task", b.Answers())
}

// assignment is the task, and what the scout made of it.
func assignment(b build.Build) string {
	if b.Brief.Goal == "" {
		return task(b)
	}
	return task(b) + section("The brief", b.Brief.String())
}

// findings is what the scout has seen, so that a later role need not search again.
func findings(b build.Build) string {
	return section("Where the scout found the code", prose.Clip(prose.Bullets(b.Brief.Files, 300), notesBytes/4)) +
		section("The scout's notes", prose.Clip(b.Brief.Notes, notesBytes))
}

// background is all that is known before there is a plan, except the chat.
func (s *step) background(b build.Build) string {
	var text strings.Builder
	text.WriteString(assignment(b) + findings(b))
	for _, a := range b.Advice {
		text.WriteString(section("Risks that "+a.Role+" sees", prose.Clip(prose.Bullets(a.Risks, 1500), notesBytes)))
	}
	return text.String() + section("The repository's test command, which code runs at the end", s.testCommand(b)) +
		section("It fails on the base, so nothing can merge unless the task is to mend that", b.Broken)
}

// executorsNotes returns what the executors have said, each cut to its share when there is much.
func executorsNotes(b build.Build) string {
	share := notesBytes
	if len(strings.Join(b.Notes, "")) > notesBytes {
		share = max(notesBytes/len(b.Notes), 100)
	}
	return prose.Bullets(b.Notes, share)
}

// todoPrompt is what an executor is told.
func todoPrompt(b build.Build, todo plan.Todo, scope tools.Scope) string {
	var others, excused []string
	for _, other := range b.Plan.Todos {
		if other.ID != todo.ID && todo.ID != build.ReworkID {
			others = append(others, other.Title)
		}
	}
	for _, change := range b.Plan.TestChanges {
		if scope.Allows(change.File) {
			excused = append(excused, change.File+": "+change.Why)
		}
	}
	files := prose.Bullets(todo.Files, 300)
	if todo.ID == build.ReworkID && b.FirstBase != "" {
		files += fmt.Sprintf("- those that the base has changed: see `git diff --stat %.12s %.12s`\n", b.FirstBase, b.Base)
	}
	var evidence string
	if b.Plan.ShowsEvidence() {
		evidence = strings.Join(b.Plan.QA, "\n")
	}
	return task(b) + section("The goal of the whole build", b.Brief.Goal) + findings(b) +
		section("Your todo", todo.Title+"\n\n"+todo.Instructions) +
		section("The only files that you may change", files) +
		section("The only existing tests that you may alter rather than add to", prose.Bullets(excused, 500)) +
		section("The checks that code will run", strings.Join(todo.Checks, "\n")) +
		section("What code runs at the end to show the owner before and after; that is not your job", evidence) +
		section("What the plan's reviewer asks you to mind", prose.Clip(prose.Bullets(b.Cautions, 1000), notesBytes)) +
		section("Other todos, which are not yours", prose.Bullets(others, 200)) +
		section("Why the last try did not pass", b.Todos[todo.ID].Problem)
}
