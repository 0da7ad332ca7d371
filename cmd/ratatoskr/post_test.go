package main

import (
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/config"
)

func TestOnlyTheHubsKeysCanTagAPost(t *testing.T) {
	for role, trusted := range map[config.Role]bool{
		config.Orchestrator: true, config.Hub: true, config.ChatAgent: true,
		config.Person: false, config.Program: false, "": false,
	} {
		c := &client{cfg: &config.Config{Identities: []config.Identity{{Handle: "sam", Role: role, Keys: []string{"ab"}}}}}
		p, listed := c.read(&nostr.Event{PubKey: "ab", Tags: nostr.Tags{{"ratatoskr", "approval"}}})
		if !listed || (p.Type == "approval") != trusted {
			t.Errorf("with the role %q the post is %+v", role, p)
		}
	}
}
