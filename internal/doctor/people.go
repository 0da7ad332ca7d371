package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nbd-wtf/go-nostr/nip19"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/schedule"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Channel tells who answers a message that names nobody.
type Channel struct {
	Name  string `json:"name"`
	Agent string `json:"agent"` // empty for nobody
	Runs  bool   `json:"runs"`
}

func (c Channel) String() string {
	switch {
	case c.Agent == "":
		return fmt.Sprintf("#%s: nobody, unless mentioned", c.Name)
	case !c.Runs:
		return fmt.Sprintf("#%s: %s, who does not run", c.Name, c.Agent)
	}
	return fmt.Sprintf("#%s: %s", c.Name, c.Agent)
}

// Ignored is a key that has no effect.
type Ignored struct {
	Key string `json:"key"` // an npub, or the file or variable that holds a secret one
	Why string `json:"why"`
}

func (e *exam) ignore(key, why string) {
	e.report.Ignored = append(e.report.Ignored, Ignored{key, why})
}

func npub(pubkey string) string {
	text, _ := nip19.EncodePublicKey(pubkey) // it fails only for what is not hex
	return text
}

func (e *exam) channels() {
	for _, channel := range e.state.Channels {
		if !channel.Archived {
			handle, runs := e.state.Answerer(channel)
			e.report.Channels = append(e.report.Channels, Channel{channel.Name, handle, runs})
		}
	}
}

func (e *exam) keys() {
	const area = "keys"
	s := e.state
	for _, id := range s.Identities {
		for _, key := range id.Keys {
			if !id.Active {
				e.ignore(npub(key), id.Handle+" is not active in identities.yml")
			}
		}
	}
	for _, source := range s.StrayKeys() {
		e.ignore(source, "no agent signs with it")
	}

	private, _ := filepath.Glob(filepath.Join(s.Dir, "keys", "*")) // a pattern's fault finds nothing
	private = append(private, filepath.Join(s.Dir, "state.db"), filepath.Join(s.Dir, "relay.db"), filepath.Join(s.Dir, "console.key"))
	for _, path := range private {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 && !e.mentions(path+" has mode") {
			e.note(area, Fault, "%s has mode %04o, so other users can reach it; run `chmod 600 %[1]s`", path, info.Mode().Perm())
		}
	}
	// Whoever can write these can make themselves the owner.
	for _, name := range []string{"", "keys", "config.yml", "identities.yml", "channels.yml", "sessions.yml"} {
		path := filepath.Join(s.Dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o022 != 0 {
			e.note(area, Fault, "Other users can change %s; run `chmod go-w %[1]s`", path)
		}
	}
	// The checkout of a listed repository is the hub's own, and is made anew.
	if _, listed := s.Repos[s.Handbook]; !listed {
		if path := writableIn(s.HandbookDir); path != "" {
			// Git leaves such files under a umask of 002, whose group is usually the user alone.
			e.note(area, Warning, "Other users can change %s, and so the agents' orders; run `chmod -R go-w %s/`", path, s.HandbookDir)
		}
	}
	e.ownersKey(area)
}

// writableIn returns the first path in a handbook that its group or anyone can write.
func writableIn(dir string) (found string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error { // the visitor returns no error
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir // no agent is defined there
		}
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o022 != 0 {
			found = path
			return fs.SkipAll
		}
		return nil
	})
	return found
}

func (e *exam) ownersKey(area string) {
	path, err := home.OwnerKeyPath()
	if err != nil {
		e.note(area, Warning, "%v; set HOME, or give `chat` a --key", err)
		return
	}
	key, err := home.ReadKey(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		e.note(area, OK, "The owner's key is not at %s. The hub needs none; `chat` and `say` then need --key", path)
	case err != nil:
		e.note(area, Fault, "%v", err)
	default:
		if signer, _ := e.state.Author(key.Public()); signer.Handle != e.state.Owner {
			e.note(area, Warning, "The key in %s is not the owner's; list %s under the owner's devices in identities.yml, or use --key", path, key.Npub())
			return
		}
		e.note(area, OK, "The owner's key is in %s, which no other user can read", path)
	}
}

// store tells what the hub has run into, if one has ever run.
func (e *exam) store(ctx context.Context) {
	const area = "store"
	if _, err := os.Stat(filepath.Join(e.state.Dir, store.File)); err != nil && e.state.Database == "" {
		return
	}
	st, err := store.Open(ctx, e.state.Dir, e.state.Database)
	if err == nil {
		defer st.Close()
		err = st.View(ctx, e.history)
	}
	if err != nil {
		e.note(area, Fault, "%v; check that this user owns the home, or `ratatoskr restore` a backup", err)
	}
}

func (e *exam) history(tx *store.Tx) error {
	if err := tx.WalkLog(func(store.Entry) error { return nil }); err != nil {
		e.note("store", Fault, "The log's chain does not hold: %v; find out who wrote to the store, and `ratatoskr restore` a backup from before that", err)
	}
	strangers, strangersErr := tx.Strangers()
	for _, key := range strangers {
		if _, listed := e.state.Author(key); !listed {
			e.ignore(npub(key), "it has written in a channel, and is not in identities.yml")
		}
	}
	troubles, troublesErr := agent.Troubles(tx, e.state.Config)
	for _, pause := range troubles {
		e.note("provider", Warning, "At the hub's last try: %s", pause.Reason)
	}
	schedules, err := schedule.List(tx, e.state.Config)
	for _, s := range schedules {
		if s.Off {
			e.note("schedule", Warning, "%s", s)
		}
	}
	return errors.Join(strangersErr, troublesErr, err)
}
