package console

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// sealFile holds a secret of the hub's machine. The store knows a link or a cookie
// only by a digest under it, so whoever can write the store, as a worker can,
// still cannot make a way in.
const sealFile = "console.key"

// sealed returns the digest under which the store of the home dir knows a secret.
func sealed(dir, secret string) (string, error) {
	if err := makeSeal(dir); err != nil {
		return "", err
	}
	key, err := os.ReadFile(filepath.Join(dir, sealFile))
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(secret))
	return hex.EncodeToString(mac.Sum(nil)), err
}

func makeSeal(dir string) error {
	path := filepath.Join(dir, sealFile)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return renameio.WriteFile(path, []byte(rand.Text()), 0o600, renameio.WithTempDir(dir))
}
