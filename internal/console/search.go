package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const hitsShown, maxQueryBytes = 20, 200

type searchView struct {
	Query    string
	Sessions []store.Session
	Commits  []commitHit
	Messages []messageHit
	Faults   []string // of repositories that could not be searched
}

// Cut reports whether there may be more hits of some kind than are shown.
func (v searchView) Cut() bool {
	return max(len(v.Sessions), len(v.Commits), len(v.Messages)) == hitsShown
}

type commitHit struct {
	fence.Logged
	Repo string
	Ours bool // the hub has made the commit, and can tell why
}

type messageHit struct {
	store.Message
	Where   string
	At      time.Time
	Excerpt string
}

func (c *console) search(r *http.Request, state *home.State) (page, error) {
	v := &searchView{Query: strings.TrimSpace(r.URL.Query().Get("q"))}
	shown, words := page{Title: "Search", Section: "search", Template: "search", Data: v}, store.SearchWords(v.Query)
	if len(v.Query) > maxQueryBytes {
		return shown, refuse(http.StatusBadRequest, "A search has at most %d bytes. Use fewer words.", maxQueryBytes)
	}
	if len(words) == 0 {
		return shown, nil
	}
	for _, name := range slices.Sorted(maps.Keys(state.Repos)) {
		found, err := c.Mirrors.Search(r.Context(), state.Repos[name], words, hitsShown)
		if err != nil {
			v.Faults = append(v.Faults, "The commits of "+name+" could not be searched: "+err.Error())
		}
		for _, commit := range found {
			v.Commits = append(v.Commits, commitHit{Logged: commit, Repo: name})
		}
	}
	slices.SortStableFunc(v.Commits, func(a, b commitHit) int { return cmp.Compare(b.Date, a.Date) })
	v.Commits = v.Commits[:min(len(v.Commits), hitsShown)]
	return shown, c.Store.View(r.Context(), func(tx *store.Tx) (err error) {
		for i, commit := range v.Commits {
			entries, err := tx.EntriesOnCommit(commit.Hash)
			if err != nil {
				return err
			}
			v.Commits[i].Ours = len(entries) > 0
		}
		for _, channel := range state.Channels {
			found, err := tx.SearchMessages(channel.ID, v.Query, hitsShown)
			if err != nil {
				return err
			}
			for _, m := range found {
				hit := messageHit{m, channel.Name, time.Unix(m.CreatedAt, 0), excerpt(c.scrub(m.Content), words[0])}
				v.Messages = append(v.Messages, hit)
			}
		}
		slices.SortFunc(v.Messages, func(a, b messageHit) int { return cmp.Compare(b.Seq, a.Seq) })
		v.Messages = v.Messages[:min(len(v.Messages), hitsShown)]
		v.Sessions, err = tx.SearchSessions(v.Query, hitsShown)
		return err
	})
}

// excerpt is a line of text that starts a few words before the first match of word.
func excerpt(text, word string) string {
	all := strings.Fields(text)
	matches := func(w string) bool { return strings.Contains(strings.ToLower(w), strings.ToLower(word)) }
	if i := slices.IndexFunc(all, matches); i > 8 {
		all = append([]string{"…"}, all[i-6:]...)
	}
	return prose.Line(strings.Join(all, " "), 240)
}
