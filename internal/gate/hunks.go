package gate

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Hunk is a run of changed source that a test should notice. Each new function is a hunk of its own.
type Hunk struct {
	Place
	// Declares says that the hunk only names a type or a signature. If the code does not build without such a hunk, the
	// hunk is not counted: the code that uses it is tested instead.
	Declares bool

	file     File
	tests    string // the tests that a Rust file holds after its source
	old, new []line
	before   int  // the line after which the old lines stood, if there are no new ones
	function bool // the hunk is a new function, without which its tests cannot run
	whole    bool // the hunk is the whole file
}

// Hunks returns the hunks of the change's source, without comments and imports.
func (c Change) Hunks() (hunks []Hunk) {
	for _, f := range c.source {
		_, tests := cutRustTests(c.whole[f.Path].New)
		for _, h := range hunksOf(f) {
			h.Path, h.file, h.tests = f.Path, f, tests
			if len(h.new) > 0 {
				h.Line, h.Last, h.What = h.new[0].number, h.new[len(h.new)-1].number, prose.Line(h.new[0].text, 100)
			} else if len(h.old) > 0 {
				h.Line, h.What = max(h.before, 1), "removes "+prose.Line(h.old[0].text, 100)
			}
			hunks = append(hunks, h)
		}
	}
	return hunks
}

func hunksOf(f File) (hunks []Hunk) {
	if f.Opaque || f.Deleted || f.NewMode.Type() != 0 || !f.Added && f.OldMode.Type() != 0 ||
		strings.Contains(f.Old+f.New, "\x00") {
		return []Hunk{{whole: true}}
	}
	if strings.HasSuffix(f.Path, ".d.ts") || path.Ext(f.Path) == ".pyi" { // types, which nothing runs
		return nil
	}
	lang := languageOf(f.Path)
	before, after := withoutImports(f, f.Old), withoutImports(f, f.New)
	declares := declarations(after, f.Path)
	declared := declarations(before, f.Path)
	compare(before, after)
	functions, rest := newFunctions(before, after, lang)
	for _, lines := range functions {
		hunks = append(hunks, Hunk{new: lines, function: true})
	}
	for _, d := range join(compare(before, rest), before, rest, lang) {
		h := Hunk{old: d.old, new: d.new}
		if d.at > 0 {
			h.before = rest[d.at-1].number
		}
		h.Declares = !slices.ContainsFunc(d.new, func(l line) bool { return !declares[l.number] }) &&
			!slices.ContainsFunc(d.old, func(l line) bool { return !declared[l.number] })
		if !h.Declares || len(d.old) > 0 && len(d.new) > 0 { // a declaration that only comes or goes does nothing
			hunks = append(hunks, h)
		}
	}
	if len(hunks) == 0 && !f.Added && f.OldMode != f.NewMode {
		return []Hunk{{whole: true}}
	}
	slices.SortStableFunc(hunks, func(a, b Hunk) int { return a.start() - b.start() })
	return hunks
}

func (h Hunk) start() int {
	if len(h.new) > 0 {
		return h.new[0].number
	}
	return h.before
}

// These match the masked start of a statement that only imports or exports names.
var imports = map[language]func() *regexp.Regexp{
	golang: pattern(`^(import|package)\b`),
	python: pattern(`^(import\s|from\s+\S+\s+import\b|__all__\b|if (\w+\.)?TYPE_CHECKING:)`),
	javascript: pattern(`^import\b[^(.]|^export (type )?(\{|\*|default \w+;?$)|^["']\x01{10}["'];?$|` +
		`^(const|let|var) [\w{},:\s$]+= require\([^()]*\)[\w.]*;?$|^(module\.)?exports(\.\w+)? = (\w+|\{[\w\s,:]*\}?);?$`),
	curly: pattern(`^(#\s*(include|pragma once)|(pub(\(\w+\))? )?use\s|(pub )?mod \w+;|import\s|package\s|using\s[^(]*;)`),
}

const plainValue = `([=:]|default) (\d|(true|false|null|undefined)\b)`

var (
	onlyNames    = pattern(`^([A-Za-z_$][\w$]*(: [A-Za-z_$][\w$]*)?,? ?)*(\};?)?$`)
	holdsValue   = pattern(plainValue)
	exportsValue = pattern(`^(module\.)?export.*` + plainValue)
	dependencies = pattern(`(?i)dependenc|^require\b|^[\[\](){},]*$`)
)

