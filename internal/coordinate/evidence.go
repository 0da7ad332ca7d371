package coordinate

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Citation is evidence as a worker gives it.
type Citation struct {
	Kind         string `json:"kind" jsonschema:"file, command, url, git, log, document or transcript"`
	Reference    string `json:"reference" jsonschema:"path, path:12 or path:12-30 for a file; the exact command line; the URL; a commit; stream#number for a log entry"`
	Result       string `json:"result,omitempty" jsonschema:"for a command: passed or failed"`
	SHA256       string `json:"source_sha256,omitempty" jsonschema:"hash of a source that is no file"`
	SupersededBy string `json:"superseded_by,omitempty" jsonschema:"what has replaced this source, if it is out of date"`
}

// Evidence is a citation and what is known of it beyond the worker's word.
type Evidence struct {
	Citation
	Verified bool   `json:"verified"`
	Path     string `json:"path,omitempty"`   // of a file that was hashed
	Folder   string `json:"folder,omitempty"` // where Path starts; empty for the mission's repository
	Detail   string `json:"detail,omitempty"`
}

const (
	passed = "passed"
	failed = "failed"
)

var withLines = regexp.MustCompile(`^(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9}))?$`)

func (e Evidence) String() string {
	reference := line(e.Reference)
	if strings.ContainsAny(reference, `;"()[]`) { // unquoted, the reference could pass for other evidence
		reference = strconv.Quote(reference)
	}
	text := line(e.Kind) + ":" + reference
	switch {
	case !e.Verified:
		return text + " (" + strings.TrimPrefix(e.Result+", unverified)", ", ")
	case e.Result != "":
		return text + " (" + e.Result + " in the hub)"
	}
	return text
}

// source returns what e pins to a hash.
func (e Evidence) source() (store.Source, bool) {
	if e.Path != "" {
		return store.Source{Name: e.Path, SHA256: e.SHA256, File: true, Folder: e.Folder}, true
	}
	name, _, _ := splitLines(e.Reference)
	if e.Kind == "url" { // a port at the end of a URL is not a line number
		name = e.Reference
	}
	return store.Source{Name: name, SHA256: e.SHA256}, e.SHA256 != ""
}

func splitLines(reference string) (name string, first, last int) {
	m := withLines.FindStringSubmatch(reference)
	if m == nil {
		return reference, 1, 1
	}
	first, _ = strconv.Atoi(m[2]) // the pattern admits only numbers
	last, _ = strconv.Atoi(cmp.Or(m[3], m[2]))
	return m[1], first, last
}

func (c *Citation) tidy() error {
	err := cmp.Or(require("evidence's kind", &c.Kind, maxKey), require("evidence's reference", &c.Reference, maxReference),
		tidy("result", &c.Result, maxKey), tidy("hash", &c.SHA256, maxKey), tidy("successor", &c.SupersededBy, maxValue))
	if err != nil {
		return err
	}
	c.Kind, c.SHA256 = fold(c.Kind), fold(c.SHA256)
	switch status, err := strconv.ParseUint(c.Result, 10, 8); {
	case err == nil:
		c.Result = outcome(int(status))
	case c.Result == "", fold(c.Result) == passed, fold(c.Result) == failed:
		c.Result = fold(c.Result)
	default:
		return fmt.Errorf("%s is no result of a command: use passed, failed or its exit status", quoted(c.Result))
	}
	return nil
}

func outcome(status int) string {
	if status == 0 {
		return passed
	}
	return failed
}

// examine checks a citation as far as it can be checked.
func (r Reporter) examine(tx *store.Tx, c Citation) (Evidence, error) {
	if err := c.tidy(); err != nil {
		return Evidence{}, err
	}
	e := Evidence{Citation: c}
	if c.Kind != "command" {
		e.Result = ""
	}
	if r.Replay {
		return e, nil
	}
	if sum, err := hex.DecodeString(c.SHA256); c.SHA256 != "" && (err != nil || len(sum) != sha256.Size) {
		return e, fmt.Errorf("%s is no SHA-256: give 64 hex digits, or leave it out", quoted(c.SHA256))
	}
	switch c.Kind {
	case "file":
		return r.examineFile(e)
	case "log":
		return examineEntry(tx, e)
	case "command":
		if r.Ran == nil {
			break
		}
		if status, ran := r.Ran(c.Reference); ran {
			e.Verified, e.Result, e.Detail = true, outcome(status), fmt.Sprint("exit status ", status)
		}
	case "url":
		if u, err := url.Parse(c.Reference); err != nil || u.Host == "" || u.User != nil {
			return e, errors.New("the cited URL is not valid, or holds a login: write it as https://host/path")
		}
	case "git", "document", "transcript":
	default:
		return e, fmt.Errorf("%s is no kind of evidence: use file, command, url, git, log, document or transcript",
			quoted(c.Kind))
	}
	return e, nil
}

func (r Reporter) examineFile(e Evidence) (Evidence, error) {
	name, first, last := splitLines(e.Reference)
	var content []byte
	var err error
	e.Folder, e.Path, content, err = r.open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return e, fmt.Errorf("the cited file %s does not exist: check its path", quoted(name))
	}
	if err != nil {
		return e, fmt.Errorf("the file %s cannot be cited: %w", quoted(name), err)
	}
	sum, lines := fingerprint(content)
	if first < 1 || last < first || last > lines {
		return e, fmt.Errorf("%s cites lines that are not there: the file has %s",
			quoted(e.Reference), prose.Count(lines, "line"))
	}
	e.Reference, e.SHA256, e.Verified = e.Path+e.Reference[len(name):], sum, true
	return e, nil
}

// open reads a cited file, in the worker's own folder or else in the repository.
func (r Reporter) open(name string) (folder, rel string, content []byte, err error) {
	rel = path.Clean(name)
	if r.Place != nil {
		if folder, rel, err = r.Place(name); err != nil {
			return "", "", nil, err
		}
		content, err = Folder(folder)(rel)
		if !errors.Is(err, fs.ErrNotExist) || r.Files == nil || !fs.ValidPath(path.Clean(name)) {
			return folder, rel, content, err
		}
		rel = path.Clean(name)
	}
	if r.Files == nil {
		return "", "", nil, errors.New("this mission has no repository; cite other evidence")
	}
	if !fs.ValidPath(rel) {
		return "", "", nil, errors.New("give its path from the top of the repository")
	}
	content, err = r.Files(rel)
	return "", rel, content, err
}

func examineEntry(tx *store.Tx, e Evidence) (Evidence, error) {
	i := strings.LastIndexByte(e.Reference, '#')
	seq, _ := strconv.ParseInt(e.Reference[i+1:], 10, 64) // no entry has the number 0
	entry, err := tx.EntryAt(e.Reference[:max(i, 0)], seq)
	if errors.Is(err, store.ErrNotFound) {
		return e, fmt.Errorf("the log has no entry %s: cite one as stream#number, such as mission/auth#3",
			quoted(e.Reference))
	}
	e.SHA256, e.Verified = entry.Hash, true
	return e, err
}
