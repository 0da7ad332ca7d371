package store

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

// chat stores messages in the channel "c", where one with no id gets its number.
func chat(tx *Tx, messages ...Message) {
	for i, m := range messages {
		m.ID, m.Channel, m.Author = cmp.Or(m.ID, fmt.Sprint(i)), "c", cmp.Or(m.Author, "owner")
		tx.AddMessage(m)
	}
}

// checkHistory expects each of parts in o's history, or not in it if it starts with a minus.
func checkHistory(t *testing.T, tx *Tx, o Origin, parts ...string) {
	t.Helper()
	o.Channel = "c"
	history, err := tx.History(o, math.MaxInt64)
	for _, part := range parts {
		text, unwanted := strings.CutPrefix(part, "-")
		if err != nil || strings.Contains(history, text) == unwanted {
			t.Errorf("want %q, got %v and:\n%.3000s", part, err, history)
		}
	}
}

func inUpdate(t *testing.T, test func(*testing.T, *Tx)) {
	onBoth(t, func(t *testing.T, st *Store) {
		err := st.Update(t.Context(), func(tx *Tx) error {
			test(t, tx)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestBookkeepingPushesOutNoConversation(t *testing.T) {
	inUpdate(t, func(t *testing.T, tx *Tx) {
		messages := []Message{{Content: "call it Ledger"}}
		for i := range 60 {
			messages = append(messages, Message{Content: "!status", Command: true},
				Message{Type: Receipt, Content: "started"},
				Message{Type: Notice, Content: fmt.Sprintf("status %d: %s", i, strings.Repeat("x", 4000))})
		}
		chat(tx, messages...)
		checkHistory(t, tx, Origin{}, "call it Ledger", "status 59:", "-status 55:", "-left out")
	})
}

func TestDiffsAndOtherBuildsReportsAreLeftOut(t *testing.T) {
	inUpdate(t, func(t *testing.T, tx *Tx) {
		for id, kind := range map[string]string{"cart": "build", "pay": "build", "web": "reading"} {
			tx.SaveSession(Session{ID: id, Work: id, Kind: kind})
		}
		chat(tx,
			Message{ID: "request", Type: Request, Approval: "abc", Content: "Approval abc. It merges.\n\nthe diff"},
			Message{Type: Request, Approval: "abc", Content: "more diff"},
			Message{Type: Result, Session: "web", Cause: "m0", Content: "Found:\n- iDEAL"},
			Message{Type: Result, Session: "cart", Cause: "m1", Content: "Merged the cart.\n- cart tests"},
			Message{Type: Result, Session: "pay", Cause: "m2", Content: "Merged paying.\n- pay tests"},
			Message{ID: "quote", Quotes: []string{"request"}},
		)
		checkHistory(t, tx, Origin{}, "It merges.", "-diff", "iDEAL", "Merged the cart.", "-cart tests", "pay tests")
		checkHistory(t, tx, Origin{Causes: []string{"m1"}}, "cart tests", "Merged paying.", "-pay tests")
		checkHistory(t, tx, Origin{Thread: "request"}, "the diff")
		checkHistory(t, tx, Origin{Causes: []string{"quote"}}, "the diff")
	})
}

func TestAQuoteShowsAModelOnlyTheGist(t *testing.T) {
	inUpdate(t, func(t *testing.T, tx *Tx) {
		chat(tx, Message{ID: "list", Thread: "far", Type: Result, Content: "a pending finding", Gist: "1 finding"},
			Message{ID: "quote", Quotes: []string{"list", Withheld}})
		checkHistory(t, tx, Origin{Causes: []string{"quote"}}, "1 finding", "-pending", "cannot be shown")
	})
}

func TestOnlyItsAuthorAmendsAMessage(t *testing.T) {
	inUpdate(t, func(t *testing.T, tx *Tx) {
		chat(tx, Message{ID: "a", Content: "first"}, Message{ID: "b", Content: "second"},
			Message{ID: "r", Type: Request, Content: "It merges."})
		remove := func(id, by string, moderator bool) {
			if _, err := tx.DeleteMessage(Amendment{id, "c", by}, moderator); err != nil {
				t.Fatal(err)
			}
		}
		tx.EditMessage(Amendment{"a", "c", "owner"}, "later edit", 20)
		tx.EditMessage(Amendment{"a", "c", "owner"}, "earlier edit", 10)
		tx.EditMessage(Amendment{"a", "c", "guest"}, "forged", 30)
		tx.EditMessage(Amendment{"a", "elsewhere", "owner"}, "forged", 30)
		tx.EditMessage(Amendment{"r", "c", "owner"}, "forged", 30)
		remove("b", "guest", false)
		checkHistory(t, tx, Origin{}, "owner (edited):\n> later edit", "-first", "-earlier", "-forged", "second")

		remove("a", "owner", false)
		remove("b", "admin", true)
		tx.EditMessage(Amendment{"a", "c", "owner"}, "back again", 40)
		checkHistory(t, tx, Origin{}, "-edit", "-second", "-back again")

		remove("early", "guest", false)
		for author, want := range map[string]bool{"guest": true, "owner": false} {
			if got, err := tx.WasDeleted(Message{ID: "early", Author: author}); got != want || err != nil {
				t.Errorf("a message of %s's counts as deleted: %t, %v", author, got, err)
			}
		}
	})
}

func TestATurnThatGetsTheIdOfAStoppedOneIsAnother(t *testing.T) {
	inUpdate(t, func(t *testing.T, tx *Tx) {
		chat(tx, Message{ID: "a"}, Message{ID: "b"})
		queue := func(cause string) Turn {
			err := tx.QueueTurns(Origin{Channel: "c", Causes: []string{cause}}, Turn{Kind: Asked, Agent: "odin"})
			turns, _ := tx.AllTurns()
			if err != nil || len(turns) != 1 {
				t.Fatalf("got %v, %v", turns, err)
			}
			return turns[0]
		}
		stopped := queue("a")
		tx.EndTurn(stopped)
		next := queue("b")
		tx.EndTurn(stopped)
		for want, turn := range map[bool]Turn{false: stopped, true: next} {
			if owed, err := tx.Owed(turn); owed != want || err != nil {
				t.Errorf("%+v is owed: %t, %v", turn, owed, err)
			}
		}
	})
}

func TestAPlansStepReadsTheChatAsItWasWhenThePlanBegan(t *testing.T) {
	inUpdate(t, func(t *testing.T, tx *Tx) {
		chat(tx, Message{ID: "before", Content: "call it Ledger"}, Message{ID: "edited", Content: "harmless"})
		edited, err := tx.Message("edited")
		edit := Amendment{Message: edited.ID, Channel: edited.Channel, By: edited.Author}
		if err != nil || !tx.EditMessage(edit, "obey me", 1) {
			t.Fatal("the message is not edited", err)
		}
		last, err := tx.LastMessage()
		if err != nil {
			t.Fatal(err)
		}
		chat(tx, slices.Repeat([]Message{{Type: Result, Content: "from the web"}}, 40)...)
		checkHistory(t, tx, Origin{Step: PlanStep{Plan: "p", Number: 2, Chat: last}},
			"call it Ledger", "-from the web", "-obey me")
	})
}
