package build

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Mark is how far a build had come when a reviewer's remark reached it.
type Mark struct {
	Comment    int    `json:"comment"`    // its number for the executor, from 1
	Correction int    `json:"correction"` // the number of the correction that holds the remark, from 1
	Head       string `json:"head"`
	Notes      int    `json:"notes"`
}

// MarkFor returns the Mark of a remark with the given comment and correction numbers.
func (b Build) MarkFor(comment, correction int) Mark {
	return Mark{comment, correction, b.Head, len(b.Notes)}
}

// Reply returns the answer to a remark, or "" while the build still works on it. latest is the state of the build's
// latest session. A forge may be public, so neither Reply nor Status tells why a build has failed.
func (b Build) Reply(m Mark, latest store.State) string {
	heeded := b.Steered >= m.Correction
	switch {
	case heeded && b.Landing != nil && b.Landing.Opened:
	case b.HasMerged():
		return "This came too late: the pull request had merged."
	case latest == store.Failed || latest == store.Stopped:
		return fmt.Sprintf("Nothing was pushed for this, because the build has %s. The owner has the details.", latest)
	default:
		return ""
	}
	outcome := fmt.Sprintf("The pull request is now at %.12s.", b.Landing.Change.Commit)
	if b.Head == m.Head {
		outcome = "The pull request is as it was."
	}
	return paragraphs("The model that did the work says:", inert(quoteAny(prose.Clip(b.answerTo(m), 4000))), outcome)
}

// answerTo returns an executor's answer to a comment. If there is none, it returns the summaries of the work done
// since the comment.
func (b Build) answerTo(m Mark) string {
	if i := slices.IndexFunc(b.Replies, func(r Answer) bool { return r.Comment == m.Comment }); i >= 0 {
		return b.Replies[i].Text
	}
	var summaries []string
	for _, note := range b.Notes[min(m.Notes, len(b.Notes)):] {
		_, summary, _ := strings.Cut(note, ": ")
		summaries = append(summaries, summary)
	}
	return strings.Join(summaries, "\n\n")
}

// keepAnswers keeps only the first answer to each comment, since that answer comes from the work that the comment
// caused.
func (t *transition) keepAnswers(answers []Answer) {
	for _, a := range answers {
		answered := slices.ContainsFunc(t.Replies, func(r Answer) bool { return r.Comment == a.Comment })
		if !answered && t.Pull != 0 && strings.TrimSpace(a.Text) != "" {
			t.Replies = append(slices.Clip(t.Replies), Answer{a.Comment, prose.Clip(a.Text, 4000)})
		}
	}
}

// HasMerged reports whether the hub has seen the build's commit reach the base.
func (b Build) HasMerged() bool { return b.Landing != nil && b.Landing.Merged }

// IsReady reports whether the build has left its pull request for the owner to merge.
func (b Build) IsReady() bool { return b.Landing != nil && b.Landing.Ready }

// Status says on an issue where its build stands. asking says that a request waits for the owner.
func (b Build) Status(latest store.State, asking bool) string {
	pull := fmt.Sprintf("#%d", b.Pull)
	switch {
	case b.HasMerged():
		return "It is built, and " + pull + " has merged."
	case b.IsReady():
		return "It is built, and " + pull + " is ready to merge."
	case latest.Ended():
		return fmt.Sprintf("The build has %s, and nothing was merged. The owner has the details, and can resume it.", latest)
	case b.Phase == Reading && b.Task == "":
		return "The build starts when the owner has approved it."
	case b.Phase == Reading:
		return "The build waits for the issues that this one depends on."
	case b.Pull == 0 && (asking || b.WaitsForOwner()):
		return "The build waits for the owner."
	case b.Pull == 0:
		return "It is being built."
	case b.Phase != Landing:
		return "It is being worked on again, in " + pull + "."
	case asking:
		return "It is built, and " + pull + " waits for the owner's approval."
	}
	return "It is built, and " + pull + " waits for the checks and rules of this forge."
}
