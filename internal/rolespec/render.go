package rolespec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/handbook"
)

// Other programs read definitions with patterns, so the layout is fixed.
const layout = `---
status: actief
agent:
  naam: %s
  chat:
    model: %s
    channels: %s
    tools: { allow: %s, deny: [Write, Edit, Bash] }
    routes: []
    skills: %s
  executie: null
---

# %s
`

var writingTool = regexp.MustCompile(`(?i)^(?:Write|Edit|MultiEdit|NotebookEdit|Bash)\s*(?:\(|$)`)

// Render returns the definition of a new role.
func (s Spec) Render(book *handbook.Book) ([]byte, error) {
	tools, err := toolsOf(s.Skills, book)
	if err != nil {
		return nil, err
	}
	file := fmt.Appendf(nil, layout, flow(s.Name), flow(s.Model), flow(s.Channels), flow(tools), flow(s.Skills), s.Name)
	for _, section := range s.sections() {
		if section.body != "" {
			file = fmt.Appendf(file, "\n## %s\n\n%s\n", section.title, section.body)
		}
	}
	return file, nil
}

// A section is a part of a definition's Markdown that a spec can fill.
type section struct {
	heading     *regexp.Regexp
	title, body string
}

func (s Spec) sections() []section {
	place := "ratatoskr"
	if len(s.Channels) > 0 {
		place += " · #" + strings.Join(s.Channels, ", #")
	}
	facet := section{heading: chatHeading, title: "Chat facet (" + place + ")"}
	if s.Prompt != "" {
		facet.body = blockquote(s.Prompt)
	}
	return []section{{mandateHeading, "Mandate", paragraph(s.Mandate)}, {contractHeading, "Contract", paragraphs(s.Contract)}, facet}
}

// toolsOf looks the skills up again, as the register may have changed since Parse.
func toolsOf(skills []string, book *handbook.Book) ([]string, error) {
	tools := []string{"Read", "Grep", "Glob"}
	for _, slug := range skills {
		skill, err := chatSkill(slug, book)
		if err != nil {
			return nil, err
		}
		for _, tool := range skill.Tools {
			if !slices.Contains(tools, tool) {
				tools = append(tools, tool)
			}
		}
	}
	return tools, nil
}

// chatSkill returns a skill that an agent in chat may have.
func chatSkill(slug string, book *handbook.Book) (handbook.Skill, error) {
	var usable []string
	for _, skill := range book.Skills {
		writes := slices.IndexFunc(skill.Tools, writingTool.MatchString)
		switch named := strings.EqualFold(skill.Slug, slug); {
		case named && writes >= 0:
			return handbook.Skill{}, fmt.Errorf("the skill %q brings %s, which no agent has in chat: leave it out", skill.Slug, skill.Tools[writes])
		case named:
			return skill, nil
		case writes < 0:
			usable = append(usable, skill.Slug)
		}
	}
	return handbook.Skill{}, fmt.Errorf("the skill %s is unknown: choose from %s, or leave it out", quoted(slug), flow(usable))
}
