package gate

import (
	"cmp"
	"encoding/xml"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// verdict is how one test ended.
type verdict int

const (
	failed verdict = iota
	passed
	skipped
)

// verdictOf reads a runner's word for how a test ended.
func verdictOf(word string) verdict {
	switch strings.ToLower(word) {
	case "ok", "pass", "passed", "passing":
		return passed
	case "skip", "skipped", "ignored", "pending", "todo", "disabled", "not run (disabled)":
		return skipped
	}
	return failed
}

// outcomes collects what a run's output says.
type outcomes struct {
	tests   map[string]bool
	skipped map[string]bool
	counts  Counts
	named   map[string]bool // the formats that have named a test
	counted bool            // a runner has said how many tests it ran
	vague   bool            // a runner has run tests without saying how many
}

// record counts a test that a format names.
func (o *outcomes) record(format, name string, v verdict) {
	o.note(name, v)
	o.counts.add(v, 1)
	o.named[format], o.counted = true, true
}

// note keeps the worse outcome of tests that share a name.
func (o *outcomes) note(name string, v verdict) {
	earlier, seen := o.tests[name]
	o.tests[name] = v == passed && (earlier || !seen)
	if v == skipped && (earlier || !seen) {
		o.skipped[name] = true
	} else if v == failed {
		delete(o.skipped, name)
	}
}

var colour = pattern(`\x1b\[[0-9;]*[A-Za-z]`)

// ParseRun reads a run of the tests from its output, and from the JUnit reports in its checkout that the run has
// written. A test's name is the same in any checkout.
func ParseRun(exitedWell bool, output string, checkout fs.FS, before map[string]time.Time) Run {
	o := &outcomes{tests: map[string]bool{}, skipped: map[string]bool{}, named: map[string]bool{}}
	// The output can be 32 MiB, so no step copies it without need.
	if strings.Contains(output, "\x1b") {
		output = colour().ReplaceAllString(output, "")
	}
	output = strings.ReplaceAll(output, "\r\n", "\n")
	rest := o.goJSON(output)
	rest = o.jestJSON(rest, checkout)
	o.goText(rest)
	o.cargo(rest)
	o.unittest(rest)
	o.ctest(rest)
	o.tap(rest, checkout)
	o.junit(rest)
	files := &tree{fs: checkout, files: map[string]string{}}
	reports := Reports(checkout)
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		if written, existed := before[name]; !existed || !written.Equal(reports[name]) {
			o.junit(files.read(name))
		}
	}
	o.summaries(rest)
	run := Run{Passed: exitedWell, Tests: o.tests, Skipped: o.skipped, Counts: o.counts, Counted: o.counted && !o.vague}
	run.BuildErrors, run.Missing = complaints(output)
	return run
}

var (
	// An undefined name counts as a build error, since a compiler would have refused it.
	buildError = pattern(`\[(build|setup) failed\]|COMPILATION ERROR|could not compile|\berror(\[E\d+\]| TS\d+):|` +
		`:\d+:\d+: (fatal )?error:|undefined reference to|[Ss]yntax error|command not found|: not found\b|` +
		`\.sh\b.{0,3}: No such file|[Cc]an(not|'t) open \S+\.(sh|py)|` +
		`\b(Indentation|Name|UnboundLocal|Import|ModuleNotFound|Reference)Error:|SyntaxError: ([^J"\n]|J[^S])*($|"|\n)|` +
		`Cannot find (module|package)|positional arguments? but|required positional argument`)
	missingName = pattern(`(?:no attribute|unexpected keyword argument) [\\'"]{1,6}([\pL\w]+)|` +
		`([\pL\w]+)\)? is not a (?:function|constructor)`)
)

// complaintWords has one word from each complaint. Searching megabytes of output for these words is far quicker than
// matching the patterns.
var complaintWords = []string{"rror", "ERROR", "not ", "failed]", "undefined", "No such", "n't open", "argument"}

// complaints finds the signs that code could not be built or loaded.
func complaints(output string) (buildErrors int, missing []string) {
	for l := range strings.Lines(output) {
		if !slices.ContainsFunc(complaintWords, func(word string) bool { return strings.Contains(l, word) }) {
			continue
		}
		buildErrors += len(buildError().FindAllStringIndex(l, -1))
		for _, m := range missingName().FindAllStringSubmatch(l, -1) {
			if name := m[1] + m[2]; len(missing) < maxItems && !slices.Contains(missing, name) {
				missing = append(missing, name)
			}
		}
	}
	return buildErrors, missing
}

