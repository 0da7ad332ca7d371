package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox/registry"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func getsItsSettings(f *fixture) {
	elsewhere := f.TempDir()
	testenv.Write(f, elsewhere, testenv.Files{"ca.pem": "certificate "})
	f.Env = []string{"LANG=C", "WORDS=$HOME `a`"}
	f.Registries = registry.Settings{
		Env: []string{"CA=" + elsewhere + "/ca.pem"}, Readable: []string{elsewhere + "/ca.pem"},
		Files: map[string][]byte{".config/uv/uv.toml": []byte("index ")}, Cargo: []byte("source"),
	}
	f.allows(`cat "$CA" ~/.config/uv/uv.toml "$CARGO_HOME/config.toml"`, "certificate index source")
	f.allows(`echo "$LANG $WORDS"`, "C $HOME `a`")
	f.Registries = registry.Settings{}
	f.denies(`cat "$CARGO_HOME/config.toml"`)
	f.denies("env | grep -e ^NO_COLOR= -e ^TERM= -e ^CI= -e ^GIT_")
}

func leavesNoCredential(f *fixture) {
	const token = "made-up-token-1"
	// A set-up leaves this one when the hub is killed during it.
	testenv.Write(f, f.Cache, testenv.Files{"earlier": token})
	time.Sleep(20 * time.Millisecond) // files are stamped by a coarse clock
	f.Registries = registry.Settings{Env: []string{"TOKEN=" + token}, Secrets: []string{token, "admin"}}
	r := f.run(`echo "admin $TOKEN"; printf %s made-up; sleep 0.05; echo -token-1
		mkdir "$GOPATH"; echo "a${TOKEN}b" >"$GOPATH/log"; chmod 400 "$GOPATH/log"; touch -t 200101010000 "$GOPATH/log"
		{ head -c 1048585 /dev/zero; echo $TOKEN; } >large; ln -s "$TOKEN" link; mkfifo pipe; exit 1`)
	stars := strings.Repeat("*", len(token))
	want := fmt.Sprintf("admin %s\n%[1]s\n\n[A credential was blanked in large, link, earlier, go/log.]\n", stars)
	if r.Output != want {
		f.Errorf("got %q, want %q", r.Output, want)
	}
	must(f, filepath.WalkDir(f.home, func(path string, entry fs.DirEntry, err error) error {
		text, _ := os.Readlink(path)
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			text = string(data)
		}
		if strings.Contains(text, token) {
			f.Errorf("%s holds the credential", path)
		}
		return err
	}))
	f.allows(`cat "$GOPATH/log"`, "a"+stars+"b")
}

func TestALinkInTheCacheDoesNotLeadTheHubOutOfIt(t *testing.T) {
	cache, outside := t.TempDir(), t.TempDir()
	must(t, os.Symlink(outside, cache+"/cargo"))
	if err := writeCargoSettings(cache, []byte("source")); err == nil || exists(outside+"/config.toml") {
		t.Errorf("got %v, want a refusal", err)
	}
}