// withoutImports returns the code of one side of a file. In a manifest, a new package counts as an import.
func withoutImports(f File, text string) (kept []line) {
	lang, lines := languageOf(f.Path), codeOf(f.Path, text)
	if project.NamesPackages(f.Path) {
		added := project.Added([]project.Edit{{Path: f.Path, Old: f.Old, New: f.New}})
		packages := slices.Concat(added.Direct, added.Indirect)
		for _, l := range lines {
			names := func(name string) bool { return strings.Contains(strings.ToLower(l.text), strings.ToLower(name)) }
			if !dependencies().MatchString(l.code) && !slices.ContainsFunc(packages, names) {
				l.key = strings.TrimSuffix(l.key, ",")
				kept = append(kept, l)
			}
		}
		return kept
	}
	for i := 0; i < len(lines); i++ {
		if lang == data || !imports[lang]().MatchString(lines[i].code) || exportsValue().MatchString(lines[i].code) {
			kept = append(kept, withoutHints(lines[i], lang))
			continue
		}
		end := statementEnd(lines, i, lang)
		if lang == javascript && strings.Contains(lines[i].code, "exports") { // an object, which can hold code too
			kept = append(kept, slices.DeleteFunc(slices.Clone(lines[i+1:end+1]), func(l line) bool {
				return l.depth == lines[i].depth+1 && onlyNames().MatchString(l.code) && !holdsValue().MatchString(l.code)
			})...)
		}
		i = end
	}
	return kept
}

// withoutHints gives a one-line Python function header a key that ignores its type hints.
func withoutHints(l line, lang language) line {
	if lang != python || functionName(l, lang) == "" || !strings.HasSuffix(l.code, ":") {
		return l
	}
	var bare []byte
	open, inHint := 0, false
	for _, c := range []byte(uncommented([]line{l})) {
		open += nesting(c)
		inHint = inHint && open > 0 && (open > 1 || c != ',' && c != '=') || open == 1 && c == ':'
		if !inHint {
			bare = append(bare, c)
		}
		if open == 0 && c == ')' {
			break
		}
	}
	l.key = l.text[:l.depth] + string(bare)
	return l
}

// These match masked code, and capture a function's name.
var functionHeaders = map[language]func() *regexp.Regexp{
	golang: pattern(`^func\s*(?:\(\w* ?\*?(\w+)[^)]*\))?\s*(\w+)[(\[]`),
	python: pattern(`^(?:async\s+)?def\s+([\pL\w]+)`),
	javascript: pattern(`^(?:export\s+)?(?:default\s+)?(?:async\s+)?function\s*\*?\s*([\w$]+)|` +
		`^(?:export\s+)?(?:(?:const|let|var)\s+)?([\w$.]+)\s*(?::[^=]+)?[=:]\s*(?:async\s+)?` +
		`(?:function\b|(?:\([^)]*\)|\w+)\s*(?::[^=]+)?=>)|` +
		`^(?:(?:static|async|get|set|public|private|protected)\s+)*([#\w$]+)\s*\([^()]*\)\s*(?::[^={]+)?\{`),
	curly: pattern(`\bfn\s+(\w+)[^;]*$|^(?:[\w<>\[\],*&:?.]+\s+|\w+\([\w *]+\)\s+)+\**(\w+)\s*\([^;=]*(?:$|\{.*\}$)`),
	data:  pattern(`^(?:function )?(\w+) ?\(\) ?\{`),
}

var keyword = pattern(`^(if|else|for|while|switch|catch|return|throw|let|do|try|function|await|new \w+|match \w+)\b`)

// functionName returns the name of the function whose header starts on a line, or "".
func functionName(l line, lang language) string {
	m := functionHeaders[lang]().FindStringSubmatch(l.code)
	name := ""
	if m != nil {
		name = strings.Join(m[1:], "")
	}
	if keyword().MatchString(name) || lang == curly && keyword().MatchString(l.code) {
		return ""
	}
	return name
}

var (
	punctuation = pattern(`^[\[\](){};,\s]*$`)
	decorator   = pattern(`^(@|#\[)`)
)

