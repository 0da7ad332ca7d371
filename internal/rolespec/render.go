package rolespec

import (
	"fmt"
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

// Render returns the definition of a new role.
func (s Spec) Render(book *handbook.Book) ([]byte, error) {
	tools, err := toolsOf(s.Skills, nil, book)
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

// toolsOf looks the skills up again, as the register may have changed since Parse.
func toolsOf(slugs, denied []string, book *handbook.Book) ([]string, error) {
	var skills []handbook.Skill
	for _, slug := range slugs {
		skill, err := chatSkill(slug, book)
		if err != nil {
			return nil, err
		}
		skills = append(skills, skill)
	}
	return handbook.Tools(skills, denied), nil
}

// chatSkill returns a skill that an agent in chat may have.
func chatSkill(slug string, book *handbook.Book) (handbook.Skill, error) {
	var usable []string
	for _, skill := range book.Skills {
		writing := skill.WritingTools()
		switch named := strings.EqualFold(skill.Slug, slug); {
		case named && len(writing) > 0:
			return handbook.Skill{}, fmt.Errorf("the skill %q brings %s, which no agent has in chat: leave it out",
				skill.Slug, writing[0])
		case named:
			return skill, nil
		case len(writing) == 0:
			usable = append(usable, skill.Slug)
		}
	}
	return handbook.Skill{}, fmt.Errorf("the skill %s is unknown: choose from %s, or leave it out",
		quoted(slug), flow(usable))
}
