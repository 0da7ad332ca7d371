// Package starter writes the first file with which an outside agent works in a mission, through `ratatoskr mcp`.
//
// Every value enters a template as a quoted string, so that no id or path can become code.
package starter

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"strings"
	"text/template"
	"unicode"
	"unicode/utf8"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
)

//go:embed templates
var templates embed.FS

// Target is the server and the mission that a starter is for.
type Target struct{ Program, Home, Mission, Worker string }

// Starter is a file to save and edit.
type Starter struct {
	Client string `json:"client"`
	File   string `json:"file"` // where to save it
	Text   string `json:"text"`
}

func (s Starter) String() string { return s.Text }

// For returns the starter for a kind of client.
func For(client string, t Target) (Starter, error) {
	s := Starter{Client: client}
	switch client {
	case "mcp":
		s.File = "mcp.json"
	case "codex":
		s.File = ".codex/config.toml"
	case "langgraph", "crewai":
		s.File = client + "_worker.py"
	default:
		return s, fmt.Errorf("there is no adapter template %.100q: use mcp, codex, langgraph or crewai", client)
	}
	if err := cmp.Or(coordinate.CheckID("a mission", t.Mission), coordinate.CheckID("a worker", t.Worker)); err != nil {
		return s, err
	}
	name := client + ".tmpl"
	parsed, err := template.New(name).Funcs(template.FuncMap{"quote": quote}).ParseFS(templates, "templates/"+name)
	if err != nil {
		return s, err
	}
	for _, path := range []string{t.Program, t.Home} {
		if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
			return s, fmt.Errorf("the path %.200q has a control character or is not UTF-8: rename it", path)
		}
	}
	var text strings.Builder
	err = parsed.Execute(&text, t)
	s.Text = text.String()
	return s, err
}

// quote joins texts into a JSON string. TOML and Python read it alike, unless it has a control character.
func quote(texts ...string) (string, error) {
	literal, err := json.Marshal(strings.Join(texts, ""))
	return string(literal), err
}
