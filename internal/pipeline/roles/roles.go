// Package roles holds the prompts, models and permissions of the pipeline's roles.
//
// A role is a Markdown file in the format of an OpenCode agent. Each one is
// built in, and docs/roles/<name>.md in the handbook takes its place. A file can
// take tools away from its phase and adds only outside tools. A broken file is an error:
// the built-in role does not stand in for it.
package roles

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/frontmatter"
)

// Role is what one agent run in the pipeline is told and allowed.
type Role struct {
	Name        string
	Description string
	Model       string // as the file has it; see ModelOn
	Prompt      string
	Source      string   // "built in", or the file's path in the handbook
	Grants      []string // of outside tools

	denied   []string
	ownModel bool // the handbook's file names the model
}

// Names returns every role, in the order of the phases.
func Names() []string {
	return slices.Concat(
		[]string{"scout", "librarian", "metis", "oracle", "prometheus", "momus"},
		Specialists(),
		[]string{"reviewer", "security-reviewer", "auditor"},
	)
}

// Specialists returns the roles that may carry out a todo, the default first.
func Specialists() []string {
	return []string{"hephaestus", "debugger", "test-engineer", "designer"}
}

// Load returns the role in force. A nil book has only the built-in roles.
func Load(book fs.FS, name string) (Role, error) {
	text, source, err := read(book, name)
	if err != nil {
		return Role{}, err
	}
	r, faults := parse(text)
	if faults != nil {
		return Role{}, broken(source, faults...)
	}
	r.Name, r.Source, r.ownModel = name, source, r.Model != "" && source != builtIn
	if r.Model == "" && source != builtIn {
		original, err := Load(nil, name)
		r.Model = original.Model
		return r, err
	}
	return r, nil
}

// Hash identifies the prompt, so that a role's record starts anew when it changes.
func (r Role) Hash() string {
	sum := sha256.Sum256([]byte(r.Prompt))
	return hex.EncodeToString(sum[:4])
}

// keys is the front matter. Other keys, such as mode and temperature, are OpenCode's alone.
type keys struct {
	Description string    `yaml:"description"`
	Model       string    `yaml:"model"`
	Disable     bool      `yaml:"disable"`
	Disabled    bool      `yaml:"disabled"`
	Grants      []string  `yaml:"grants"`
	Tools       yaml.Node `yaml:"tools"`
	Permission  yaml.Node `yaml:"permission"`
	Permissions yaml.Node `yaml:"permissions"`
}

// looseDescription is a description with a colon in it and no quotes around it,
// which is common in agent files and is not YAML.
var looseDescription = regexp.MustCompile(`(?m)^description:[ \t]+([^'"|>#\s].*:(?:[ \t].*)?)$`)

func parse(text string) (r Role, faults []string) {
	front, body, found := frontmatter.Split(text)
	if !found {
		return r, []string{"there is no front matter; start the file with YAML between two `---` lines"}
	}
	front = looseDescription.ReplaceAllStringFunc(front, func(line string) string {
		return fmt.Sprintf("description: %q", looseDescription.FindStringSubmatch(line)[1])
	})
	var k keys
	faults = frontmatter.Unmarshal(front, &k)
	if faults != nil {
		return r, faults
	}
	r = Role{
		Description: strings.TrimSpace(k.Description), Model: strings.TrimSpace(k.Model), Prompt: strings.TrimSpace(body),
	}
	r.denied, faults = k.denied()
	r.Grants = k.Grants
	if slices.ContainsFunc(k.Grants, func(name string) bool { return !config.IsGrant(name) }) {
		faults = append(faults, "`grants` takes only outside tools, as in [mcp__docs] or [mcp__docs__search]")
	}
	if k.Disable || k.Disabled {
		faults = append(faults, "a role cannot be disabled, because its phase needs it; remove that key")
	}
	if r.Prompt == "" {
		faults = append(faults, "there is no prompt; write it below the front matter")
	}
	return r, faults
}

func broken(file string, faults ...string) error {
	return errors.New(file + ": " + strings.Join(frontmatter.HideSecrets(faults), "\n"+file+": ") +
		" (or delete the file to use the built-in role)")
}
