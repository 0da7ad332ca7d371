package main

import (
	"context"
	"fmt"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/pipeline"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type keyFlag struct {
	Key string `help:"A file with the owner's secret key, to sign approvals with." type:"path" placeholder:"FILE"`
}

// terminal runs the owner's commands on the store, with no relay, whether or
// not a hub is running. It uses the chat's markers, so the same rules hold.
type terminal struct {
	*hub
	keyFile string
	shown   map[string]int // how many log entries have been printed, by cause
}

func openTerminal(ctx context.Context, dir homeDir, key keyFlag) (*terminal, error) {
	if _, err := dir.load(); err != nil {
		return nil, err
	}
	h, err := openHub(ctx, dir, warnings())
	return &terminal{hub: h, keyFile: key.Key, shown: map[string]int{}}, err
}

// act records text as a message from the terminal, runs fn for it, and returns its id. With no key the message is
// unsigned and can approve nothing. Whoever can write the store needs no key to start or stop work.
func (t *terminal) act(
	ctx context.Context, text string, key *relay.Key, fn func(*store.Tx, marker.Caller) error,
) (string, error) {
	state := t.home.Refresh(ctx)
	caller := marker.Caller{State: state, Actor: state.Owner}
	ev := chatMessage(store.Terminal, text)
	ev.ID = ev.GetID()
	if key != nil {
		if err := key.Sign(&ev); err != nil {
			return "", err
		}
		caller.Signed = &ev
	}
	m := store.Message{
		ID: ev.ID, Channel: store.Terminal, Author: caller.Actor, CreatedAt: time.Now().Unix(), Content: text,
	}
	caller.Origin = m.Origin()
	return m.ID, t.store.Update(ctx, func(tx *store.Tx) error {
		tx.AddMessage(m)
		return fn(tx, caller)
	})
}

// command runs a marker, prints the marker's posts, and returns the message's id.
func (t *terminal) command(ctx context.Context, text string, key *relay.Key) (string, error) {
	id, err := t.act(ctx, text, key, func(tx *store.Tx, caller marker.Caller) error {
		return t.table.Parse(text).Try(tx, caller)
	})
	if err != nil {
		return "", err
	}
	return id, t.show(ctx, id)
}

// show prints what has followed from a message since the last call.
func (t *terminal) show(ctx context.Context, cause string) error {
	entries, err := store.Get(ctx, t.store, func(tx *store.Tx) ([]store.Entry, error) { return tx.Entries(cause) })
	if err != nil {
		return err
	}
	for _, e := range entries[t.shown[cause]:] {
		if e.Kind == pipeline.Step && e.Actor != "" {
			e.Text = e.Actor + ": " + e.Text
		}
		if e.Kind == pipeline.Step || e.Kind == store.Said {
			fmt.Println(e.At.Format(time.TimeOnly), printable(prose.Scrub(e.Text, t.secrets(t.home.State()))))
		}
	}
	t.shown[cause] = len(entries)
	return nil
}

// skip keeps what a session has said so far from being printed again.
func (t *terminal) skip(ctx context.Context, s store.Session) error {
	return t.store.View(ctx, func(tx *store.Tx) error {
		entries, err := tx.Entries(s.Origin.Cause())
		t.shown[s.Origin.Cause()] = len(entries)
		return err
	})
}

func (t *terminal) ownersKey() (relay.Key, error) {
	key, path, err := signingKey(t.keyFile)
	if err != nil {
		return key, err
	}
	state := t.home.State()
	if signer, _ := state.Author(key.Public()); signer.Handle != state.Owner {
		return key, fmt.Errorf("the key in %s is not the owner's; name the owner's key file with --key", path)
	}
	return key, nil
}
