package config

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// sessionType is the shape of an entry of sessions.yml.
type sessionType struct {
	Description string   `yaml:"description" also:"omschrijving"`
	Workdir     string   `yaml:"workdir"`
	Repo        string   `yaml:"repo"`
	AlsoReads   []string `yaml:"also_reads"`
	Model       string   `yaml:"model"`
	MaxSeconds  int      `yaml:"max_seconds"`
	Starters    []string `yaml:"starters"`
	Identity    string   `yaml:"identity"`
	Tools       []string `yaml:"tools"`
	System      string   `yaml:"system"`
	Prompt      string   `yaml:"prompt"`
	Writes      bool     `yaml:"writes"`
	Pipeline    string   `yaml:"pipeline"`
	Wake        bool     `yaml:"wake"`
}

var (
	readingTools = []string{"Read", "Grep", "Glob", "WebFetch", "WebSearch", "ReadShell"}
	writingTools = []string{"Edit", "Write", "Bash"}
)

func (c *Config) readSessions(f *file) {
	doc := struct {
		MaxConcurrent int                    `yaml:"max_concurrent"`
		Types         map[string]sessionType `yaml:"types"`
	}{MaxConcurrent: 2}
	f.decode(&doc)
	f.checkPositive("max_concurrent", float64(doc.MaxConcurrent))
	c.MaxSessions = doc.MaxConcurrent

	c.Types = map[string]SessionType{}
	for _, name := range f.keys["types"] {
		f.checkName(at("types", name), name)
		t := c.readType(f, name, doc.Types[name])
		c.Types[t.Name] = t
	}
	for name := range c.Repos {
		if _, taken := c.Types[strings.ToLower(name)]; taken {
			continue
		}
		t := c.readType(f, name, sessionType{
			Description: "answers a question about the repository " + name,
			Repo:        name,
			Starters:    []string{c.Owner, c.Hub()},
			Tools:       []string{"Read", "Grep", "Glob", "ReadShell"},
			System: "You answer a question about the repository " + name + ", which is your working folder. " +
				"Read the code before you answer. Lead with the answer, name the files and lines that show it, " +
				"and say what you could not find.",
		})
		c.Types[t.Name] = t
	}
}

func (c *Config) readType(f *file, name string, in sessionType) SessionType {
	place := at("types", name)
	t := SessionType{
		Name:        strings.ToLower(name),
		Description: in.Description,
		Workdir:     f.path(at(place, "workdir"), in.Workdir),
		Repo:        in.Repo,
		Model:       cmp.Or(in.Model, "sonnet"),
		Timeout:     time.Duration(cmp.Or(in.MaxSeconds, 900)) * time.Second,
		Identity:    fold(in.Identity, "@"),
		Tools:       readTools(f, at(place, "tools"), in),
		System:      in.System,
		Prompt:      in.Prompt,
		Writes:      in.Writes,
		Pipeline:    f.keyword(at(place, "pipeline"), in.Pipeline, "plan", "review-plan"),
		Wake:        in.Wake,
	}
	// A model's id keeps its letter case; the three sizes are keywords.
	if size := strings.ToLower(t.Model); size == "haiku" || size == "sonnet" || size == "opus" {
		t.Model = size
	}
	// The task reaches the model even if the prompt forgets to ask for it.
	if !strings.Contains(t.Prompt, "{task}") {
		t.Prompt = strings.TrimSpace(t.Prompt + "\n\n{task}")
	}
	for _, path := range in.AlsoReads {
		if path != "" {
			t.AlsoReads = append(t.AlsoReads, f.path(at(place, "also_reads"), path))
		}
	}
	for _, handle := range in.Starters {
		if handle != "" {
			t.Starters = append(t.Starters, fold(handle, "@"))
		}
	}

	if f.has(at(place, "max_seconds")) {
		f.checkPositive(at(place, "max_seconds"), float64(in.MaxSeconds))
	}
	if _, listed := c.Repos[in.Repo]; in.Repo != "" && in.Workdir != "" {
		f.fail(place, "has both workdir and repo; keep one")
	} else if in.Repo != "" && !listed {
		f.warn(at(place, "repo"), "%q is not under repos in config.yml; list it with `ratatoskr repo add`", in.Repo)
	}
	return t
}

func readTools(f *file, place string, in sessionType) []string {
	if in.Tools == nil {
		return []string{"Read", "Grep", "Glob"}
	}
	tools := []string{}
	for _, tool := range in.Tools {
		if tool == "Bash(python3 agents/readshell.py:*)" {
			tool = "ReadShell"
		}
		base, _, _ := strings.Cut(tool, "(")
		writes := slices.Contains(writingTools, base)
		switch {
		case slices.Contains(tools, tool):
		case writes && !in.Writes:
			f.warn(place, "a reading type never gets %s; remove it", tool)
		case writes || slices.Contains(readingTools, tool) || IsGrant(tool):
			tools = append(tools, tool)
		default:
			f.warn(place, "%q is not a tool; use %s", tool, strings.Join(readingTools, ", "))
		}
	}
	return tools
}
