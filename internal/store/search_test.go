package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func mustUpdate(t *testing.T, st *Store, write func(*Tx)) {
	t.Helper()
	if err := st.Update(t.Context(), func(tx *Tx) error { write(tx); return nil }); err != nil {
		t.Fatal(err)
	}
}

// finds checks the ids that a search of the channel "a" returns.
func finds(t *testing.T, st *Store, query, want string) {
	t.Helper()
	found, err := Get(t.Context(), st, func(tx *Tx) ([]Message, error) { return tx.SearchMessages("a", query, 3) })
	var ids []string
	for _, m := range found {
		ids = append(ids, m.ID)
		if m.Gist != "" && m.Content != m.Gist {
			t.Errorf("%q returns the text behind a gist", query)
		}
	}
	if got := strings.Join(ids, " "); got != want || err != nil {
		t.Errorf("%q finds %q (%v), want %q", query, got, err, want)
	}
}

func TestBothDatabasesFindTheSameMessages(t *testing.T) {
	onBoth(t, func(t *testing.T, st *Store) {
		var huge strings.Builder
		for i := range 100_000 {
			fmt.Fprintf(&huge, "w%d ", i)
		}
		mustUpdate(t, st, func(tx *Tx) {
			for _, m := range []Message{
				{ID: "mollie", Content: "We take payments with “Mollie”—not Stripe. See shop/pay_now.go, v1.25 🎉done"},
				{ID: "café", Content: "Don’t pay the café", Type: Answer},
				{ID: "han", Content: "我们决定用支付宝付款 today"},
				{ID: "gist", Content: "The shop is haunted", Gist: "1 open finding", Type: Result},
				{ID: "progress", Content: "payments", Type: Progress},
				{ID: "huge", Content: huge.String()},
				{ID: "1", Content: "again"}, {ID: "2", Content: "again"}, {ID: "3", Content: "again"},
				{ID: "4", Content: "again"},
			} {
				m.Channel = "a"
				tx.AddMessage(m)
			}
			tx.AddMessage(Message{ID: "elsewhere", Channel: "b", Content: "payments"})
		})
		for query, want := range map[string]string{
			"pay": "café mollie", "STRIPE mollie": "mollie", "stripe café": "", "ayments": "", "café": "café",
			"now.go": "mollie", "v1.25": "mollie", "done": "mollie", "don't the": "café", "w77": "huge",
			"支付宝": "han", "付款 today": "han", "付款 stripe": "",
			"haunted": "", "finding": "gist", "again": "4 3 2",
			`"mollie" NOT (stripe* & !':`: "mollie", "%": "", "": "",
		} {
			finds(t, st, query, want)
		}
	})
}

func TestTheSearchFollowsEditsAndDeletions(t *testing.T) {
	onBoth(t, func(t *testing.T, st *Store) {
		mustUpdate(t, st, func(tx *Tx) {
			for _, id := range []string{"edited", "hidden", "shown", "kept", "deleted"} {
				tx.AddMessage(Message{ID: id, Channel: "a", Content: "old"})
			}
			tx.exec(`UPDATE messages SET content = 'new' WHERE id = 'edited'`)
			tx.exec(`UPDATE messages SET type = 'ignored' WHERE id IN ('hidden', 'shown')`)
			tx.exec(`UPDATE messages SET type = '' WHERE id = 'shown'`)
			tx.exec(`DELETE FROM messages WHERE id = 'deleted'`)
			tx.AddMessage(Message{ID: "next", Channel: "a", Content: "new"}) // SQLite gives it the freed seq
		})
		finds(t, st, "old", "kept shown")
		finds(t, st, "new", "next edited")
	})
}

func TestAMovedStoreIsSearchable(t *testing.T) {
	var stores [2]*Store
	for i, database := range []string{"", testenv.Database(t)} {
		st, err := Open(t.Context(), t.TempDir(), database)
		if err != nil {
			t.Fatal(err)
		}
		defer st.Close()
		stores[i] = st
	}
	mustUpdate(t, stores[0], func(tx *Tx) { tx.AddMessage(Message{ID: "m", Channel: "a", Content: "moved"}) })
	if _, err := stores[0].CopyTo(t.Context(), stores[1]); err != nil {
		t.Fatal(err)
	}
	finds(t, stores[1], "moved", "m")
}
