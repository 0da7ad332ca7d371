package handbook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/frontmatter"
)

const nameRule = "up to 64 letters, digits, dots, hyphens and underscores, starting with a letter or digit"

// gate returns the agent that d defines, or every reason why it may not start.
func gate(handle string, d definition, register []Skill) (Agent, []string) {
	var reasons []string
	a := Agent{
		Handle:   handle,
		Npub:     strings.TrimSpace(d.Agent.Npub),
		Provider: strings.TrimSpace(d.Agent.Provider),
		InChat:   d.inChat(),
		Mandate:  d.prose.mandate,
	}
	if a.Provider == "claude" || a.Provider == "claude-p" {
		a.Provider = string(config.ClaudeCode)
	}
	if !config.IsName(handle) {
		reasons = append(reasons, "the file's name is the handle; rename it to "+nameRule)
	}
	if frontmatter.HasSecret(a.Npub) {
		reasons = append(reasons, "agent.npub is a secret key (nsec); remove it, and replace the key if this file was shared")
	}
	if !a.InChat {
		return a, reasons
	}

	chat := d.Agent.Chat
	a.Channels, a.Routes = chat.Channels.normal(channelName), chat.Routes.normal(channelName)
	a.Model = modelName(chat.Model)
	if a.Model == "" {
		reasons = append(reasons, "there is no model; set agent.chat.model to haiku, sonnet, opus or a model's id")
	}
	a.Prompt = d.prose.prompt
	if a.Prompt == "" {
		reasons = append(reasons, "there is no prompt; write it as a blockquote under the heading `## Chat facet`")
	} else if d.prose.contract != "" {
		a.Prompt += "\n\n## Contract\n\n" + d.prose.contract
	}
	return a, append(reasons, a.deriveTools(chat, register)...)
}

// deriveTools sets the agent's tools from its skills. The allow list adds no tool:
// it is a claim that has to agree with the skills.
func (a *Agent) deriveTools(chat *chatKeys, register []Skill) (reasons []string) {
	refuse := func(format string, args ...any) { reasons = append(reasons, fmt.Sprintf(format, args...)) }

	var skills []Skill
	for _, slug := range chat.Skills.normal(strings.ToLower) {
		skill, ok := findSkill(register, slug)
		if !ok {
			refuse("the skill %q is unknown; add it to %s, or remove it here", slug, registerFile)
			continue
		}
		for _, tool := range skill.WritingTools() {
			refuse("the skill %q brings %s, which no agent has in chat; remove the skill here", skill.Slug, tool)
		}
		a.Skills, skills = append(a.Skills, skill.Slug), append(skills, skill)
	}

	derived, denied := Tools(skills, nil), chat.Tools.Deny.normal(toolName)
	for _, tool := range chat.Tools.Allow.normal(toolName) {
		if slices.Contains(denied, tool) {
			refuse("%s is both allowed and denied; remove it from one list", tool)
		}
		if writes(tool) {
			refuse("%s is allowed, but no agent writes or runs commands in chat; remove it from tools.allow", tool)
		} else if !slices.Contains(derived, tool) {
			refuse("%s is allowed, but none of the agent's skills brings it; "+
				"add a skill that does, or remove it from tools.allow", tool)
		}
	}
	a.Tools = Tools(skills, denied)
	return reasons
}

// modelName puts haiku, sonnet and opus in lower case, and leaves a model's id as it is.
func modelName(name string) string {
	name = strings.TrimSpace(name)
	if size := strings.ToLower(name); size == "haiku" || size == "sonnet" || size == "opus" {
		return size
	}
	return name
}

func channelName(name string) string { return strings.ToLower(strings.TrimPrefix(name, "#")) }