var (
	tapHeader    = pattern(`(?m)^(TAP version \d+|1\.\.\d+)`)
	tapPoint     = pattern(`^(not )?ok(?: (\d+))?(?: -)?(?: ((?:[^#\\]|\\.?)*))?(#.*)?$`)
	tapDirective = pattern(`(?i)#\s*(skip|todo)`)
)

func (o *outcomes) tap(output string, checkout fs.FS) {
	if !tapHeader().MatchString(output) {
		return
	}
	o.counted = true
	type point struct {
		name    string
		indent  int
		verdict verdict
		suite   bool
	}
	var points []point
	diagnostics := -1 // the indentation of the YAML block that is open
	afterPoint := false
	for l := range strings.Lines(output) {
		text, indent := strings.TrimSpace(l), len(l)-len(strings.TrimLeft(l, " \t"))
		if text == "" || diagnostics >= 0 && indent >= diagnostics && (text != "..." || indent > diagnostics) {
			continue
		}
		diagnostics = -1
		if afterPoint && text == "---" && indent > 0 {
			diagnostics = indent
		}
		m := tapPoint().FindStringSubmatch(text)
		// The summary of a plain go test also starts with ok, and has tabs.
		afterPoint = m != nil && (m[2] != "" || !strings.Contains(text, "\t"))
		if !afterPoint {
			continue
		}
		name := relative(cmp.Or(strings.TrimSpace(m[3]), m[2]), checkout)
		p := point{name: name, indent: indent, verdict: verdictOf(m[1] + "ok")}
		if tapDirective().MatchString(m[4]) {
			p.verdict = skipped
		}
		// Subtests come before their parent, further in.
		for i := len(points) - 1; i >= 0 && points[i].indent > indent; i-- {
			points[i].name, p.suite = name+" > "+points[i].name, true
		}
		points = append(points, p)
	}
	for _, p := range points {
		if p.suite {
			o.note(p.name, p.verdict)
		} else {
			o.record("tap", p.name, p.verdict)
		}
	}
}

// relative cuts the checkout's location from a test that is named by its file.
func relative(name string, checkout fs.FS) string {
	if !path.IsAbs(name) {
		return name
	}
	for _, rest, ok := strings.Cut(name, "/"); ok; _, rest, ok = strings.Cut(rest, "/") {
		if info, err := fs.Stat(checkout, rest); err == nil && !info.IsDir() {
			return rest
		}
	}
	return name
}

// junit decodes each test case by itself, as other output may surround them.
func (o *outcomes) junit(text string) {
	for {
		start := strings.Index(text, "<testcase")
		if start < 0 {
			return
		}
		var c struct {
			Class   string    `xml:"classname,attr"`
			Name    string    `xml:"name,attr"`
			Status  string    `xml:"status,attr"`
			Failure *struct{} `xml:"failure"`
			Error   *struct{} `xml:"error"`
			Skipped *struct{} `xml:"skipped"`
		}
		decoder := xml.NewDecoder(strings.NewReader(text[start:]))
		err := decoder.Decode(&c)
		v := passed
		if err != nil || c.Failure != nil || c.Error != nil {
			v = failed
		} else if c.Skipped != nil || c.Status == "notrun" {
			v = skipped
		}
		if c.Name != "" {
			o.record("junit", strings.TrimPrefix(c.Class+"."+c.Name, "."), v)
		}
		text = text[start+max(1, int(decoder.InputOffset())):]
	}
}

var junitReport = pattern(`(?i)(^|/)([^/]*junit[^/]*|TEST-[^/]*|(test[_-]?)?(report|results?)|pytest[^/]*|` +
	`(test-results|(test-|surefire-)?reports)/.*)\.xml$`)

// Reports lists the JUnit files in a checkout, with the time at which each was written.
func Reports(checkout fs.FS) map[string]time.Time {
	reports := map[string]time.Time{}
	_ = fs.WalkDir(checkout, ".", func(name string, d fs.DirEntry, _ error) error {
		switch {
		case d == nil:
		case d.IsDir() && (d.Name() == ".git" || d.Name() == ".venv" || notOurs().MatchString(name+"/")):
			return fs.SkipDir
		case d.Type().IsRegular() && junitReport().MatchString(name):
			if info, err := d.Info(); err == nil { // what cannot be read adds no test
				reports[name] = info.ModTime()
			}
		}
		return nil
	})
	return reports
}
