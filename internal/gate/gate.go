// Package gate judges a build's change in code: whether it weakens the tests,
// imports what does not exist, or breaks a test that passed. It also works out what
// a proof must try, and reads the runs of those tries.
//
// A gate is a function of the text and the tree that it is given. It runs and
// writes nothing, and what it cannot read is CouldNotRun, never Pass. Gates know
// the common spellings of a fault, not every one: they catch what an agent does
// when it is in a hurry, and the reviewers read the same diff after them.
package gate

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
)

// Status is a gate's outcome.
type Status string

// Only Pass and Inert let a build go on.
const (
	Pass        Status = "pass"
	Fail        Status = "fail"
	CouldNotRun Status = "could-not-run"
	Inert       Status = "inert" // the change holds nothing that the gate can judge
)

// Result is an outcome with its evidence, which is bounded in size and, for a
// failure, says how to put it right.
type Result struct {
	Status Status `json:"status"`
	Detail string `json:"detail,omitempty"`
}

// File is one changed path, relative to the root. A rename is two Files.
type File struct {
	Path             string
	Old, New         string // for a link, its target
	OldMode, NewMode fs.FileMode
	Added, Deleted   bool
	// Opaque says that neither side was read: it is a submodule, or a large file in LFS.
	Opaque bool
}

// Version is a file as it is to be in a checkout.
type Version struct {
	Path, Text string
	Mode       fs.FileMode
	Gone       bool
}

func (f File) before() Version { return Version{f.Path, f.Old, f.OldMode, f.Added} }
func (f File) after() Version  { return Version{f.Path, f.New, f.NewMode, f.Deleted} }

// with returns the commit's file with another text.
func (f File) with(text string) Version { return Version{f.Path, text, f.NewMode, false} }

// Place is a spot in a change, and what there is to see there.
type Place struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
	Last int    `json:"last_line,omitempty"`
	What string `json:"what,omitempty"`
}

// Where is the path and the lines.
func (p Place) Where() string {
	switch {
	case p.Line == 0:
		return p.Path
	case p.Last > p.Line:
		return fmt.Sprintf("%s:%d-%d", p.Path, p.Line, p.Last)
	}
	return fmt.Sprintf("%s:%d", p.Path, p.Line)
}

func (p Place) String() string { return strings.TrimSpace(p.Where() + " " + p.What) }

const maxItems = 20

// list renders items under a heading, or nothing when there are none.
func list(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString(heading + ":\n")
	for _, item := range items[:min(len(items), maxItems)] {
		fmt.Fprintf(&b, "- %.300s\n", strings.ReplaceAll(item, "\n", " "))
	}
	if len(items) > maxItems {
		fmt.Fprintf(&b, "- and %d more\n", len(items)-maxItems)
	}
	return b.String()
}

func result(status Status, parts ...string) Result {
	return Result{status, strings.TrimSpace(strings.Join(parts, ""))}
}

func set(words string) map[string]bool {
	s := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

// patterns lists every pattern, so that a test can compile them all.
var patterns []func() *regexp.Regexp

// pattern is for package variables. It compiles on first use, because most runs
// of the program judge no change.
func pattern(expr string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
	patterns = append(patterns, compiled)
	return compiled
}
