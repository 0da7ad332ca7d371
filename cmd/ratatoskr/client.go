package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/files"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// hubStartWait is how long the terminal client waits for a hub that is starting.
const hubStartWait = 5 * time.Second

// clientFlags are shared by chat and say.
type clientFlags struct {
	Channel string `help:"The channel; the default is the hub's." placeholder:"NAME"`
	Key     string `help:"A file with the secret key to sign with; the default is the owner's." type:"path" placeholder:"FILE"`
}

// client is a person in one channel.
type client struct {
	cfg     *config.Config
	channel config.Channel
	me      relay.Identity
	url     string
	relay   *relay.Client
}

func (f clientFlags) open(dir homeDir) (*client, error) {
	cfg, err := dir.salvage()
	if err != nil {
		return nil, err
	}
	channel, err := findChannel(cfg, f.Channel)
	if err != nil {
		return nil, err
	}
	key, path, err := signingKey(f.Key)
	if err != nil {
		return nil, err
	}
	identity, ok := cfg.Author(key.Public())
	if !ok || !identity.Active {
		return nil, fmt.Errorf("the key in %s (%s) is not active in identities.yml, so the hub would ignore it; "+
			"add it there, or use --key", path, key.Npub())
	}
	url := relayURL(cfg, cfg.Listen)
	return &client{
		cfg: cfg, channel: channel, url: url, me: relay.Identity{Name: identity.Handle, Key: key},
		relay: relay.NewClient(url, relay.Options{Log: slog.New(slog.DiscardHandler)}),
	}, nil
}

// signingKey reads the file that --key names, or else the owner's key file.
func signingKey(flag string) (key relay.Key, path string, err error) {
	path = flag
	if path == "" {
		if path, err = home.OwnerKeyPath(); err != nil {
			return key, path, err
		}
	}
	if key, err = home.ReadKey(path); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no key at %s; name a file that holds yours with --key", path)
	}
	return key, path, err
}

// findChannel returns the open channel with a name. For an empty name it returns the hub's channel.
func findChannel(cfg *config.Config, name string) (config.Channel, error) {
	var open []string
	for _, channel := range cfg.Channels {
		if channel.Archived {
			continue
		}
		if name == "" && channel.DefaultAgent != "" && channel.DefaultAgent == cfg.Hub() {
			return channel, nil
		}
		open = append(open, channel.Name)
	}
	name = cmp.Or(name, "general")
	if channel, ok := cfg.Channel(name); ok && !channel.Archived {
		return channel, nil
	}
	return config.Channel{}, fmt.Errorf("there is no open channel %s; choose one with --channel: %s",
		name, strings.Join(open, ", "))
}

// chatMessage returns an unsigned event. Without its nonce, the same words twice
// in one second would be one event.
func chatMessage(channel, text string) nostr.Event {
	return nostr.Event{
		Kind: nostr.KindSimpleGroupChatMessage, CreatedAt: nostr.Now(), Content: text,
		Tags: nostr.Tags{{"h", channel}, {"nonce", rand.Text()}},
	}
}

// upload gives files to the hub, and returns the tags with which a message names them.
func (c *client) upload(ctx context.Context, paths []string) (tags nostr.Tags, err error) {
	if len(paths) > store.MaxFiles {
		return nil, fmt.Errorf("a message has at most %d files; send them in parts", store.MaxFiles)
	}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		data, err := files.Read(file)
		file.Close()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		f, err := files.Upload(ctx, webURL(c.cfg.Listen).String(), c.me.Key, data)
		if err != nil {
			return nil, fmt.Errorf("the hub did not take %s (%w), so nothing was sent; "+
				"is `ratatoskr up` running on this machine?", path, err)
		}
		f.Name = filepath.Base(path)
		tags = append(tags, files.Tag(c.cfg.WebURL(), f))
	}
	return tags, nil
}

// send posts text and returns the message's id.
func (c *client) send(ctx context.Context, text string, tags ...nostr.Tag) (string, error) {
	if limit := c.cfg.Limits.MessageBytes; len(text) > limit {
		return "", fmt.Errorf("the message has %d bytes, and limits.message_bytes is %d; send it in parts", len(text), limit)
	}
	ev := chatMessage(c.channel.ID, text)
	ev.Tags = append(ev.Tags, tags...)
	if err := c.me.Key.Sign(&ev); err != nil {
		return "", err
	}
	for deadline := time.Now().Add(hubStartWait); ; time.Sleep(100 * time.Millisecond) {
		err := c.relay.Publish(ctx, c.me, ev)
		if err == nil {
			return ev.ID, nil
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return "", fmt.Errorf("the relay at %s did not take the message (%w); is `ratatoskr up` running?", c.url, err)
		}
	}
}

// unanswered waits until the hub has read a message, and returns an error if
// nothing will follow from it. The hub records that only in its log. If the store is elsewhere or
// unreadable, unanswered returns nil and the caller has to rely on its time-out.
func (c *client) unanswered(ctx context.Context, id string) error {
	for _, e := range c.awaitEntries(ctx, id) {
		if e.Kind == store.Unanswered {
			return fmt.Errorf("the message is sent, but %s", e.Text)
		}
	}
	return nil
}

func (c *client) awaitEntries(ctx context.Context, id string) []store.Entry {
	if _, err := os.Stat(filepath.Join(c.cfg.Dir, store.SQLiteFile)); err != nil && c.cfg.Database == "" {
		return nil
	}
	st, err := store.Open(ctx, c.cfg.Dir, c.cfg.Database)
	if err != nil {
		return nil
	}
	defer st.Close()
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		entries, err := store.Get(ctx, st, func(tx *store.Tx) ([]store.Entry, error) { return tx.Entries(id) })
		if err != nil || len(entries) > 0 {
			return entries
		}
	}
	return nil
}
