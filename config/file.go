package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"github.com/ratatoskr/ratatoskr/internal/frontmatter"
)

const maxFileBytes = 1 << 20

// A file is one YAML file and all that is wrong with it. A place in it is a
// path of keys, such as repos.shop.url.
type file struct {
	dir, name string

	doc      yaml.Node
	unusable bool                // it could not be read or parsed
	lines    map[string]int      // the line of each place
	keys     map[string][]string // the keys of each map, in the file's order
	visited  int                 // entries seen, counting those behind aliases

	faults   []fault
	warnings []string
}

type fault struct {
	line int
	text string
}

func newFile(dir, name string) *file {
	return &file{dir: dir, name: name, lines: map[string]int{}, keys: map[string][]string{}}
}

// read returns the file's text, which is empty if an optional file is absent.
func (f *file) read() string {
	path := filepath.Join(f.dir, f.name)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if f.name == identitiesFile || f.name == channelsFile {
			f.abandon(0, "is missing from %s; `ratatoskr init` writes it", f.dir)
		}
		return ""
	}
	text, err := readText(path)
	if err != nil {
		f.abandon(0, "%v", err)
	}
	return text
}

func readText(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("is not a regular file")
	case info.Size() > maxFileBytes:
		return "", fmt.Errorf("is %d bytes, and the limit is 1 MiB; remove entries that are not used", info.Size())
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data); err != nil {
		return "", errors.New("is not valid text; save it as UTF-8")
	}
	return string(data), nil
}

var syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (f *file) parse(text string) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&f.doc)
	for err == nil {
		var next yaml.Node
		if err = decoder.Decode(&next); err == nil && !isNull(next.Content[0]) {
			f.abandon(next.Line, "a second YAML document starts here; remove the `---` so that the file is one document")
			return
		}
	}
	if errors.Is(err, io.EOF) {
		return
	}
	line, message := 1, err.Error()
	if m := syntaxError.FindStringSubmatch(message); m != nil {
		n, _ := strconv.Atoi(m[1]) // the parser leaves out the first line's number
		line, message = max(n, 1), message[len(m[0]):]
	}
	f.abandon(line, "not valid YAML: %s; from this line on, "+
		"check brackets and quotes, and look for a tab, a no-break space or a pasted code fence", message)
}

func (f *file) parsed() bool { return !f.unusable }

// abandon records a fault after which the file is taken to be empty.
func (f *file) abandon(line int, format string, args ...any) {
	f.faultAt(line, "", format, args...)
	f.doc, f.unusable = yaml.Node{}, true
}

// fail records a fault that stops the load.
func (f *file) fail(place, format string, args ...any) {
	f.faultAt(f.line(place), place, format, args...)
}

func (f *file) faultAt(line int, place, format string, args ...any) {
	if f.parsed() {
		f.faults = append(f.faults, fault{line, f.describe(line, place, fmt.Sprintf(format, args...))})
	}
}

func (f *file) warn(place, format string, args ...any) {
	f.warnAt(f.line(place), place, format, args...)
}

func (f *file) warnAt(line int, place, format string, args ...any) {
	f.warnings = append(f.warnings, f.describe(line, place, fmt.Sprintf(format, args...)))
}

func at(place, key string) string {
	if place == "" {
		return key
	}
	return place + "." + key
}

// has reports whether the owner gave a value for place.
func (f *file) has(place string) bool { return f.lines[place] > 0 }

// line returns the line of place, or of the nearest place that holds it.
func (f *file) line(place string) int {
	for !f.has(place) && place != "" {
		place = place[:max(strings.LastIndexByte(place, '.'), 0)]
	}
	return max(f.lines[place], 1)
}

// describe hides secret keys wherever they were pasted, since faults are posted
// in the chat.
func (f *file) describe(line int, place, message string) string {
	where := f.name
	if line > 0 {
		where += ":" + strconv.Itoa(line)
	}
	if place != "" {
		where += ": " + place
	}
	return frontmatter.HideSecret(where + ": " + message)
}

// err adds the warnings to the faults, because one may explain the other: a
// mistyped rol is why there is no owner.
func (f *file) err() error {
	if len(f.faults) == 0 {
		return nil
	}
	slices.SortStableFunc(f.faults, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	var all []error
	for _, fault := range f.faults {
		all = append(all, errors.New(fault.text))
	}
	for _, warning := range f.warnings {
		all = append(all, errors.New(warning))
	}
	return errors.Join(all...)
}