// newFunctions takes the functions that are new in name and body out of a file.
func newFunctions(before, after []line, lang language) (functions [][]line, rest []line) {
	if lang == data {
		return nil, after
	}
	had := map[string]int{}
	for _, l := range before {
		had[functionName(l, lang)]++
	}
	for _, l := range after {
		if !l.gained {
			had[functionName(l, lang)]--
		}
	}
	for i := 0; i < len(after); i++ {
		name := functionName(after[i], lang)
		if name == "" || !after[i].gained || had[name] > 0 {
			rest = append(rest, after[i])
			continue
		}
		end := statementEnd(after, i, lang)
		body := after[i+1 : end+1]
		renamed := len(body) > 0 && !slices.ContainsFunc(body, func(l line) bool { return l.gained })
		if renamed {
			rest = append(rest, after[i])
			continue
		}
		for len(rest) > 0 && decorator().MatchString(rest[len(rest)-1].code) {
			rest = rest[:len(rest)-1]
		}
		functions, i = append(functions, after[i:end+1]), end
	}
	return functions, rest
}

// join merges differences that have only brackets between them, and splits a difference that spans several functions
// line for line.
func join(differences []difference, before, after []line, lang language) (joined []difference) {
	starts := func(lines []line) bool { return len(lines) > 0 && functionName(lines[0], lang) != "" }
	from := 0   // where the old lines of the last difference begin
	offset := 0 // how many more new lines than old ones have gone by
	for _, d := range differences {
		oldAt := d.at - offset
		offset += len(d.new) - len(d.old)
		if n := len(joined) - 1; n >= 0 && lang != data && !starts(d.new) {
			between := after[joined[n].at+len(joined[n].new) : d.at]
			if !slices.ContainsFunc(between, func(l line) bool { return !punctuation().MatchString(l.code) }) {
				joined[n].old, joined[n].new = before[from:oldAt+len(d.old)], after[joined[n].at:d.at+len(d.new)]
				continue
			}
		}
		for i := 1; len(d.old) == len(d.new) && i < len(d.new); i++ {
			if starts(d.new[i:]) && starts(d.old[i:]) {
				joined = append(joined, difference{d.old[:i], d.new[:i], d.at})
				d, oldAt, i = difference{d.old[i:], d.new[i:], d.at + i}, oldAt+i, 0
			}
		}
		joined, from = append(joined, d), oldAt
	}
	return joined
}

// These match masked code that declares: a statement with all its lines, or one line.
var (
	declaresType = pattern(`^(export )?(declare )?(pub(\(\w+\))? )?(type|interface|struct|enum|typedef)\b\s*[\w({]`)
	declaresName = pattern(`^(export )?(default )?((public|private|protected|final|abstract|static) )*` +
		`(class|impl|trait)\b[^=]*([{:]|\{\}|: pass)$|` +
		`^(var )?\w+ += errors\.New\([^()]*\)$|^@(Override|dataclass|(\w+\.)?overload)$|^#\[(derive|inline|must_use)|` +
		`^var [\w, ]+ [\w.*\[\]]+$|^(let|var) \w+;?$|^(private|protected|public) [^=(]+;$|^(const|var) \($`)
	declaresField = pattern(`^\w+: [\w.\[\], |]*[\w\]]$`)
	prototype     = pattern(`^(#\s*(ifn?def|endif)\b.*|#define \w+|[^=#]+\);)$`)
)

// declarations returns the numbers of the lines that do nothing when the program runs.
func declarations(lines []line, name string) map[int]bool {
	lang, declares := languageOf(name), map[int]bool{}
	for i := 0; i < len(lines) && lang != data; i++ {
		code, last := lines[i].code, i-1
		switch {
		case lang != python && declaresType().MatchString(code):
			last = statementEnd(lines, i, lang)
		case lang == golang && code == "const (" && i+1 < len(lines) && strings.HasSuffix(lines[i+1].code, "= iota"):
			last = statementEnd(lines, i, lang)
		case code == "pass" && i > 0 && strings.HasPrefix(lines[i-1].code, "class "):
			last = i
		case functionName(lines[i], lang) != "":
			last = signatureEnd(lines, i)
		case punctuation().MatchString(code) || declaresName().MatchString(code),
			lang == python && declaresField().MatchString(code),
			path.Ext(name) == ".h" && prototype().MatchString(code):
			last = i
		}
		for j := i; j <= last; j++ {
			declares[lines[j].number] = true
		}
		i = max(i, last)
	}
	return declares
}

// signatureEnd returns the last line of the header that starts at lines[i] and holds none of the body.
func signatureEnd(lines []line, i int) int {
	open := 0
	for j := i; j < len(lines); j++ {
		code := lines[j].code
		open += strings.Count(code, "(") - strings.Count(code, ")")
		if open > 0 {
			continue
		}
		if strings.HasSuffix(code, "{") || strings.HasSuffix(code, ":") || j+1 < len(lines) && lines[j+1].code == "{" {
			return j
		}
		return j - 1
	}
	return i - 1
}
