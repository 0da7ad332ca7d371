package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// MCPServer is an outside program or service whose tools agents can be granted.
type MCPServer struct {
	Name string `yaml:"-"`

	// A server is either a program, with Command, or a service, with URL.
	Command     []string          `yaml:"command"`     // the program and its arguments
	Env         map[string]string `yaml:"env"`         // variables for the program
	Credentials []string          `yaml:"credentials"` // names of the hub's variables that the program gets
	URL         string            `yaml:"url"`         // the service's address
	TokenEnv    string            `yaml:"token_env"`   // the variable with the service's bearer token

	Tools    []string `yaml:"tools"`     // every tool that may be used, including ReadOnly
	ReadOnly []string `yaml:"read_only"` // the tools that run without the owner's yes
}

// grantPrefix starts a grant: mcp__server for all of a server's Tools, or mcp__server__tool for one.
const grantPrefix = "mcp__"

// maxToolName leaves room, in the 64 bytes that APIs allow, for the prefix that a program adds.
const maxToolName = 54

// IsGrant reports whether a name in a list of tools grants tools of an MCP server.
func IsGrant(name string) bool { return strings.HasPrefix(name, grantPrefix) }

// Grant returns the name that grants one of the server's tools.
func (s MCPServer) Grant(tool string) string { return grantPrefix + s.Name + "__" + tool }

// Granted returns the server's Tools that a list of tools grants.
func (s MCPServer) Granted(names []string) []string {
	return slices.DeleteFunc(slices.Clone(s.Tools), func(tool string) bool {
		return !slices.Contains(names, grantPrefix+s.Name) && !slices.Contains(names, s.Grant(tool))
	})
}

var notInToolName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// ToolName is what a model calls one of the server's tools.
func (s MCPServer) ToolName(tool string) string {
	return s.Name + "__" + notInToolName.ReplaceAllString(tool, "_")
}

// EmptyGrants returns the grants in a list of tools that give nothing.
func (c *Config) EmptyGrants(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !IsGrant(name) || slices.ContainsFunc(slices.Collect(maps.Values(c.MCPServers)), func(s MCPServer) bool {
			return len(s.Granted([]string{name})) > 0
		})
	})
}

var serverName = regexp.MustCompile(`^[a-z][a-z0-9]*([_-][a-z0-9]+)*$`)

func readMCPServers(f *file, listed map[string]MCPServer) map[string]MCPServer {
	for _, name := range f.keys["mcp_servers"] {
		s, place := listed[name], at("mcp_servers", name)
		s.Name = name
		switch byCommand := len(s.Command) > 0; {
		case !serverName.MatchString(name):
			f.fail(place, "its name must be lower-case letters and digits, with single hyphens or underscores")
		case byCommand == (s.URL != ""):
			f.fail(place, "needs either `command`, as in [npx, some-server], or `url`")
		case byCommand && s.TokenEnv != "":
			f.fail(at(place, "token_env"), "is for a `url`; list a command's variables under `credentials`")
		case !byCommand && len(s.Env)+len(s.Credentials) > 0:
			f.fail(place, "`env` and `credentials` are for a `command`; name a url's token with `token_env`")
		case byCommand && strings.Contains(s.Command[0], "/"):
			s.Command[0] = f.path(at(place, "command"), s.Command[0])
		}
		f.checkURL(at(place, "url"), s.URL, "http", "https")
		f.checkVariable(at(place, "token_env"), s.TokenEnv)
		for _, variable := range s.Credentials {
			f.checkVariable(at(place, "credentials"), variable)
		}
		s.Tools = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Tools, s.ReadOnly))))
		if len(s.Tools) == 0 {
			f.fail(place, "lists no tool; put those that only read under `read_only`, and others under `tools`")
		}
		for i, tool := range s.Tools {
			alike := func(other string) bool { return s.ToolName(other) == s.ToolName(tool) }
			if len(s.ToolName(tool)) > maxToolName || slices.ContainsFunc(s.Tools[:i], alike) {
				f.fail(place, "a model would call %q %s, which is over %d bytes or another tool's name too",
					tool, s.ToolName(tool), maxToolName)
			}
		}
		listed[name] = s
	}
	return listed
}
