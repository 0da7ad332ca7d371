package memory

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// The bounds of a search.
const (
	maxQueryBytes = 200
	maxHits       = 20
	excerptBytes  = 1200
)

type searchInput struct {
	Query string `json:"query"`
}

var searchSpec = tools.Define[searchInput]("SearchChat")

// SearchChat returns the tool with which the agent of a turn searches the chat.
func (m *Memory) SearchChat(c marker.Caller) tools.Tool {
	const help = "Find earlier chat messages that have all of a few words, or words that start so."
	return searchSpec.Bind(help, func(ctx context.Context, in searchInput) (string, error) {
		if len(in.Query) > maxQueryBytes || len(store.SearchWords(in.Query)) == 0 {
			return "", fmt.Errorf("give a query of one word or more, and of at most %d bytes", maxQueryBytes)
		}
		return store.Get(ctx, m.Store, func(tx *store.Tx) (string, error) { return search(tx, c, in.Query) })
	})
}

// visible returns the channel of a turn and, if the owner caused the turn, the other channels that its agent belongs
// in. Any other person may have no right to read those channels.
func visible(c marker.Caller) []config.Channel {
	agent, _ := c.Agent(c.Actor)
	return slices.DeleteFunc(slices.Clone(c.Channels), func(channel config.Channel) bool {
		return channel.ID != c.Origin.Channel && (c.Origin.Person != c.Owner || !home.Belongs(agent, channel))
	})
}

func search(tx *store.Tx, c marker.Caller, query string) (string, error) {
	var hits []store.Message
	var names []string
	more := false
	for _, channel := range visible(c) {
		found, err := tx.SearchMessages(channel.ID, query, maxHits+1)
		if err != nil {
			return "", err
		}
		hits, names = append(hits, found...), append(names, "#"+channel.Name)
		more = more || len(found) > maxHits
	}
	hits = slices.DeleteFunc(hits, func(m store.Message) bool { return slices.Contains(c.Origin.Causes, m.ID) })
	if len(hits) == 0 {
		return fmt.Sprintf("No earlier message in %s has all of those words; try fewer or shorter ones. "+
			"You cannot search other channels.", strings.Join(names, ", ")), nil
	}
	slices.SortFunc(hits, func(a, b store.Message) int { return cmp.Compare(b.Seq, a.Seq) })

	var b strings.Builder
	fmt.Fprintf(&b, "Found in %s, newest first:\n", strings.Join(names, ", "))
	word := regexp.MustCompile("(?i)" + regexp.QuoteMeta(store.SearchWords(query)[0]))
	for _, m := range hits[:min(len(hits), maxHits)] {
		channel, _ := c.ChannelByID(m.Channel)
		m.Content = around(m.Content, word)
		fmt.Fprintf(&b, "\n%s, #%s, message %s, %s", time.Unix(m.CreatedAt, 0).Format("2 Jan 2006 15:04"),
			channel.Name, prose.Head(m.ID, 12), m.Quoted())
	}
	if more || len(hits) > maxHits {
		b.WriteString("\n[older matches are left out; add a word]\n")
	}
	return b.String(), nil
}

// around cuts a long text down to the part where a word first occurs.
func around(text string, word *regexp.Regexp) string {
	if at := word.FindStringIndex(text); at != nil && len(text) > excerptBytes && at[0] > excerptBytes/2 {
		text = "…" + text[len(prose.Head(text, at[0]-excerptBytes/2)):]
	}
	return prose.Clip(text, excerptBytes)
}
