package gate

import (
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
)

// Try is a change to a checkout that the tests should notice.
type Try struct {
	Files []Version

	with, without string // the commit's source, and the try's
}

// Outcome is the result of a try.
type Outcome int

// The outcomes.
const (
	Unbuilt   Outcome = iota // no test could judge the try, so it counts for nothing
	Unnoticed                // the tests pass
	Caught                   // a test fails that passes on the commit
)

// Judge compares a try's run with the commit's, and names the tests that caught the try, if the runner names tests.
// Code that lacks a name which its tests use counts as not building, even in a language that finds that out only at
// run time.
func (t Try) Judge(commit, run Run) (outcome Outcome, by []string) {
	lacks := func(name string) bool { return mentions(t.with, name) > mentions(t.without, name) }
	for _, name := range slices.Sorted(maps.Keys(run.Tests)) {
		if commit.Tests[name] && run.failed(name) {
			by = append(by, name)
		}
	}
	switch {
	case run.Passed:
		return Unnoticed, nil
	case run.BuildErrors > commit.BuildErrors || slices.ContainsFunc(run.Missing, lacks):
		return Unbuilt, nil
	case len(by) > 0:
		return Caught, by
	case !commit.Passed && run.Counts.Passed >= commit.Counts.Passed && run.Counts.Passed > 0:
		return Unnoticed, nil
	case len(commit.Tests) > 0 || run.Cut:
		return Unbuilt, nil
	case commit.Counted && run.Counts.Failed > commit.Counts.Failed, !commit.Counted && commit.Passed:
		return Caught, nil
	}
	return Unbuilt, nil
}

func mentions(text, name string) (n int) {
	for _, word := range identifier().FindAllString(text, -1) {
		if word == name {
			n++
		}
	}
	return n
}

// unreached matches the files that no test command reads.
var unreached = pattern(`^\.(github/|git(ignore|attributes)$|editorconfig$|pre-commit-config\.yaml$|readthedocs\.)`)

func (h Hunk) try(version Version) Try {
	try := Try{Files: []Version{version}, with: h.file.New, without: version.Text}
	try.Files[0].Text += h.tests
	return try
}

// Revert returns the try that takes the hunk back, and reports whether such a try could tell anything.
func (h Hunk) Revert() (Try, bool) {
	switch {
	case h.function || h.file.Opaque || IsCI(h.Path) || unreached().MatchString(h.Path):
		return Try{}, false
	case h.whole || h.file.Added && languageOf(h.Path) == data:
		return h.try(h.file.before()), true
	}
	gone, after := map[int]bool{}, h.before
	for _, l := range h.new {
		gone[l.number], after = true, h.new[0].number-1
	}
	var text strings.Builder
	for i, l := range append(strings.SplitAfter(h.file.New, "\n"), "") {
		if i == after {
			for _, old := range h.old {
				text.WriteString(old.text + "\n")
			}
		}
		if !gone[i+1] {
			text.WriteString(l)
		}
		if i+1 == after && !strings.HasSuffix(l, "\n") {
			text.WriteString("\n")
		}
	}
	reverted := text.String()
	if path.Ext(h.Path) == ".go" {
		reverted = mendGoImports(reverted, h.file)
	}
	return h.try(h.file.with(reverted)), true
}

// maxFaults is how many faults one hunk is given.
const maxFaults = 6

// A fault is a replacement in a file's text.
type fault struct {
	from, to int
	text     string
}

// Faults returns tries that each break the hunk's new code in one place. The kinds take turns: a
// result is emptied, a condition is flipped, a statement is deleted, a value is changed.
func (h Hunk) Faults() iter.Seq[Try] {
	return func(yield func(Try) bool) {
		if len(h.new) == 0 || h.Declares || IsCI(h.Path) || unreached().MatchString(h.Path) {
			return
		}
		source, given := h.file.New, 0
		kinds := faultsIn(h.file, h.new)
		for round := range maxFaults {
			for _, kind := range kinds {
				if round >= len(kind) {
					continue
				}
				f := kind[round]
				given++
				if given > maxFaults || !yield(h.try(h.file.with(source[:f.from]+f.text+source[f.to:]))) {
					return
				}
			}
		}
	}
}

// These match masked code.
var (
	yields    = pattern(`\breturn[ \t]+[^\s;}]|=>[ \t]*[^\s{]`)
	assigns   = pattern(`^\s*(?:export )?(?:(?:const|let|var) )?[\w$.#]+(?::[^=]+)? = \S`)
	branches  = pattern(`^\s*(?:\} ?)?(?:else )?(?:if|elif)\b ?`)
	nothing   = pattern(`^(None|null|undefined|False|false)$`)
	undeleted = pattern(`^(return|else|elif|except|finally|case|default|catch|try)\b|^[)\]}{.?:|&\x01]|:$`)
)

