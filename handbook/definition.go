package handbook

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"
	"gopkg.in/yaml.v3"

	"github.com/ratatoskr/ratatoskr/internal/frontmatter"
)

// A definition is what an agent's file says, before the gate has judged it.
// Other keys at the top of the front matter belong to other programs.
type definition struct {
	Status string     `yaml:"status"`
	Agent  *agentKeys `yaml:"agent"`

	front string
	prose prose
}

type agentKeys struct {
	Npub     string    `yaml:"npub"`
	Provider string    `yaml:"provider"`
	Chat     *chatKeys `yaml:"chat"`
	Other    otherKeys `yaml:",inline"`
}

type chatKeys struct {
	Model    string    `yaml:"model"`
	Channels list      `yaml:"channels"`
	Routes   list      `yaml:"routes"`
	Skills   list      `yaml:"skills"`
	Tools    toolKeys  `yaml:"tools"`
	Other    otherKeys `yaml:",inline"`
}

type toolKeys struct {
	Allow list      `yaml:"allow"`
	Deny  list      `yaml:"deny"`
	Other otherKeys `yaml:",inline"`
}

type otherKeys map[string]yaml.Node

func parseDefinition(text string) (d definition, faults []string) {
	front, body, found := frontmatter.Split(text)
	if !found {
		return d, []string{"there is no front matter; start the file with YAML between two `---` lines, " +
			"or move it out of " + agentsDir}
	}
	if faults := frontmatter.Unmarshal(front, &d); faults != nil {
		return d, faults
	}
	if d.Agent == nil {
		return d, []string{"the front matter has no `agent:` block; add one, or move the file out of " + agentsDir}
	}
	d.front, d.prose = front, parseProse(body)
	return d, nil
}

func (d definition) inChat() bool {
	status := strings.ToLower(strings.TrimSpace(d.Status))
	return d.Agent.Chat != nil && (status == "" || status == "actief" || status == "active")
}

// nearlyActive reports whether a status that takes the agent out of the chat looks like a
// typo of "active". Other programs have statuses of their own, so a list of valid ones would not do.
func (d definition) nearlyActive() bool {
	status := strings.ToLower(norm.NFKC.String(strings.TrimSpace(d.Status)))
	return d.Agent.Chat != nil && !d.inChat() && !strings.HasPrefix(status, "in") && !strings.HasPrefix(status, "de") &&
		min(levenshtein.ComputeDistance(status, "actief"), levenshtein.ComputeDistance(status, "active")) <= 2
}

var commentedOut = regexp.MustCompile(`(?m)^[ \t]+(channels|routes):[ \t]+(#\pL\S*)`)

// ignored describes the parts of a definition that have no effect.
func (d definition) ignored() []string {
	notes := d.Agent.Other.ignored("agent", "naam", "name", "executie", "execution")
	if d.nearlyActive() {
		notes = append(notes,
			fmt.Sprintf("the status %q keeps the agent out of the chat; write active if it should run", d.Status))
	}
	for _, m := range commentedOut.FindAllStringSubmatch(d.front, -1) {
		notes = append(notes,
			fmt.Sprintf("`%s: %s` names no channel, because # starts a comment; write it without", m[1], m[2]))
	}
	if chat := d.Agent.Chat; chat != nil {
		notes = append(notes, chat.Other.ignored("agent.chat")...)
		notes = append(notes, chat.Tools.Other.ignored("agent.chat.tools")...)
		for _, tool := range chat.Tools.Deny.normal(toolName) {
			if base, _, _ := strings.Cut(tool, "("); base != tool && !writes(tool) {
				notes = append(notes, fmt.Sprintf("denying %s has no effect, because a tool is denied whole; deny %s", tool, base))
			}
		}
	}
	return notes
}

func (keys otherKeys) ignored(place string, accepted ...string) (notes []string) {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !slices.Contains(accepted, key) {
			notes = append(notes,
				fmt.Sprintf("line %d: %s.%s is an unknown key, ignored; correct or remove it", keys[key].Line, place, key))
		}
	}
	return notes
}
