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
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/frontmatter"
)

const (
	agentsDir    = "docs/agents"
	registerFile = "inventory/skills-register.yml"
)

// Book is the content of a handbook.
type Book struct {
	Agents   []Agent // the definitions that passed the gate, by handle
	Skills   []Skill // in the register's order
	Refused  []Refusal
	Warnings []string // what was ignored, with its file and line
}

// Agent is a definition that passed the gate. An agent that is not InChat has only
// its Handle, Npub, Provider and Mandate.
type Agent struct {
	Handle   string // lower case
	Npub     string // empty when the definition gives none
	Model    string
	Provider string // a provider's name or kind; empty for the default
	InChat   bool
	Channels []string // lower case, with no #
	Routes   []string // lower case, with no #
	Skills   []string
	Tools    []string // the base tools and the skills' tools, without the denied tools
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
	Reasons []string // every reason, each with its fix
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
			b.Refused = append(b.Refused, Refusal{handle, file, frontmatter.HideSecrets(reasons)})
		} else {
			b.Agents = append(b.Agents, agent)
		}
	}
	b.Warnings = frontmatter.HideSecrets(b.Warnings)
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
	text, err := frontmatter.ReadText(fsys, file)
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
