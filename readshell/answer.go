package readshell

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// maxChecksShown bounds the text. The counts and the JSON cover all checks.
const maxChecksShown = 100

// Answer is what a lookup found. Exactly one of the fields after Arg is set.
type Answer struct {
	Lookup string `json:"lookup"`
	Repo   string `json:"repo"`
	Arg    string `json:"arg,omitempty"`

	Commits      *forge.List[forge.Commit]      `json:"commits,omitempty"`
	Branches     *forge.List[forge.Branch]      `json:"branches,omitempty"`
	Changes      *forge.List[string]            `json:"changes,omitempty"`
	PullRequests *forge.List[forge.PullRequest] `json:"prs,omitempty"`
	PullRequest  *forge.PullRequestDetail       `json:"pr,omitempty"`
	Issues       *forge.List[forge.Issue]       `json:"issues,omitempty"`
	Issue        *forge.IssueDetail             `json:"issue,omitempty"`
	Checks       *forge.Checks                  `json:"checks,omitempty"`
	Tags         *forge.List[forge.Tag]         `json:"tags,omitempty"`
	Commit       *forge.CommitDetail            `json:"commit,omitempty"`
	Diff         *forge.Diff                    `json:"diff,omitempty"`
	Blame        *forge.List[fence.BlamedLine]  `json:"blame,omitempty"`
	// Note says why this repository has no such thing to look at.
	Note string `json:"note,omitempty"`
}

// String returns the answer as Markdown that also reads well in a terminal.
func (a Answer) String() string {
	of := " of " + a.Repo
	if a.Arg != "" {
		of += " at " + a.Arg
	}
	switch {
	case a.Commits != nil:
		return section("Commits"+of, *a.Commits, commitLine)
	case a.Branches != nil:
		return section("Branches"+of, *a.Branches, branchLine)
	case a.Changes != nil:
		return section("Open changes"+of, *a.Changes, func(id string) string { return id })
	case a.PullRequests != nil:
		return section("Open pull requests"+of, *a.PullRequests, pullLine)
	case a.Issues != nil:
		return section("Open issues"+of, *a.Issues, issueLine)
	case a.PullRequest != nil:
		p := a.PullRequest
		return paragraphs(a.Repo+" "+pullLine(p.PullRequest), p.URL, discussionText(p.Discussion),
			section("Commits", p.Commits, commitLine), diffText(p.Diff))
	case a.Issue != nil:
		return paragraphs(a.Repo+" "+issueLine(a.Issue.Issue), a.Issue.URL, discussionText(a.Issue.Discussion))
	case a.Checks != nil:
		return checksText("Checks"+of, *a.Checks)
	case a.Tags != nil:
		return section("Tags"+of, *a.Tags, tagLine)
	case a.Commit != nil:
		return paragraphs(a.Repo+" "+commitLine(a.Commit.Commit), quote(a.Commit.Message), diffText(a.Commit.Diff))
	case a.Diff != nil:
		return paragraphs("Changes"+of+":", diffText(*a.Diff))
	case a.Blame != nil:
		return blameText("Blame"+of, *a.Blame)
	}
	return a.Repo + ": " + a.Note + "."
}

func section[T any](title string, list forge.List[T], line func(T) string) string {
	if len(list.Items) == 0 && !list.Cut {
		return title + ": none."
	}
	var b strings.Builder
	b.WriteString(title + ":")
	for _, item := range list.Items {
		b.WriteString("\n- " + line(item))
	}
	if list.Cut {
		fmt.Fprintf(&b, "\n\nThe list is cut at %d; there may be more.", len(list.Items))
	}
	return b.String()
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

func short(commit string) string { return prose.Head(commit, 10) }

func stamp(t time.Time) string { return t.Format("2006-01-02 15:04 MST") }

func commitLine(c forge.Commit) string {
	return fmt.Sprintf("%s %s (%s, %s)", short(c.SHA), c.Subject, c.Author, stamp(c.Time))
}

func branchLine(b forge.Branch) string {
	if b.Base {
		return b.Name + " " + short(b.Commit) + " (base)"
	}
	return b.Name + " " + short(b.Commit)
}

func issueLine(i forge.Issue) string {
	facts := append([]string{i.State, i.Author, stamp(i.Updated)}, i.Labels...)
	line := i.Title + " (" + strings.Join(facts, ", ") + ")"
	if i.Number == 0 {
		return line
	}
	return fmt.Sprintf("#%d %s", i.Number, line)
}

func pullLine(p forge.PullRequest) string {
	return fmt.Sprintf("%s: branch %s at %s into %s", issueLine(p.Issue), p.Branch, short(p.Commit), p.Base)
}

// quote sets other people's words apart, so that they cannot pass for the shell's.
func quote(text string) string {
	if text == "" {
		return ""
	}
	return prose.Quote(text)
}

func discussionText(d forge.Discussion) string {
	parts := []string{quote(d.Body)}
	if d.Comments.Cut {
		parts = append(parts, fmt.Sprintf("The comments are cut to the last %d.", len(d.Comments.Items)))
	}
	for _, c := range d.Comments.Items {
		heading := c.Author + ", " + stamp(c.Time)
		if c.About != "" {
			heading += ", " + c.About
		}
		parts = append(parts, strings.TrimSpace(heading+":\n"+quote(c.Body)))
	}
	return paragraphs(parts...)
}

func diffText(d forge.Diff) string {
	switch {
	case d.Text == "" && d.Cut:
		return "The diff is cut: it is too large to show any of it."
	case d.Text == "":
		return "Diff: none."
	}
	text := prose.Fenced("diff", strings.ToValidUTF8(d.Text, "\uFFFD"))
	if d.Cut {
		text += "\n\nThe diff is cut; there is more."
	}
	return text
}

// checksText puts the worst first, so that a cut never hides a failure behind
// what passed.
func checksText(title string, checks forge.Checks) string {
	var sorted []forge.Check
	facts := []string{cmp.Or(short(checks.Commit), "no commits yet")}
	for _, state := range []forge.CheckState{forge.Failed, forge.Pending, forge.Passed, forge.Skipped} {
		before := len(sorted)
		for _, c := range checks.Items {
			if c.State == state {
				sorted = append(sorted, c)
			}
		}
		if n := len(sorted) - before; n > 0 {
			facts = append(facts, fmt.Sprintf("%d %s", n, state))
		}
	}
	shown := forge.List[forge.Check]{Items: sorted[:min(len(sorted), maxChecksShown)], Cut: len(sorted) > maxChecksShown}
	return paragraphs(section(title+" ("+strings.Join(facts, ", ")+")", shown, func(c forge.Check) string {
		return strings.TrimSpace(fmt.Sprintf("%s: %s (%s) %s", c.Name, c.State, c.Detail, c.URL))
	}), checks.Note)
}
