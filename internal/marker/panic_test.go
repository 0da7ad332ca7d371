package marker

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

func TestAHandlerThatPanicsIsARefusal(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	st, err := store.Open(t.Context(), t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()

	table := NewTable(nil, Row{Usage: "!boom", Who: Owner, Run: func(tx *store.Tx, c Call) error {
		tx.Post(c.Say(store.Receipt, "Half done."))
		return tx.Try(func() error { panic("out of range") })
	}})
	cfg := &config.Config{Owner: "owner",
		Identities: []config.Identity{{Handle: "owner", Role: config.Person, Active: true}}}
	var posts []store.Post
	err = st.Update(t.Context(), func(tx *store.Tx) (err error) {
		table.Parse("!boom").Run(tx, Caller{State: &home.State{Config: cfg}, Actor: "owner"})
		posts, err = tx.TakeDrafts()
		return err
	})
	if err != nil || len(posts) != 1 || posts[0].Type != store.Refusal ||
		!strings.Contains(posts[0].Text, "a bug in Ratatoskr (out of range)") {
		t.Errorf("got %+v, %v; want only a refusal", posts, err)
	}
	if !strings.Contains(log.String(), "panic_test.go") {
		t.Errorf("the log has no stack: %s", &log)
	}
}
