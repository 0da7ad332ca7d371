package build

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Facts is what a merge request says about a commit beyond what the build stores.
type Facts struct {
	Changed  []string // paths
	Packages string   // a sentence about new packages, if there are any
	Spent    store.Cost
}

// Summary leads a request to merge. It is for a person with half a minute: what has changed, the
// proof's verdict, the few places to look, and then the gates.
func (b Build) Summary(f Facts, title string) string {
	return paragraphs(
		prose.Quote(title+"\n"+f.files()),
		b.verdict(),
		quoteAny(b.placesToLook(5)),
		b.defaults()+b.unchanged(),
		b.gateLines(),
	)
}

// PullRequest is the body of the pull request. It starts as the merge request does. What code has found comes before
// the plan, so that a long plan cannot crowd it out.
func (b Build) PullRequest(f Facts) string {
	var uses strings.Builder
	uses.WriteString("| Role | Runs | Provider | Declared | Used |\n|---|---|---|---|---|\n")
	list := func(items []string) string { return cmp.Or(strings.Join(items, ", "), "none") }
	for _, u := range b.Uses {
		fmt.Fprintf(&uses, "| %s | %d | %s | %s | %s |\n", u.Role, u.Runs, list(u.Providers), list(u.Declared), list(u.Used))
	}
	var declared []string
	for _, todo := range b.Plan.Todos {
		declared = appendNew(declared, todo.Files...)
	}
	files := fmt.Sprintf("Files declared: %s\nFiles changed:  %s",
		prose.Line(list(declared), 2000), prose.Line(list(f.Changed), 2000))
	return paragraphs(
		b.closing(),
		inert(prose.Quote(prose.Line(b.Plan.Summary, 600)+"\n\n"+f.files())),
		inert(b.verdict()),
		inert(quoteAny(b.placesToLook(10))),
		inert(b.defaults()),
		inert(b.gateLines()),
		"<details><summary>Evidence, cost, capabilities and plan</summary>",
		fmt.Sprintf("## Evidence\n\nFor commit %s.\n\n%s\nCost: %s.", b.Head, inert(b.Evidence(1000)), f.Spent),
		"## Capabilities", uses.String(), prose.Fenced("", files),
		"## Plan", "Written by a model.", prose.Fenced("", b.Brief.String()+"\n"+b.Plan.String()),
		"</details>",
	)
}

var tagStart = regexp.MustCompile(`<([!/?a-zA-Z])`)

// inert keeps text from opening a tag or a comment, which would hide what follows it on a forge's page.
func inert(text string) string { return tagStart.ReplaceAllString(text, "<\u200b$1") }

func paragraphs(texts ...string) string {
	for i := range texts {
		texts[i] = strings.TrimSpace(texts[i])
	}
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n") + "\n"
}

func quoteAny(text string) string {
	if text == "" {
		return ""
	}
	return prose.Quote(strings.TrimSpace(text))
}

func (f Facts) files() string {
	return strings.TrimSpace(fmt.Sprintf("It changes %s: %s. %s",
		prose.Count(len(f.Changed), "file"), prose.Line(strings.Join(f.Changed, ", "), 200), f.Packages))
}

func (b Build) verdict() string {
	if b.Proof == nil {
		return ""
	}
	return fmt.Sprintf("Proof: **%s**. %s", b.Proof.Verdict, b.Proof.Numbers())
}

// placesToLook lists at most n places of each kind that the proof found, and every finding that a reviewer thought
// important.
func (b Build) placesToLook(n int) string {
	var text, findings strings.Builder
	if b.Proof != nil {
		text.WriteString(b.Proof.Places(n))
	}
	for _, g := range b.Gates {
		for _, f := range g.Findings {
			if f.Severity != advisory {
				fmt.Fprintf(&findings, "- %s, %s: %s\n", g.Role, f.Severity, prose.Line(f.Text, 4000))
			}
		}
	}
	if findings.Len() > 0 {
		text.WriteString("The reviewers' findings:\n" + prose.Clip(findings.String(), 16<<10))
	}
	return text.String()
}

// unchanged quotes the executor's last note, if the executor tried again and changed nothing.
func (b Build) unchanged() string {
	if b.Loops.Stalled != b.Head || len(b.Notes) == 0 {
		return ""
	}
	return "The executor tried again and changed nothing. It says:\n" +
		prose.Quote(prose.Line(b.Notes[len(b.Notes)-1], 1000))
}

// gateLines puts the gates that have simply passed on one line, and each other gate on a line of its own.
func (b Build) gateLines() string {
	var passed, others []string
	for _, g := range b.Gates {
		switch {
		case g.Name == ProofGate || g.Status == gate.Inert && g.Name != RegressionGate:
		case g.Status != gate.Pass,
			g.Name == RegressionGate && !strings.HasPrefix(g.Detail, "`"): // the tests were flaky, or fail on the base
			others = append(others, fmt.Sprintf("%s: %s. %s", g.Name, g.Word(), g.Detail))
		case g.Name == RegressionGate && b.Proof != nil && b.Proof.Tests != gate.Counts{}:
			passed = append(passed, fmt.Sprintf("%s (%s)", g.Name, b.Proof.Tests))
		case strings.HasPrefix(g.Detail, independent):
			passed = append(passed, g.Name+" (independent)")
		case strings.HasPrefix(g.Detail, notIndependent):
			passed = append(passed, g.Name+" (not independent)")
		default:
			passed = append(passed, g.Name)
		}
	}
	for _, waiver := range b.Waivers {
		others = append(others, "Waived: "+waiver)
	}
	if b.Change != "" {
		others = append(others, "Not shown in the diff: code has ticked and archived openspec/changes/"+b.Change+".")
	}
	return "Passed: " + strings.Join(passed, ", ") + ".\n" + quoteAny(prose.Bullets(others, 300))
}
