package gate

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"io/fs"
	"path"
	"strings"
)

// outcomes says whether each test passed.
type outcomes map[string]bool

// record keeps the worse outcome of tests that share a name.
func (o outcomes) record(name string, passed bool) {
	earlier, seen := o[name]
	o[name] = passed && (earlier || !seen)
}

// ParseTests returns whether each test passed, from go test -json, TAP or JUnit
// XML in output and from JUnit reports in checkout, which may be nil. A skipped
// test did not pass. Names are the same in any checkout. The result is nil when
// nothing parses.
func ParseTests(output string, checkout fs.FS) map[string]bool {
	o := outcomes{}
	rest := o.goJSON(output)
	o.tap(rest, checkout)
	o.junit(rest)
	if checkout != nil {
		o.reports(checkout)
	}
	if len(o) == 0 {
		return nil
	}
	return o
}

// goJSON returns the lines that are not its own.
func (o outcomes) goJSON(output string) string {
	var rest strings.Builder
	unfinished := map[string]bool{} // by a panic or a timeout
	for l := range strings.Lines(output) {
		var event struct{ Action, Package, Test string }
		if l[0] != '{' || json.Unmarshal([]byte(l), &event) != nil || event.Action == "" {
			rest.WriteString(l)
			continue
		}
		switch name := event.Package + "." + event.Test; {
		case event.Test == "":
		case event.Action == "run":
			unfinished[name] = true
		case event.Action == "pass" || event.Action == "fail" || event.Action == "skip":
			delete(unfinished, name)
			o.record(name, event.Action == "pass")
		}
	}
	for name := range unfinished {
		o.record(name, false)
	}
	return rest.String()
}

var (
	tapHeader    = pattern(`(?m)^(TAP version \d+|1\.\.\d+)`)
	tapPoint     = pattern(`^(not )?ok(?: (\d+))?(?: -)?(?: ((?:[^#\\]|\\.?)*))?(#.*)?$`)
	tapDirective = pattern(`(?i)#\s*(skip|todo)`)
)

func (o outcomes) tap(output string, checkout fs.FS) {
	if !tapHeader().MatchString(output) {
		return
	}
	type point struct {
		name   string
		indent int
		passed bool
	}
	var points []point
	diagnostics := -1 // the indentation of the YAML block that is open
	afterPoint := false
	for l := range strings.Lines(output) {
		text, indent := strings.TrimSpace(l), len(l)-len(strings.TrimLeft(l, " \t"))
		if text == "" || diagnostics >= 0 && indent >= diagnostics && (text != "..." || indent > diagnostics) {
			continue
		}
		if diagnostics = -1; afterPoint && text == "---" && indent > 0 {
			diagnostics = indent
		}
		m := tapPoint().FindStringSubmatch(text)
		// The summary of a plain go test also starts with ok, and has tabs.
		if afterPoint = m != nil && (m[2] != "" || !strings.Contains(text, "\t")); !afterPoint {
			continue
		}
		name := relative(cmp.Or(strings.TrimSpace(m[3]), m[2]), checkout)
		// Subtests come before their parent, further in.
		for i := len(points) - 1; i >= 0 && points[i].indent > indent; i-- {
			points[i].name = name + " > " + points[i].name
		}
		points = append(points, point{name, indent, m[1] == "" && !tapDirective().MatchString(m[4])})
	}
	for _, p := range points {
		o.record(p.name, p.passed)
	}
}

// relative cuts the checkout's location from a test that is named by its file.
func relative(name string, checkout fs.FS) string {
	if checkout == nil || !path.IsAbs(name) {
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
func (o outcomes) junit(text string) {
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
		if c.Name != "" {
			o.record(strings.TrimPrefix(c.Class+"."+c.Name, "."),
				err == nil && c.Failure == nil && c.Error == nil && c.Skipped == nil && c.Status != "notrun")
		}
		text = text[start+max(1, int(decoder.InputOffset())):]
	}
}

var junitReport = pattern(`(?i)(^|/)([^/]*junit[^/]*|TEST-[^/]*|(test[_-]?)?(report|results?)|pytest[^/]*|(test-results|(test-|surefire-)?reports)/.*)\.xml$`)

// reports reads the JUnit files in a checkout. What cannot be read adds no test.
func (o outcomes) reports(checkout fs.FS) {
	t := &tree{fs: checkout, files: map[string]string{}}
	_ = fs.WalkDir(checkout, ".", func(name string, d fs.DirEntry, _ error) error {
		switch {
		case d == nil:
		case d.IsDir() && (d.Name() == ".git" || d.Name() == ".venv" || notOurs().MatchString(name+"/")):
			return fs.SkipDir
		case d.Type().IsRegular() && junitReport().MatchString(name):
			o.junit(t.read(name))
		}
		return nil
	})
}
