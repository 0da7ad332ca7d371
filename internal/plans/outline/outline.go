// Package outline reads the text of a plan: a title, and numbered steps that each
// hold one marker and may come after others. It knows no marker's rules.
package outline

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// The limits of a plan.
const (
	MaxSteps = 50
	MaxBytes = 64 << 10
)

// Outline is a plan as it was written. Its JSON form is stored.
type Outline struct {
	Title string `json:"title"`
	Steps []Step `json:"steps"` // each after its dependencies, and otherwise in the written order
}

// Step is one marker of a plan.
type Step struct {
	Number int    `json:"number"`
	After  []int  `json:"after,omitempty"`
	Marker string `json:"marker"`
}

// Fault is something wrong with a plan.
type Fault struct {
	Step int // 0 for the plan as a whole
	Text string
}

func (f Fault) String() string {
	if f.Step == 0 {
		return f.Text
	}
	return fmt.Sprintf("step %d: %s", f.Step, f.Text)
}

var (
	numbered = regexp.MustCompile(`^(\d{1,4})[.)](?:[\s\pZ]+|$|([!！]))`)
	after    = regexp.MustCompile(`(?i)^after\b([^:：!！]*)[:：]?[\s\pZ]*`)
	marked   = regexp.MustCompile(`^[!！]\pL`)
	bulleted = regexp.MustCompile(`^(?:[-*•] +)?[!！]\pL`)
	listWord = regexp.MustCompile(`[^\s\pZ,，&]+`)
)

// head is the first line of a step, taken apart.
type head struct {
	number        int
	after, marker string
	hasAfter      bool
}

// readHead reports whether a line starts a step. An indented line with no marker does not: it is a list item in a
// step's task.
func readHead(line string) (h head, isStep bool) {
	text := strings.TrimSpace(line)
	match := numbered.FindStringSubmatch(text)
	if match == nil {
		return h, false
	}
	h.number, _ = strconv.Atoi(match[1]) // four digits at most
	h.marker = match[2] + text[len(match[0]):]
	if clause := after.FindStringSubmatch(h.marker); clause != nil {
		h.after, h.hasAfter, h.marker = clause[1], true, h.marker[len(clause[0]):]
	}
	return h, marked.MatchString(h.marker) || !indented(line)
}

