package starter

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

var awkward = Target{Program: `/opt/my "tools"\ratatoskr`, Home: `/h/""" $(id) {x} 😀`, Mission: "a#1", Worker: "w@é"}

func text(t *testing.T, client string) []byte {
	t.Helper()
	s, err := For(client, awkward)
	if err != nil {
		t.Fatal(err)
	}
	return []byte(s.Text)
}

func TestPathsAndIDsStayText(t *testing.T) {
	var config struct {
		Servers struct {
			Ratatoskr struct {
				Command string
				Args    []string
			}
		} `json:"mcpServers" toml:"mcp_servers"`
	}
	want := []string{awkward.Program, "mcp", "--home=" + awkward.Home, "--worker=" + awkward.Worker}
	check := func(client string, err error) {
		server := &config.Servers.Ratatoskr
		if got := append([]string{server.Command}, server.Args...); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s starts %q: %v", client, got, err)
		}
		server.Command, server.Args = "", nil
	}
	check("mcp", json.Unmarshal(text(t, "mcp"), &config))
	check("codex", toml.Unmarshal(text(t, "codex"), &config))
	for _, client := range []string{"langgraph", "crewai"} {
		for _, literal := range []string{`"/opt/my \"tools\"\\ratatoskr"`, `"--home=/h/\"\"\" $(id) {x} 😀"`, `= "a#1"`} {
			if !strings.Contains(string(text(t, client)), literal) {
				t.Errorf("%s lacks %s", client, literal)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		client string
		target Target
		reason string
	}{
		{"autogen", awkward, "use mcp, codex"},
		{"codex", Target{Mission: "a`b", Worker: "w"}, "no id for a mission"},
		{"crewai", Target{Mission: "m", Worker: "--coordinator"}, "no id for a worker"},
		{"mcp", Target{Mission: "m", Worker: "w", Home: "/a\x7f"}, "control character"},
	} {
		if _, err := For(c.client, c.target); err == nil || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("got %v, want %q", err, c.reason)
		}
	}
}
