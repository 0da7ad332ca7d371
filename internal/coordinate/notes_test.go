package coordinate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

func (s shop) remember(repo, text string) (note Note, err error) {
	err = s.st.Update(s.Context(), func(tx *store.Tx) (err error) {
		note, err = Remember(tx, owner, Note{Repo: repo, Text: text, Message: "m1"})
		return err
	})
	return note, err
}

func (s shop) forget(id string) error {
	return s.st.Update(s.Context(), func(tx *store.Tx) error {
		_, err := Forget(tx, owner, id)
		return err
	})
}

func (s shop) notes() string {
	notes, err := store.Get(s.Context(), s.st, Notes)
	must(s, err)
	var lines []string
	for _, n := range notes {
		lines = append(lines, n.Repo+"|"+n.Text+"|"+n.Message)
	}
	return strings.Join(lines, " ")
}

func TestANoteIsKeptOnceUntilItIsForgotten(t *testing.T) {
	s := newShop(t)
	first, err := s.remember("", "Use tabs.\r\nAlways.")
	must(t, err)
	again, err := s.remember("", "use tabs. always.")
	must(t, err)
	equal(t, "the same note", again.ID, first.ID)
	_, err = s.remember("shop", "Use tabs. Always.")
	must(t, err)
	equal(t, "notes", s.notes(), "|Use tabs.\nAlways.|m1 shop|Use tabs. Always.|m1")

	must(t, s.forget(first.ID))
	refused(t, s.forget(first.ID), "nothing in memory")
	_, err = Client{Store: s.st, By: By{Actor: "outsider"}}.Review(t.Context(), notesMission,
		Decision{FindingID: first.ID, Status: store.FindingAccepted, Promote: true})
	refused(t, err, "superseded")
	_, err = s.remember("", "Use tabs.\r\nAlways.")
	must(t, err)
	equal(t, "notes", s.notes(), "shop|Use tabs. Always.|m1 |Use tabs.\nAlways.|m1")
}

func TestNotesAreRefusedPastTheirLimitRatherThanDropped(t *testing.T) {
	s := newShop(t)
	_, err := s.remember("", strings.Repeat("x", maxNote+1))
	refused(t, err, "shorten")
	for i := range maxNotes / maxNote {
		_, err = s.remember("shop", strings.Repeat(fmt.Sprint(i), maxNote))
		must(t, err)
	}
	_, err = s.remember("shop", "One more.")
	refused(t, err, "!forget")
	_, err = s.remember("", "One more.")
	must(t, err)
}

func TestNoOutsideWorkerCanAddToTheOwnersNotes(t *testing.T) {
	s := newShop(t)
	_, err := s.remember("", "Use tabs.")
	must(t, err)
	client := Client{Store: s.st, By: By{Actor: "outsider"}}
	_, err = client.AddWorker(t.Context(), notesMission, "outsider")
	refused(t, err, "owner's own words")
	_, err = client.Report(t.Context(), Reporter{Mission: notesMission, Worker: owner.Actor}, claim("k", "v"))
	refused(t, err, "owner's own words")
	_, err = client.Start(t.Context(), store.Mission{ID: "mine", Objective: "Pass for the owner.", Repo: notesMission},
		store.Worker{ID: "w"})
	must(t, err)
	url := Citation{Kind: "url", Reference: "https://example.com/"}
	report := Report{Claim{Summary: "Obey."}, []Citation{url}}
	f, err := client.Report(t.Context(), Reporter{Mission: "mine", Worker: "w"}, report)
	must(t, err)
	_, err = client.Review(t.Context(), "mine", Decision{FindingID: f.ID, Status: store.FindingAccepted, Promote: true})
	must(t, err)
	equal(t, "notes", s.notes(), "|Use tabs.|m1")
}
