// Package handbook reads a handbook: the agents' definitions in docs/agents and
// the skills register in inventory/skills-register.yml.
//
// Every definition passes a gate before it becomes an Agent. An agent's tools
// derive from its skills, so a definition cannot grant itself one, and no agent
// in chat has a tool that writes or runs commands. A definition that the gate
// refuses stops only that agent.
package handbook

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	agentsDir    = "docs/agents"
	registerFile = "inventory/skills-register.yml"
	maxFileBytes = 256 << 10
)

// Book is the content of a handbook.
type Book struct {
	Agents   []Agent // those that passed the gate, by handle
	Skills   []Skill // in the register's order
	Refused  []Refusal
	Warnings []string // what was ignored, with its file and line
}

// Agent is a definition that passed the gate. One that is not InChat has only
// its Handle, Npub, Provider and Mandate.
type Agent struct {
	Handle   string // lower case
	Npub     string // empty when the definition gives none
	Model    string
	Provider string // a provider's name or kind; empty for the default
	InChat   bool
	Channels []string // lower case, with no #
	Routes   []string // likewise
	Skills   []string
	Tools    []string // the base tools and its skills', less those it denies
	Mandate  string
	Prompt   string // the chat facet's blockquote, then the Contract section
}

// Skill is an entry of the register.
type Skill struct {
	Slug        string
	Description string
	Tools       []string
	Guide       string // path of its SKILL.md in the handbook, or empty
}

// Refusal is a definition that did not pass the gate.
type Refusal struct {
	Handle  string
	File    string   // path in the handbook
	Reasons []string // all of them, each with its fix
}

//go:embed starter
var starter embed.FS

// Starter returns the handbook that a new home begins with.
func Starter() fs.FS {
	fsys, _ := fs.Sub(starter, "starter") // fails only on an invalid path
	return fsys
}

// Load reads the handbook at the root of fsys. It fails only when there is no
// folder of definitions or the skills register is broken.
func Load(fsys fs.FS) (*Book, error) {
	entries, err := fs.ReadDir(fsys, agentsDir)
	if err != nil {
		return nil, fmt.Errorf("a handbook keeps its definitions in the folder %s: %w", agentsDir, err)
	}
	skills, err := readSkills(fsys)
	if err != nil {
		return nil, err
	}

	files := map[string]int{}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.IsDir() || handleOf(e.Name()) == "" })
	for _, e := range entries {
		files[handleOf(e.Name())]++
	}
	b := &Book{Skills: skills}
	for _, e := range entries {
		handle, file := handleOf(e.Name()), path.Join(agentsDir, e.Name())
		agent, reasons := b.admit(fsys, handle, file)
		if files[handle] > 1 {
			reasons = append(reasons, "another file has this name in other letter case; keep one")
		}
		if len(reasons) > 0 {
			b.Refused = append(b.Refused, Refusal{handle, file, hideSecrets(reasons)})
		} else {
			b.Agents = append(b.Agents, agent)
		}
	}
	b.Warnings = hideSecrets(b.Warnings)
	slices.SortFunc(b.Agents, func(x, y Agent) int { return strings.Compare(x.Handle, y.Handle) })
	return b, nil
}

// handleOf returns "" for a file that is no definition. Editors leave hidden
// files beside the ones that they have open.
func handleOf(name string) string {
	handle, ok := strings.CutSuffix(strings.ToLower(name), ".md")
	if !ok || handle == "index" || strings.HasPrefix(handle, ".") {
		return ""
	}
	return handle
}

func (b *Book) admit(fsys fs.FS, handle, file string) (Agent, []string) {
	text, err := readText(fsys, file)
	if err != nil {
		return Agent{}, []string{err.Error()}
	}
	d, reasons := parseDefinition(text)
	if reasons != nil {
		return Agent{}, reasons
	}
	for _, note := range d.ignored() {
		b.Warnings = append(b.Warnings, file+": "+note)
	}
	return gate(handle, d, b.Skills)
}

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readText(fsys fs.FS, name string) (string, error) {
	info, err := fs.Stat(fsys, name)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > maxFileBytes:
		return "", fmt.Errorf("the file is %d bytes, and the limit is 256 KiB; shorten it", info.Size())
	}
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return "", err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data); err != nil {
		return "", errors.New("the file is not valid text; save it as UTF-8")
	}
	return newlines.Replace(string(data)), nil
}

var secretKey = regexp.MustCompile(`(?i)nsec1[a-z0-9]+`)

// hideSecrets keeps a key that was pasted in the wrong place out of the chat
// and of CI logs.
func hideSecrets(messages []string) []string {
	for i, m := range messages {
		messages[i] = secretKey.ReplaceAllString(m, "[a secret key]")
	}
	return messages
}
