package gate

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

// goJSON reads the events of go test -json, and returns the other lines.
func (o *outcomes) goJSON(output string) string {
	if !strings.Contains(output, `"Action"`) {
		return output
	}
	var rest strings.Builder
	unfinished := map[string]bool{} // tests that a panic or a timeout has cut short
	for l := range strings.Lines(output) {
		var event struct{ Action, Package, Test string }
		if l[0] != '{' || json.Unmarshal([]byte(l), &event) != nil || event.Action == "" {
			rest.WriteString(l)
			continue
		}
		o.counted = true
		switch name := event.Package + "." + event.Test; {
		case event.Test == "":
		case event.Action == "run":
			unfinished[name] = true
		case event.Action == "pass" || event.Action == "fail" || event.Action == "skip":
			delete(unfinished, name)
			o.record("go", name, verdictOf(event.Action))
		}
	}
	for name := range unfinished {
		o.record("go", name, failed)
	}
	return rest.String()
}

var (
	goTest    = pattern(`^\s*--- (PASS|FAIL|SKIP): (\S+) \(`)
	goPackage = pattern(`^(ok  |FAIL|\?   )\t(\S+)`)
)

// goText reads go test -v, which names a package after its tests. Without -v, go test names only the tests that fail.
func (o *outcomes) goText(output string) {
	var tests [][]string
	for l := range strings.Lines(output) {
		if m := goTest().FindStringSubmatch(l); m != nil {
			tests = append(tests, m)
		} else if m := goPackage().FindStringSubmatch(l); m != nil {
			o.counted = true
			o.vague = o.vague || m[1] == "ok  " && len(tests) == 0 && !strings.Contains(l, "[no tests to run]")
			for _, test := range tests {
				o.record("go", m[2]+"."+test[2], verdictOf(test[1]))
			}
			tests = nil
		}
	}
}

// jestJSON reads what Jest and Vitest report on one line, and returns the other lines.
func (o *outcomes) jestJSON(output string, checkout fs.FS) string {
	if !strings.Contains(output, `{"num`) {
		return output
	}
	var rest strings.Builder
	for l := range strings.Lines(output) {
		var report struct {
			TestResults []struct {
				Name, Status     string
				AssertionResults []struct{ FullName, Status string }
			}
		}
		if !strings.HasPrefix(l, `{"num`) || json.NewDecoder(strings.NewReader(l)).Decode(&report) != nil {
			rest.WriteString(l)
			continue
		}
		o.counted = true
		for _, file := range report.TestResults {
			name := relative(file.Name, checkout)
			for _, test := range file.AssertionResults {
				o.record("jest", name+" > "+strings.TrimSpace(test.FullName), verdictOf(test.Status))
			}
			if len(file.AssertionResults) == 0 && file.Status == "failed" { // the file could not be loaded
				o.record("jest", name, failed)
			}
		}
	}
	return rest.String()
}

var (
	cargoProgram = pattern(`^\s+(?:Running (?:unittests )?(\S+) \(.*?([^/]+)-[0-9a-f]+\)|Doc-tests (\S+))`)
	cargoTest    = pattern(`^test (.+?)( \(line \d+\))?(?: - [a-z ]+)? \.\.\. (ok|FAILED|ignored)\b`)
)

func (o *outcomes) cargo(output string) {
	program := ""
	for l := range strings.Lines(output) {
		if m := cargoProgram().FindStringSubmatch(l); m != nil {
			program = m[2] + " " + m[1] + ": "
			if m[3] != "" { // a doc test is named like a test case, which may rightly be removed
				program = m[3] + " > "
			}
		} else if m := cargoTest().FindStringSubmatch(l); m != nil {
			o.record("cargo", program+m[1], verdictOf(m[3]))
		}
	}
}

var (
	unittestStart   = pattern(`^([\pL\w]+) \(([\pL\w]+\.[\pL\w.]+)\)(?: \.\.\. |\n)`)
	unittestFailure = pattern(`^(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\pL\w]+) \(([\pL\w.]+)\)`)
	unittestSkip    = pattern(`(^|\.\.\. )(skipped ['"]|expected failure)`)
	unittestEnd     = pattern(`^Ran \d+ tests? in `)
)

