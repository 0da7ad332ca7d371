package doctor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nbd-wtf/go-nostr/nip19"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Ignored is a key that has no effect.
type Ignored struct {
	Key string `json:"key"` // an npub, or the file or variable that holds a secret key
	Why string `json:"why"`
}

func (e *exam) ignore(key, why string) {
	e.report.Ignored = append(e.report.Ignored, Ignored{key, why})
}

func npub(pubkey string) string {
	text, _ := nip19.EncodePublicKey(pubkey) // it fails only for a key that is not hex
	return text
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

	private, _ := fs.Glob(os.DirFS(s.Dir), home.KeysDir+"/*") // it fails only for a bad pattern
	for _, name := range append(private, store.SQLiteFile, home.RelayFile, home.ConsoleKeyFile) {
		path := filepath.Join(s.Dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 && !e.mentions(path+" has mode") {
			e.note(area, Fault, "%s has mode %04o, so other users can reach it; run `chmod 600 %[1]s`",
				path, info.Mode().Perm())
		}
	}
	// Whoever can write these files can make themselves the owner.
	for _, name := range append([]string{"", home.KeysDir}, home.ConfigFiles()...) {
		path := filepath.Join(s.Dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o022 != 0 {
			e.note(area, Fault, "Other users can change %s; run `chmod go-w %[1]s`", path)
		}
	}
	// The checkout of a listed repository is the hub's own, and is made anew.
	if _, listed := s.Repos[s.Handbook]; !listed {
		if path := writableIn(s.HandbookDir); path != "" {
			// Git leaves such files under a umask of 002, whose group is usually the user alone.
			e.note(area, Warning, "Other users can change %s, and so the agents' orders; run `chmod -R go-w %s/`",
				path, s.HandbookDir)
		}
	}
	e.ownersKey(area)
}

// writableIn returns the first path in a handbook that its group or anyone can write.
func writableIn(dir string) (found string) {
	// The visitor returns no error, so neither does the walk.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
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
			e.note(area, Warning, "The key in %s is not the owner's; "+
				"list %s under the owner's devices in identities.yml, or use --key", path, key.Npub())
			return
		}
		e.note(area, OK, "The owner's key is in %s, which no other user can read", path)
	}
}
