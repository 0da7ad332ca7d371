package listener

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Writing returns the answers that agents are writing now, as far as they have come and without their markers.
func (l *Listener) Writing() (posts []store.Post) {
	l.drafts.Range(func(draft, about any) bool {
		p := about.(store.Post)
		p.Text = draft.(*agent.Draft).String()
		if strings.HasPrefix(p.Text, "!") {
			p.Text = l.parts.Table.Read(p.Text).Text
		}
		if p.Text != "" {
			posts = append(posts, p)
		}
		return true
	})
	slices.SortFunc(posts, func(a, b store.Post) int {
		return cmp.Or(cmp.Compare(a.Origin.Channel, b.Origin.Channel), cmp.Compare(a.Author, b.Author))
	})
	return posts
}

// showWriting adds t's unfinished answer to what Writing returns, until done is called.
func (l *Listener) showWriting(t turn) (draft *agent.Draft, done func()) {
	draft = &agent.Draft{}
	l.drafts.Store(draft, store.Post{Origin: t.Origin, Type: store.Answer, Author: t.Agent})
	return draft, func() { l.drafts.Delete(draft) }
}