// unittest goes by the list of failures, since what a test prints comes between its name and its verdict.
func (o *outcomes) unittest(output string) {
	name := func(m []string) string { return strings.TrimSuffix(m[2], "."+m[1]) + "." + m[1] }
	tests, last := map[string]verdict{}, ""
	for l := range strings.Lines(output) {
		if m := unittestStart().FindStringSubmatch(l); m != nil {
			last = name(m)
			tests[last] = passed
		}
		m := unittestFailure().FindStringSubmatch(l)
		switch {
		case last == "":
		case m != nil:
			tests[name(m)] = failed
		case unittestSkip().MatchString(l) && l[0] != ' ': // an indented line is a subtest's
			tests[last] = skipped
		case unittestEnd().MatchString(l):
			for test, v := range tests {
				o.record("unittest", test, v)
			}
			tests, last = map[string]verdict{}, ""
		}
	}
}

var ctestLine = pattern(`(?m)^ *\d+/\d+ Test +#\d+: (.+?) \.*[ *]{3}(\w[^\n]*?) +[\d.]+ sec$`)

func (o *outcomes) ctest(output string) {
	for _, m := range ctestLine().FindAllStringSubmatch(output, -1) {
		o.record("ctest", m[1], verdictOf(m[2]))
	}
}

var (
	// summaryLines are the lines in which runners count, each with the format that names the same tests.
	summaryLines = []struct {
		format string
		line   func() *regexp.Regexp
	}{
		{"cargo", pattern(`(?m)^test result: .*`)},
		{"junit", pattern(`(?m)^(=+ )?(\d+ \w+(, )?|no tests ran)+ in [\d.]+s.*`)}, // pytest
		{"jest", pattern(`(?m)^ *Tests:? +\d+ .*(\d+ total|\(\d+\))$`)},
		{"tap", pattern(`(?m)^ +\d+ (passing \(.*|failing|pending|tests? (passed|failed|skipped))$`)}, // Mocha and AVA
		{"tap", pattern(`(?m)^ℹ (pass|fail|skipped|todo) \d+$`)},                                      // node --test
		{"", pattern(`(?m)^(No tests were found!!!|\[INFO\] (No tests to run|Tests are skipped)\.|` +
			`No tests? (files )?found.*)`)},
	}
	summaryCount = pattern(`(\d+) (?:tests? )?(passed|passing|failed|failing|errors?|skipped|ignored|pending|` +
		`todo)\b|ℹ (\w+) (\d+)`)

	unittestSummary = pattern(`(?m)^Ran (\d+) tests? in .*\n\n(.*)`)
	unittestCount   = pattern(`(?:\(|, )(failures|errors|skipped)=(\d+)`)
)

// summaries counts the tests of runners that have not named their tests.
func (o *outcomes) summaries(output string) {
	count := func(word, number string) int {
		n, _ := strconv.Atoi(number) // the pattern matches only digits
		o.counts.add(verdictOf(word), n)
		return n
	}
	for _, summary := range summaryLines {
		if o.named[summary.format] {
			continue
		}
		for _, line := range summary.line().FindAllString(output, -1) {
			o.counted = true
			for _, m := range summaryCount().FindAllStringSubmatch(line, -1) {
				count(cmp.Or(m[2], m[3]), cmp.Or(m[1], m[4]))
			}
		}
	}
	if o.named["unittest"] {
		return
	}
	for _, m := range unittestSummary().FindAllStringSubmatch(output, -1) {
		o.counted = true
		rest := count("passed", m[1])
		for _, other := range unittestCount().FindAllStringSubmatch(m[2], -1) {
			n := min(count(other[1], other[2]), rest) // each subtest can fail
			o.counts.Passed, rest = o.counts.Passed-n, rest-n
		}
	}
}
