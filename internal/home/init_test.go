package home_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const starterFleet = "architect bouwer odin reviewer"

// newDir returns the path of a home that is not there, for a new user.
func newDir(t testing.TB) string {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	return filepath.Join(t.TempDir(), "home")
}

func initHome(t testing.TB, dir, npub string) home.Report {
	t.Helper()
	report, err := home.Init(t.Context(), dir, npub)
	must(t, err)
	return report
}

func newHome(t testing.TB) string {
	t.Helper()
	dir := newDir(t)
	initHome(t, dir, "")
	return dir
}

func open(t testing.TB, dir string) *home.Home {
	t.Helper()
	h, err := home.Open(t.Context(), dir, nil)
	must(t, err)
	return h
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func read(t testing.TB, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(data)
}

// expect checks who can chat, and that the problems are just those that hold
// the given words.
func expect(t testing.TB, s *home.State, fleet string, problems ...string) {
	t.Helper()
	var handles []string
	for _, a := range s.Fleet() {
		handles = append(handles, a.Handle)
	}
	equal(t, strings.Join(handles, " "), fleet)
	if len(s.Problems) != len(problems) {
		t.Fatalf("got problems %q, want %q", s.Problems, problems)
	}
	for i, want := range problems {
		if !strings.Contains(s.Problems[i], want) {
			t.Errorf("got problem %q, want %q", s.Problems[i], want)
		}
	}
}

func TestInit(t *testing.T) {
	dir := newDir(t)
	testenv.Write(t, os.Getenv("HOME"), testenv.Files{".gitconfig": "[commit]\ngpgsign = true\n"})
	equal(t, home.Exists(dir), false)
	report := initHome(t, dir, "")
	equal(t, home.Exists(dir), true)
	equal(t, strings.Join(report.Created, " "),
		"config.yml identities.yml channels.yml sessions.yml handbook keys/architect keys/bouwer "+
			"keys/odin keys/orchestrator keys/reviewer")

	s := open(t, dir).State()
	expect(t, s, starterFleet)
	owner, err := home.ReadKey(report.OwnerKey)
	must(t, err)
	author, _ := s.Author(owner.Public())
	equal(t, []string{author.Handle, s.Owner, s.Hub(), s.Escalation}, []string{"owner", "owner", "odin", "escalatie"})
	equal(t, s.Types["research"].Starters, []string{"owner", "odin"})
	equal(t, len(s.Secrets()), 12)
	equal(t, testenv.Git(t, s.HandbookDir, "status", "--porcelain", "--branch"), "## main")
	for name, mode := range map[string]os.FileMode{".": 0o700, "keys": 0o700, "keys/odin": 0o600} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		equal(t, info.Mode().Perm(), mode)
	}

	identities := read(t, dir, "identities.yml")
	equal(t, initHome(t, dir, ""), home.Report{Created: []string{}})
	equal(t, len(initHome(t, dir, relay.NewKey().Npub()).Notes), 1)
	equal(t, read(t, dir, "identities.yml"), identities)

	second := t.TempDir()
	initHome(t, second, "")
	_, sameOwner := open(t, second).State().Author(owner.Public())
	equal(t, sameOwner, true)
}

func TestInitWithAnOwner(t *testing.T) {
	dir, owner := newDir(t), relay.NewKey()
	for _, bad := range []string{owner.Nsec(), owner.Npub()[:50], "me"} {
		if _, err := home.Init(t.Context(), dir, bad); err == nil || strings.Contains(err.Error(), owner.Nsec()) {
			t.Errorf("got %v", err)
		}
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("a refused init left a folder")
	}
	equal(t, initHome(t, dir, owner.Npub()).OwnerKey, "")
	author, _ := open(t, dir).State().Author(owner.Public())
	equal(t, author.Handle, "owner")
	made, _ := os.ReadDir(os.Getenv("HOME"))
	equal(t, len(made), 0)
}

func TestInitFinishesAHalfMadeHome(t *testing.T) {
	for _, missing := range []string{"handbook", "handbook/.git", "identities.yml", "channels.yml sessions.yml config.yml",
		"identities.yml sessions.yml handbook keys/reviewer"} {
		t.Run(missing, func(t *testing.T) {
			dir := newHome(t)
			key := read(t, dir, "keys/odin")
			for name := range strings.FieldsSeq(missing) {
				must(t, os.RemoveAll(filepath.Join(dir, name)))
			}
			testenv.Write(t, dir, testenv.Files{".init-handbook/.git/index.lock": ""})
			equal(t, home.Exists(dir), missing == "handbook/.git")

			var wg sync.WaitGroup
			for range 2 {
				wg.Go(func() {
					_, err := home.Init(t.Context(), dir, "")
					equal(t, err, nil)
				})
			}
			wg.Wait()
			s := open(t, dir).State()
			expect(t, s, starterFleet)
			equal(t, []string{s.Hub(), read(t, dir, "keys/odin")}, []string{"odin", key})
			equal(t, testenv.Git(t, s.HandbookDir, "status", "--porcelain", "--branch"), "## main")
		})
	}
}

func TestInitKeepsWhatTheOwnerBrought(t *testing.T) {
	dir, clerk := newDir(t), relay.NewKey()
	brought := testenv.Files{
		"config.yml": "handbook: ../book\n",
		"identities.yml": "identities:\n  me: {role: human, status: active, npub: " + relay.NewKey().Npub() + "}\n" +
			"  clerk: {role: orchestrator, status: active, npub: " + clerk.Npub() + "}\n",
		"channels.yml":                 "channels: {escalatie: {id: a}}",
		"keys/clerk":                   clerk.Hex(),
		"../book/docs/agents/scout.md": scout,
	}
	testenv.Write(t, dir, brought)
	equal(t, initHome(t, dir, "").Created, []string{"sessions.yml", "keys/scout"})
	for name, text := range brought {
		equal(t, strings.HasPrefix(read(t, dir, name), text), true)
	}
	s := open(t, dir).State()
	expect(t, s, "scout")
	equal(t, s.Types["research"].Starters, []string{"me"})
}