// faultsIn returns the faults of each kind that lines can have.
func faultsIn(f File, lines []line) [][]fault {
	lang := languageOf(f.Path)
	masked := mask(f.New, lang)
	if lang == golang {
		return append(goFaults(f.New, lines), changedValues(masked, lines))
	}
	declares := declarations(codeOf(f.Path, f.New), f.Path)
	empty := map[language]string{python: "None and (%s)", javascript: "undefined && (%s)"}[lang]
	var results, flips, deletions []fault
	wrap := func(from int, format string, stops string) fault {
		to := expressionEnd(masked, from, stops)
		return fault{from, to, strings.Replace(format, "%s", f.New[from:to], 1)}
	}
	for i, l := range lines {
		code := masked[l.offset : l.offset+len(l.text)]
		result, branch := yields().FindStringIndex(code), branches().FindStringIndex(code)
		assignment := assigns().FindStringIndex(code)
		switch {
		case declares[l.number]:
		case lang == data:
			deletions = append(deletions, fault{l.offset, l.offset + len(l.text), ""})
		case branch != nil && lang == python:
			flips = append(flips, wrap(l.offset+branch[1], " not (%s)", ":"))
		case branch != nil && strings.HasPrefix(code[branch[1]:], "(") && path.Ext(f.Path) != ".rs":
			flips = append(flips, wrap(l.offset+branch[1]+1, "!(%s)", ""))
		case branch != nil:
			if !strings.Contains(code, " let ") {
				flips = append(flips, wrap(l.offset+branch[1], "!(%s) ", "{"))
			}
		case result != nil:
			emptied := wrap(l.offset+result[1]-1, empty, ";\n")
			if empty != "" && !nothing().MatchString(f.New[emptied.from:emptied.to]) {
				results = append(results, emptied)
			}
		case functionName(l, lang) != "":
		case assignment != nil && empty != "":
			deletions = append(deletions, wrap(l.offset+assignment[1]-1, empty, ";\n"))
		case !undeleted().MatchString(l.code):
			deletions = append(deletions, deleteStatement(lines, i, lang))
		}
	}
	slices.Reverse(results) // a function's last return is usually its main result
	return [][]fault{results, flips, deletions, changedValues(masked, lines)}
}

func deleteStatement(lines []line, i int, lang language) fault {
	first, last := lines[i], lines[statementEnd(lines, i, lang)]
	deleted := fault{from: first.offset, to: last.offset + len(last.text)}
	if lang == python && !strings.HasSuffix(last.code, ",") {
		deleted.text = first.text[:first.depth] + "pass"
	}
	return deleted
}

// expressionEnd returns where the expression at from ends: at one of stops outside its own
// brackets, or at the bracket that closes around it.
func expressionEnd(masked string, from int, stops string) int {
	open, end := 0, from
	for ; end < len(masked); end++ {
		c := masked[end]
		inString := c == '\n' && end+1 < len(masked) && masked[end+1] == filler
		if open == 0 && strings.IndexByte(stops, c) >= 0 && !inString {
			break
		}
		open += nesting(c)
		if open < 0 {
			break
		}
	}
	return from + len(strings.TrimRight(masked[from:end], " \t\r\n,"))
}

var (
	operand = pattern(` (===?|!==?|<=?|>=?|&&|\|\||and|or|[-+*/]=?) |\b(true|false|True|False|\d+)\b|["'` + "`" + `]\x01`)
	swaps   = map[string]string{
		"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">=": "<", ">": "<=", "<=": ">",
		"&&": "||", "||": "&&", "and": "or", "or": "and", "+": "-", "-": "+", "*": "+", "/": "*",
		"+=": "-=", "-=": "+=", "*=": "+=", "/=": "*=",
		"true": "false", "false": "true", "True": "False", "False": "True",
	}
)

// changedValues swaps an operator, or alters a literal.
func changedValues(masked string, lines []line) (faults []fault) {
	for _, l := range lines {
		for _, at := range operand().FindAllStringIndex(masked[l.offset:l.offset+len(l.text)], -1) {
			from, to := l.offset+at[0], l.offset+at[1]
			word := strings.TrimSpace(masked[from:to])
			switch {
			case swaps[word] != "":
				faults = append(faults, fault{from, to, strings.Replace(masked[from:to], word, swaps[word], 1)})
			case word[0] >= '0' && word[0] <= '9':
				faults = append(faults, fault{from, from, "1"})
			default:
				faults = append(faults, fault{from + 1, from + 1, "x"})
			}
		}
	}
	return faults
}
