package marker

import (
	"regexp"
	"strings"

	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip19"
	"golang.org/x/text/unicode/norm"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/bug"
)

// blank is white space, and the invisible marks that keyboards and editors add.
const blank = `[\s\pZ\x{FEFF}\x{200E}\x{200F}]*`

// closing is punctuation that ends a word without changing its sense. A question mark
// does change it: "!yes?" approves nothing.
const closing = ".,:;!。、，：；！"

var (
	// leadingQuote is how a reply starts by NIP-C7.
	leadingQuote   = regexp.MustCompile(`^` + blank + `nostr:(?:nevent|note)1[a-z0-9]+` + blank)
	leadingMention = regexp.MustCompile(`^(?:[@＠]([\w.-]+)|nostr:((?:npub|nprofile)1[a-z0-9]+))[,:，：]?` + blank)
	leadingBlank   = regexp.MustCompile(`^` + blank)
)

// OpensWithQuote reports whether text starts with a link to another message.
func OpensWithQuote(text string) bool { return leadingQuote.MatchString(text) }

func withoutQuote(text string) string {
	return leadingBlank.ReplaceAllString(leadingQuote.ReplaceAllString(text, ""), "")
}

// Plain returns a person's message as they meant it, if it is a command: without the
// quote and the mentions that a client puts first, and with the marker's word free of
// a phone's punctuation and full-width forms. names are those mentions.
func Plain(text string) (plain string, names []string) {
	text = withoutQuote(text)
	for {
		match := leadingMention.FindStringSubmatch(text)
		if match == nil {
			break
		}
		names, text = append(names, match[1]+match[2]), text[len(match[0]):]
	}
	word, rest := cutWord(text)
	if i := strings.IndexAny(word, "，："); i > 0 { // no space follows full-width punctuation
		word, rest = word[:i], " "+text[i+len("，"):]
	}
	return strings.TrimRight(norm.NFKC.String(word), closing) + rest, names
}

// ParseTyped is Parse for a message from a chat client. After a mention of one of the hub's
// agents, only a whole and valid command counts: "@odin !stop does nothing" is for odin.
func (t *Table) ParseTyped(cfg *config.Config, text string) *Command {
	plain, names := Plain(text)
	if bare := strings.TrimRight(plain, "? \t\r\n"); !strings.ContainsAny(bare, " \n") {
		if r, _ := t.lookup(bare); r != nil && len(r.params) == 0 {
			plain = bare // "!status?"
		}
	}
	cmd := t.Parse(plain)
	if cmd == nil || len(names) == 0 {
		return cmd
	}
	for _, name := range names {
		if !isOurs(cfg, name) {
			return nil
		}
	}
	if _, rest := t.lookup(plain); cmd.Fault != nil || len(cmd.args) == 0 && strings.TrimSpace(rest) != "" {
		return nil
	}
	return cmd
}

// isOurs reports whether a handle, npub or nprofile names an agent or the orchestrator.
func isOurs(cfg *config.Config, name string) bool {
	id, listed := cfg.Identity(strings.TrimRight(name, "."))
	if !listed {
		_ = bug.Guard(func() error { // Decode panics on a malformed nprofile, which names nobody
			_, value, err := nip19.Decode(name)
			switch value := value.(type) {
			case string:
				id, _ = cfg.Author(value)
			case nostr.ProfilePointer:
				id, _ = cfg.Author(value.PublicKey)
			}
			return err
		})
	}
	return id.Role == config.Hub || id.Role == config.ChatAgent || id.Role == config.Orchestrator
}
