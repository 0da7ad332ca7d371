package marker

import (
	"strings"
	"testing"

	"github.com/nbd-wtf/go-nostr/nip19"

	"github.com/ratatoskr/ratatoskr/config"
)

func TestCommandsAsPeopleTypeThem(t *testing.T) {
	odin, alice := strings.Repeat("a", 64), strings.Repeat("b", 64)
	cfg := &config.Config{Identities: []config.Identity{
		{Handle: "odin", Role: config.Hub, Keys: []string{odin}},
		{Handle: "alice", Role: config.Person, Keys: []string{alice}},
	}}
	odinsNpub, _ := nip19.EncodePublicKey(odin)
	odinsProfile, _ := nip19.EncodeProfile(odin, nil)
	alicesNpub, _ := nip19.EncodePublicKey(alice)
	for text, want := range map[string]string{
		"@odin !stop":                       `stop [""]`,
		"@Odin: !stop all.":                 `stop ["all"]`,
		"nostr:" + odinsNpub + " !stop":     `stop [""]`,
		"nostr:" + odinsProfile + "\n!stop": `stop [""]`,
		"nostr:nevent1qqs8x\r\n!stop abc":   `stop ["abc"]`,
		"nostr:note1qq @odin ！stop":         `stop [""]`,
		"!help.":                            "help []",
		"!Help?":                            "help []",
		"\ufeff！ｈｅｌｐ。":                      "help []",
		"！sessie：research　为什么？":             `sessie ["research" "为什么？"]`,
		"!repo\u00a0add /srv/shop.":         `repo ["/srv/shop."]`,
		"!stop?":                            "there is no such marker",
		"@alice !stop":                      "text",
		"nostr:" + alicesNpub + " !stop":    "text",
		"@odin !stop does nothing":          "text",
		"@odin !help is too long":           "text",
		"@odin !important":                  "text",
		"@odin please !stop":                "text",
		"nostr:nevent1qqs8x\n> !stop":       "text",
		"！！！":                               "text",
	} {
		if got := describe(table.ParseTyped(cfg, text)); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