func indented(line string) bool { return strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t") }

// blocks follows the code blocks in a plan. A block that surrounds the steps does not count as code.
type blocks struct {
	fence prose.Fence
	begun bool // a step has been seen
	outer bool // a block around the steps is open
}

// feed reports whether line is in a step's own code block, and whether it is a fence around the steps.
func (b *blocks) feed(line string) (inCode, isOuter bool) {
	text, wasOpen := strings.TrimSpace(line), b.fence.Open()
	isFence := strings.HasPrefix(text, "```") || strings.HasPrefix(text, "~~~")
	if isFence && !wasOpen && (!b.begun || b.outer && !indented(line) && strings.Trim(text, "`~") == "") {
		b.outer = !b.outer
		return false, true
	}
	if _, isStep := readHead(line); isStep && !wasOpen {
		b.begun = true
		// A block may open at the end of the step's line, unless it also closes there.
		if _, info, opens := strings.Cut(text, "```"); opens {
			b.fence.Feed("```" + info)
		}
		return false, false
	}
	b.fence.Feed(line)
	return wasOpen || b.fence.Open(), false
}

// Cut ends a plan's steps at the first blank line that no step continues past, and returns the text that follows.
func Cut(text string) (steps, rest string) {
	var code blocks
	end, at, afterBlank := 0, 0, false
	for line := range strings.Lines(text) {
		at += len(line)
		wasInBlock := code.fence.Open() || code.outer || !code.begun
		if strings.TrimSpace(line) == "" {
			afterBlank = true
			continue
		}
		inCode, isOuter := code.feed(line)
		_, isStep := readHead(line)
		if afterBlank && !wasInBlock && !inCode && !isOuter && !isStep && !indented(line) {
			break
		}
		end, afterBlank = at, false
	}
	return text[:end], text[end:]
}

// Parse reads a plan, whose first line is its title. Even with faults it returns the steps that could be read, so
// that the caller can add the faults of their markers.
func Parse(text string) (o Outline, faults []Fault) {
	if len(text) > MaxBytes {
		return o, []Fault{{Text: fmt.Sprintf("it has %d bytes, and the limit is %d; split it", len(text), MaxBytes)}}
	}
	r := reader{}
	title, body, _ := strings.Cut(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	title = strings.TrimSpace(title)
	if title == "" {
		r.fault(0, "it has no title; write one after `!plan`, and the steps on the lines below")
	}
	if h, _ := readHead(title); marked.MatchString(h.marker) || marked.MatchString(title) {
		r.fault(0, "its first line must be a title; start the steps on the line below")
	}
	r.read(body)
	switch {
	case len(r.steps) == 0:
		r.fault(0, "it has no steps; write each on a line of its own, as `2. after 1: !dispatch <repo> <task>`")
	case len(r.steps) > MaxSteps:
		r.fault(0, "it has %d steps, and the limit is %d; split it", len(r.steps), MaxSteps)
		return Outline{Title: title}, r.faults
	}
	r.checkNumbers()
	steps := r.sorted()
	return Outline{Title: title, Steps: steps}, r.faults
}

type reader struct {
	steps  []Step
	faults []Fault
}

func (r *reader) fault(step int, format string, args ...any) {
	r.faults = append(r.faults, Fault{step, fmt.Sprintf(format, args...)})
}

func (r *reader) read(body string) {
	var code blocks
	for line := range strings.SplitSeq(body, "\n") {
		inCode, isOuter := code.feed(line)
		h, isStep := readHead(line)
		text := strings.TrimSpace(line)
		switch {
		case isOuter, text == "" && len(r.steps) == 0:
		case isStep && !inCode:
			r.begin(h)
		case len(r.steps) == 0 || !inCode && bulleted.MatchString(text):
			r.fault(0, "the line %q has no step's number before it", prose.Line(text, 60))
		case r.steps[len(r.steps)-1].Marker != "":
			r.steps[len(r.steps)-1].Marker += "\n" + line
		}
	}
	if code.fence.Open() {
		r.fault(r.steps[len(r.steps)-1].Number, "its code block is not closed")
	}
	for i := range r.steps {
		r.steps[i].Marker = strings.TrimSpace(r.steps[i].Marker)
	}
}

func (r *reader) begin(h head) {
	step := Step{Number: h.number}
	if h.number == 0 {
		r.fault(0, "a step has the number 0; count from 1")
	}
	if marked.MatchString(h.marker) {
		step.Marker = "!" + strings.TrimLeft(h.marker, "!！")
	} else {
		r.fault(h.number, "it does not start with a marker in plain text; a list inside a task must be indented")
	}
	words := slices.DeleteFunc(listWord.FindAllString(strings.ToLower(h.after), -1), func(word string) bool {
		return word == "and" || word == "step" || word == "steps"
	})
	for _, word := range words {
		n, err := strconv.Atoi(word)
		if err != nil {
			r.fault(h.number, "%q is no step's number; write `after 1, 2:`", prose.Line(word, 20))
		} else if !slices.Contains(step.After, n) {
			step.After = append(step.After, n)
		}
	}
	if h.hasAfter && len(words) == 0 {
		r.fault(h.number, "`after` names no step; write `after 1, 2:`")
	}
	r.steps = append(r.steps, step)
}

func numberIs(n int) func(Step) bool { return func(s Step) bool { return s.Number == n } }

func (r *reader) checkNumbers() {
	for i, step := range r.steps {
		if slices.ContainsFunc(r.steps[:i], numberIs(step.Number)) {
			r.fault(step.Number, "an earlier step has the same number")
		}
		for _, n := range step.After {
			if !slices.ContainsFunc(r.steps, numberIs(n)) {
				r.fault(step.Number, "it comes after step %d, and there is none", n)
			}
		}
	}
}

// sorted puts each step after the steps that it depends on, and reports cycles as faults.
func (r *reader) sorted() []Step {
	o := Outline{Steps: r.steps}
	depth := map[int]int{}
	for _, step := range r.steps {
		before := o.before(step)
		depth[step.Number] = len(before) // greater than the depth of any step before it
		if before[step.Number] {
			r.fault(step.Number, "it is in a cycle, so it would come after itself")
		}
	}
	var sorted []Step
	for _, step := range r.steps {
		earlier := slices.DeleteFunc(o.Before(step), func(s Step) bool { return slices.ContainsFunc(sorted, s.equal) })
		slices.SortStableFunc(earlier, func(a, b Step) int { return cmp.Compare(depth[a.Number], depth[b.Number]) })
		sorted = append(sorted, earlier...)
		if !slices.ContainsFunc(sorted, step.equal) {
			sorted = append(sorted, step)
		}
	}
	return sorted
}

func (s Step) equal(other Step) bool { return s.Number == other.Number && s.Marker == other.Marker }

// Before returns the steps that a step follows, directly or through others, in the order of Steps.
func (o Outline) Before(step Step) []Step {
	before := o.before(step)
	return slices.DeleteFunc(slices.Clone(o.Steps), func(s Step) bool { return !before[s.Number] })
}

func (o Outline) before(step Step) map[int]bool {
	before := map[int]bool{}
	for queue := slices.Clone(step.After); len(queue) > 0; queue = queue[1:] {
		if i := slices.IndexFunc(o.Steps, numberIs(queue[0])); i >= 0 && !before[queue[0]] {
			before[queue[0]] = true
			queue = append(queue, o.Steps[i].After...)
		}
	}
	return before
}
