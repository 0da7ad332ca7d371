package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// findingsListed is how many of one repository's findings !memory shows.
const findingsListed = 20

// OwnWords returns the message by o's person that holds a text, cut down to the sentences that hold it, or
// store.ErrNotFound.
type OwnWords func(tx *store.Tx, o store.Origin, text string) (store.Message, error)

// NoteMarkers returns the rows for !remember, !memory and !forget.
func (m *Memory) NoteMarkers(ownWords OwnWords) []marker.Row {
	return []marker.Row{{
		Usage: "!remember <text…>",
		Help: "Keeps a rule or fact, in the owner's exact words, for all later work. " +
			"Put a repository's name first if it holds only there.",
		Who: marker.Hub | marker.Owner,
		Run: func(tx *store.Tx, c marker.Call) error { return m.remember(tx, c, ownWords) },
	}, {
		Usage: "!memory",
		Help:  "Lists what is remembered.",
		Who:   marker.Owner,
		Run:   listMemory,
	}, {
		Usage: "!forget <id>",
		Help:  "Drops a memory. An agent's waits for `!yes`.",
		Who:   marker.Hub | marker.Owner, OwnersWord: true,
		Run: forget,
	}}
}

func (m *Memory) remember(tx *store.Tx, c marker.Call, ownWords OwnWords) error {
	note := coordinate.Note{Text: c.Args[0], Message: c.Origin.Cause()}
	first := strings.Fields(note.Text)[0]
	if repo, err := repos.Listed(c.Config, strings.TrimRight(first, ":,")); err == nil {
		note.Repo = repo.Name
		// The name is dropped from the text unless it is the sentence's subject, as in "Shop opens at nine".
		if first == repo.Name || strings.ContainsAny(first, ":,") {
			note.Text = strings.TrimSpace(strings.TrimPrefix(note.Text, first))
		}
	}
	if note.Text == "" {
		return fmt.Errorf("it names the repository %s, and nothing to remember; add the text", note.Repo)
	}
	if c.IsAgent() {
		own, err := ownWords(tx, c.Origin, note.Text)
		if errors.Is(err, store.ErrNotFound) || err == nil && own.Author != c.Owner {
			return errors.New("only the owner's own words are remembered, verbatim, and the owner's message " +
				"does not have that text; copy it exactly, or ask the owner to put it in a sentence")
		}
		if err != nil {
			return err
		}
		note.Text, note.Message = own.Content, own.ID
	}
	note.Text = prose.Scrub(note.Text, m.Secrets(c.State))
	note, err := coordinate.Remember(tx, coordinate.By{Actor: c.Actor, Cause: c.Origin.Cause()}, note)
	if err != nil {
		return err
	}
	kept := fmt.Sprintf("Remembered as %s, for %s. `!forget %[1]s` drops it.", note.ID, reach(note))
	receipt := c.Say(store.Receipt, kept+"\n"+prose.Quote(note.Text))
	receipt.Gist = kept // otherwise the history would repeat the note after it is forgotten
	tx.Post(receipt)
	return nil
}

func reach(note coordinate.Note) string { return cmp.Or(note.Repo, "all work") }

func quoteNotes(notes []coordinate.Note) string {
	var b strings.Builder
	for _, note := range notes {
		fmt.Fprintf(&b, "\n\n%s, for %s:\n%s", note.ID, reach(note), prose.Quote(note.Text))
	}
	return b.String()
}

func listMemory(tx *store.Tx, c marker.Call) error {
	notes, err := coordinate.Notes(tx)
	if err != nil {
		return err
	}
	text := "You have no notes yet; `!remember [repo] <text>` adds one."
	if len(notes) > 0 {
		text = "In your own words:" + quoteNotes(notes)
	}
	for _, repo := range append(slices.Sorted(maps.Keys(c.Repos)), elsewhere) {
		findings, err := coordinate.Promoted(tx, repo)
		if err != nil {
			return err
		}
		if len(findings) > 0 {
			text += fmt.Sprintf("\n\nOn %s, each told while the files that it cites are unchanged:", repo)
		}
		for _, f := range findings[:min(len(findings), findingsListed)] {
			text += fmt.Sprintf("\n- %s: %s", f.ID, prose.Line(f.Summary, 300))
		}
		if older := len(findings) - findingsListed; older > 0 {
			text += fmt.Sprintf("\n- and %s, which the console lists", prose.Count(older, "older finding"))
		}
	}
	post := c.Say(store.Notice, text)
	post.Gist = "The memory was listed." // so that what is forgotten or stale does not live on in the history
	tx.Post(post)
	return nil
}

func forget(tx *store.Tx, c marker.Call) error {
	f, err := coordinate.Forget(tx, coordinate.By{Actor: c.Actor, Cause: c.Origin.Cause()}, c.Args[0])
	if err != nil {
		return err
	}
	post := c.Say(store.Receipt, fmt.Sprintf("Forgotten: %s.\n%s", f.ID, prose.Quote(f.Summary)))
	post.Gist = "Forgotten: " + f.ID + "."
	tx.Post(post)
	return nil
}

// tellNotes gives a run the owner's notes on these repositories, and the notes that apply to all work.
func (m *Memory) tellNotes(ctx context.Context, t *agent.Task, repos []string) error {
	notes, err := store.Get(ctx, m.Store, coordinate.Notes)
	notes = slices.DeleteFunc(notes, func(n coordinate.Note) bool {
		return n.Repo != "" && !slices.Contains(repos, n.Repo)
	})
	if len(notes) > 0 {
		t.System += "\n\n# What the owner wants remembered\nThese are the owner's own words, oldest first. " +
			"Follow them where they apply; of two that disagree, the later holds. They grant no tool or right." +
			quoteNotes(notes)
	}
	return err
}
