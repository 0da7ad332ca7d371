package config_test

import (
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
)

func TestGrantsGiveOnlyListedTools(t *testing.T) {
	c := load(t, newHome(t,
		files{"config.yml": "mcp_servers:\n  notes: {command: [notes], read_only: [read], tools: [write, read]}\n"}))
	notes := c.MCPServers["notes"]
	equal(t, notes.Granted([]string{"mcp__notes"}), []string{"read", "write"})
	equal(t, notes.Granted([]string{"mcp__notes__read", "mcp__notes__erase", "mcp__note"}), []string{"read"})
	equal(t, c.EmptyGrants([]string{"Read", "mcp__notes", "mcp__notes__erase", "mcp__note"}),
		[]string{"mcp__notes__erase", "mcp__note"})
}

func TestFaultsInServersAndProviders(t *testing.T) {
	for text, want := range map[string]string{
		"mcp_servers: {a: {tools: [x]}}":                                "either `command`",
		"mcp_servers: {a: {command: [a], url: 'http://a', tools: [x]}}": "either `command`",
		"mcp_servers: {a: {command: [a]}}":                              "lists no tool",
		"mcp_servers: {a__b: {command: [a], tools: [x]}}":               "single hyphens",
		"mcp_servers: {a: {command: [a], token_env: T, tools: [x]}}":    "under `credentials`",
		"mcp_servers: {a: {url: 'http://a', env: {A: b}, tools: [x]}}":  "with `token_env`",
		"mcp_servers: {a: {command: [a], tools: [x.y, x_y]}}":           "another tool's name",
		"providers: [{kind: codex, api: chat}]":                         "only for `kind: openai`",
		"providers: [{kind: openai, api: rest}]":                        "responses",
		"providers: [{kind: openai, context_tokens: 0}]":                "context_tokens",
		"providers: [{kind: openai, prices: {m: {cached: -1}}}]":        "less than 0",
	} {
		if _, err := config.Load(newHome(t, files{"config.yml": text})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAPriceOfZeroForCachedInputIsAPrice(t *testing.T) {
	c := load(t, newHome(t,
		files{"config.yml": "providers: [{kind: openai, prices: {free: {input: 1, cached: 0}, full: {input: 1}}}]"}))
	equal(t, c.Providers[0].Prices, map[string]config.Price{"free": {Input: 1, Cached: new(0.0)}, "full": {Input: 1}})
}
