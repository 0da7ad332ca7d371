package home

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/relay"
)

const maxKeyBytes = 1024

// OwnerKeyPath returns where the owner's secret key is kept on this machine. The
// path is outside the home folder, since the hub runs without that key.
func OwnerKeyPath() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder for the owner's key: %w", err)
	}
	return filepath.Join(dir, "ratatoskr", "owner.key"), nil
}

// ReadKey reads a file that holds one secret key, as an nsec or in hex. It
// refuses a file that other users can reach.
func ReadKey(path string) (relay.Key, error) {
	found := readKey(path)
	if found.err != nil {
		return relay.Key{}, found.err
	}
	return found.key, nil
}

// ConsoleKey returns a secret that stays on the machine of the home dir, and
// makes it first if there is none.
func ConsoleKey(dir string) ([]byte, error) {
	path := filepath.Join(dir, ConsoleKeyFile)
	if err := create(path, []byte(rand.Text())); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// A foundKey may have both a key and an error: a key that cannot be used is still
// a secret.
type foundKey struct {
	key    relay.Key
	source string // a path or a variable's name
	err    error
}

func readKey(path string) foundKey {
	info, err := os.Stat(path)
	if err != nil {
		return foundKey{source: path, err: err}
	}
	if !info.Mode().IsRegular() || info.Size() > maxKeyBytes {
		return foundKey{source: path, err: fmt.Errorf("%s is not a key file; it must hold one nsec or 64 hex digits", path)}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return foundKey{source: path, err: err}
	}
	found := parseKey(path, string(data))
	if mode := info.Mode().Perm(); mode&^0o600 != 0 {
		found.err = fmt.Errorf("%s has mode %04o, which is too open for a secret key; run `chmod 600 %s`", path, mode, path)
	}
	return found
}

func parseKey(source, text string) foundKey {
	key, err := relay.ParseKey(text)
	if err != nil {
		err = fmt.Errorf("%s holds no usable key: %w", source, err)
	}
	return foundKey{key, source, err}
}

// A keyring is every secret key that was found, whether or not an identity
// lists it.
type keyring struct {
	files   map[string]foundKey // by handle
	env     map[string]foundKey // by variable
	secrets []string
}

func readKeys(home string, seen stamps) keyring {
	k := keyring{files: map[string]foundKey{}, env: map[string]foundKey{}}
	dir := filepath.Join(home, KeysDir)
	seen.add(dir)
	entries, _ := os.ReadDir(dir) // if this fails, each key is reported as missing
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		seen.add(path)
		k.files[strings.ToLower(e.Name())] = k.remember(readKey(path))
	}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "NSEC_") && value != "" {
			k.env[name] = k.remember(parseKey(name, value))
		}
	}
	if path, err := OwnerKeyPath(); err == nil {
		seen.add(path)
		k.remember(readKey(path))
	}
	return k
}

func (k *keyring) remember(found foundKey) foundKey {
	if found.key != (relay.Key{}) && !slices.Contains(k.secrets, found.key.Hex()) {
		k.secrets = append(k.secrets, found.key.Nsec(), found.key.Hex())
	}
	return found
}

func (k *keyring) find(handle string) (foundKey, bool) {
	found, ok := k.env[keyVariable(handle)]
	if !ok {
		found, ok = k.files[handle]
	}
	return found, ok
}

// keep carries one key over from an earlier keyring.
func (k *keyring) keep(earlier keyring, handle string) {
	found, _ := earlier.find(handle)
	k.files[handle] = k.remember(found)
}

func keyVariable(handle string) string {
	return "NSEC_" + strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(handle))
}

// ensure returns the key of handle, and makes one in home if there is none.
func (k *keyring) ensure(home, handle string) (relay.Key, error) {
	if found, ok := k.find(handle); ok {
		return found.key, found.err
	}
	return ensureKey(filepath.Join(home, KeysDir, handle))
}

// ensureKey returns the key at path, and makes it first if there is none.
func ensureKey(path string) (relay.Key, error) {
	if err := create(path, []byte(relay.NewKey().Nsec()+"\n")); err != nil {
		return relay.Key{}, err
	}
	return ReadKey(path)
}
