package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/relay"
)

func TestAnOpenKeyIsFoundInAHomeWhosePathLooksLikeAPattern(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	dir := filepath.Join(t.TempDir(), "hub [2]")
	if _, err := home.Init(t.Context(), dir, ""); err != nil {
		t.Fatal(err)
	}
	stray := filepath.Join(dir, home.KeysDir, "stray")
	if err := errors.Join(os.WriteFile(stray, []byte(relay.NewKey().Nsec()), 0o600), os.Chmod(stray, 0o644)); err != nil {
		t.Fatal(err)
	}
	e := &exam{}
	if e.files(t.Context(), dir) {
		e.keys()
	}
	if !e.mentions("chmod 600 " + stray) {
		t.Errorf("the open key is not told of:\n%s", e.report)
	}
}
