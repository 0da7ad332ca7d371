package pipeline

import (
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Bounds on what a prompt holds, in bytes.
const (
	outputBytes = 8 << 10
	notesBytes  = 12 << 10
	diffBytes   = 160 << 10
)

// section quotes text under a heading, so that none of it can pass for one.
func section(heading, text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return "\n# " + heading + "\n" + prose.Quote(text) + "\n"
}

// assignment is the task, and what the scout made of it.
func (b *Build) assignment() string {
	if b.Mode == reviewPlan {
		return section("The plan to judge, as a person gave it", b.Task)
	}
	if b.Brief.Goal == "" {
		return section("The task", b.Task)
	}
	return section("The task", b.Task) + section("The brief", b.Brief.String())
}

// background is all that is known before there is a plan.
func (r *run) background() string {
	var text strings.Builder
	text.WriteString(section("The chat that led to this, oldest first", r.Chat) + r.assignment())
	for _, a := range r.Advice {
		text.WriteString(section("Risks that "+a.Role+" sees", prose.Clip(bullets(a.Risks, 1500), notesBytes)))
	}
	if test := r.testCommand(); test != "" {
		text.WriteString(section("The repository's test command, which code runs at the end", test))
	}
	return text.String()
}

// bullets lists items, each on one line of at most about n bytes.
func bullets(items []string, n int) string {
	var b strings.Builder
	for _, item := range items {
		fmt.Fprintf(&b, "- %s\n", prose.Line(item, n))
	}
	return b.String()
}

// notes returns what the executors have said, each cut to its share when there is much.
func (b *Build) notes() string {
	share := notesBytes
	if len(strings.Join(b.Notes, "")) > notesBytes {
		share = max(notesBytes/len(b.Notes), 100)
	}
	return bullets(b.Notes, share)
}
