package home

import (
	"cmp"
	"context"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"
	"github.com/nbd-wtf/go-nostr/nip19"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/handbook"
)

//go:embed starter
var starter embed.FS

const starterHub = "odin"

// Report says what Init did.
type Report struct {
	Created  []string // paths in the home folder; empty if the home was complete
	OwnerKey string   // path of the owner's secret key, if this run made it or listed it
	Notes    []string // what the owner may have expected and did not happen
}

// Exists reports whether dir needs no Init. A home that exists may still have
// faults, which Open names.
func Exists(dir string) bool {
	if !exists(filepath.Join(dir, IdentitiesFile)) || !exists(filepath.Join(dir, ChannelsFile)) {
		return false
	}
	if isFilled(filepath.Join(dir, handbookDir)) {
		return true // the settings are not consulted, which spares every command a load
	}
	cfg, err := config.Load(dir)
	return err != nil || !lacksHandbook(cfg)
}

// Init writes whatever dir lacks of a working home, and overwrites nothing. The
// owner is ownerNpub or, if that is empty, the key at OwnerKeyPath, which Init
// makes if need be.
func Init(ctx context.Context, dir, ownerNpub string) (Report, error) {
	owner, err := parseOwner(ownerNpub)
	if err != nil {
		return Report{}, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return Report{}, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Report{}, err
	}
	lock := flock.New(filepath.Join(dir, ".init.lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return Report{}, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	defer lock.Close()

	in := setup{dir: dir, owner: owner}
	before := contents(dir)
	err = in.run(ctx)
	in.Created = slices.DeleteFunc(contents(dir), func(name string) bool { return slices.Contains(before, name) })
	return in.Report, err
}

// parseOwner returns the public key in hex. Its errors never quote the input.
func parseOwner(npub string) (string, error) {
	key := strings.ToLower(strings.TrimSpace(npub))
	switch {
	case npub == "":
		return "", nil
	case strings.HasPrefix(key, "nsec1"):
		return "", errors.New("the owner's key is a secret key (nsec); give the public one, which starts with npub1")
	case strings.HasPrefix(key, "npub1"):
		if _, value, err := nip19.Decode(key); err == nil {
			key, _ = value.(string)
		}
	}
	if raw, err := hex.DecodeString(key); err != nil || len(raw) != 32 {
		return "", errors.New("the owner's key is not a public key; copy the whole npub")
	}
	return key, nil
}

// contents lists the parts of a home that are in dir.
func contents(dir string) []string {
	names := append(ConfigFiles(), handbookDir)
	keys, _ := os.ReadDir(filepath.Join(dir, KeysDir)) // absent in a new home
	for _, e := range keys {
		names = append(names, filepath.Join(KeysDir, e.Name()))
	}
	return slices.DeleteFunc(names, func(name string) bool { return !isFilled(filepath.Join(dir, name)) })
}

// A setup is one run of Init.
type setup struct {
	Report
	dir   string
	owner string // public key in hex, or empty
}

// run places the handbook last, because Exists takes the handbook as the sign that all
// the other steps are done.
func (in *setup) run(ctx context.Context) error {
	if !Exists(in.dir) {
		if err := os.Chmod(in.dir, 0o700); err != nil {
			return err
		}
	}
	err := errors.Join(in.write(SettingsFile, blanks{}), in.write(ChannelsFile, blanks{}), in.writeIdentities())
	if err != nil {
		return err
	}
	cfg, err := config.Load(in.dir)
	if err != nil {
		return fmt.Errorf("fix this in %s, then run `ratatoskr init` again:\n%w", in.dir, err)
	}
	if id, _ := cfg.Author(in.owner); in.owner != "" && id.Handle != cfg.Owner {
		in.Notes = append(in.Notes, fmt.Sprintf("The given key is not the owner's, "+
			"because identities.yml already had one. To use it, put it under %s there.", cfg.Owner))
	}
	if cfg, err = enrolFleet(cfg); err != nil {
		return err
	}
	if err := in.write(sessionsFile, blanks{Owner: cfg.Owner, Hub: cfg.Hub()}); err != nil {
		return err
	}
	return placeHandbook(ctx, cfg)
}

// blanks are what the starter files leave open.
type blanks struct {
	Owner, Hub                  string // handles
	OwnerKey, OrchestratorKey   string // in hex
	OwnerNpub, OrchestratorNpub string
	Today                       string
}

// NewID is called from the starter channels.yml.
func (blanks) NewID() string { return uuid.NewString() }

func (in *setup) write(name string, b blanks) error {
	t, err := template.ParseFS(starter, "starter/"+name)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := t.Execute(&text, b); err != nil {
		return err
	}
	return create(filepath.Join(in.dir, name), []byte(text.String()))
}

func (in *setup) writeIdentities() error {
	if exists(filepath.Join(in.dir, IdentitiesFile)) {
		return nil
	}
	if in.owner == "" {
		path, err := OwnerKeyPath()
		if err != nil {
			return fmt.Errorf("%w; give the owner's npub with --owner", err)
		}
		key, err := ensureKey(path)
		if err != nil {
			return err
		}
		in.owner, in.OwnerKey = key.Public(), path
	}
	keys := readKeys(in.dir, stamps{})
	orchestrator, err := keys.ensure(in.dir, "orchestrator")
	if err != nil {
		return err
	}
	npub, err := nip19.EncodePublicKey(in.owner)
	if err != nil {
		return err
	}
	return in.write(IdentitiesFile, blanks{
		OwnerKey: in.owner, OwnerNpub: npub,
		OrchestratorKey: orchestrator.Public(), OrchestratorNpub: orchestrator.Npub(),
		Today: time.Now().Format(time.DateOnly),
	})
}

// enrolFleet lists the agents of the handbook that the home has or is about to
// get, and returns the configuration that results. A handbook that is a repository
// or cannot be read is left to Open.
func enrolFleet(cfg *config.Config) (*config.Config, error) {
	if _, listed := cfg.Repos[cfg.Handbook]; listed {
		return cfg, nil
	}
	fsys := handbook.Starter()
	if !lacksHandbook(cfg) {
		fsys = os.DirFS(cfg.Handbook)
	}
	if book, err := handbook.Load(fsys); err == nil {
		s := State{Config: cfg, Book: book, keys: readKeys(cfg.Dir, stamps{})}
		if err := s.enrol(cmp.Or(cfg.Hub(), starterHub)); err != nil {
			return nil, err
		}
	}
	return config.Load(cfg.Dir)
}
