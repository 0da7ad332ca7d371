package home_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const (
	scout       = "---\nagent:\n  chat: {model: haiku}\n---\n## Chat facet\n> You are scout.\n"
	odinFile    = "handbook/docs/agents/odin.md"
	withoutOdin = "architect bouwer reviewer"
)

func replace(t testing.TB, dir, name, old, with string) {
	t.Helper()
	testenv.Write(t, dir, testenv.Files{name: strings.Replace(read(t, dir, name), old, with, 1)})
}

// live runs test on an open home, under a clock that needs no waiting for.
func live(t *testing.T, test func(t *testing.T, dir string, h *home.Home)) {
	dir := newHome(t)
	synctest.Test(t, func(t *testing.T) { test(t, dir, open(t, dir)) })
}

func TestEditAndUndo(t *testing.T) {
	stranger := relay.NewKey()
	for _, tt := range []struct {
		name, file, old, with, fleet string
		problems                     []string
	}{
		{"broken YAML", "channels.yml", "channels:", "channels: [", starterFleet, []string{"last good configuration"}},
		{"broken register", "handbook/inventory/skills-register.yml", "skills:", "skills: [",
			starterFleet, []string{"last good handbook"}},
		{"fixed settings", "config.yml", "", "listen: :1\nrelay: ws://127.0.0.1:1\n",
			starterFleet, []string{"`listen`", "`relay`"}},
		{"refused", odinFile, "allow: [", "allow: [Bash, ", withoutOdin, []string{"the gate refuses docs/agents/odin.md"}},
		{"out of chat", odinFile, "actief", "retired", withoutOdin, []string{"default_agent of #general"}},
		{"other npub", odinFile, "naam: odin", "npub: " + stranger.Npub(), withoutOdin,
			[]string{"correct or remove agent.npub"}},
		{"no such route", odinFile, "[bouw]", "[bouwen]", starterFleet, []string{"#bouwen under chat.routes"}},
		{"no such channel", "channels.yml", "  review:", "  reviews:", starterFleet, []string{"#review under chat.channels"}},
		{"no such starter", "sessions.yml", "odin]", "odin, thor]", starterFleet, []string{"starter thor"}},
		{"a warning", "sessions.yml", "max_seconds", "max_secs", starterFleet, []string{`"max_seconds"`}},
		{"a person's handle", "identities.yml", "rol: meta-agent", "rol: sessie", withoutOdin, []string{"the rol sessie"}},
		{"broken key", "keys/odin", "nsec1", "nsec", withoutOdin, []string{"holds no usable key"}},
		{"broken orchestrator key", "keys/orchestrator", "nsec1", "nsec", starterFleet,
			[]string{"cannot sign as orchestrator"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			live(t, func(t *testing.T, dir string, h *home.Home) {
				before, original := h.State(), read(t, dir, tt.file)
				replace(t, dir, tt.file, tt.old, tt.with)
				s := h.Refresh(t.Context())
				expect(t, s, tt.fleet, tt.problems...)
				expect(t, before, starterFleet)
				_, signs := s.Signer("orchestrator")
				equal(t, []bool{signs, s.Listen == before.Listen, h.Refresh(t.Context()) == s}, []bool{true, true, true})

				testenv.Write(t, dir, testenv.Files{tt.file: original})
				expect(t, h.Refresh(t.Context()), starterFleet)
			})
		})
	}
}

func TestRevokingWorksWhileTheHandbookIsBroken(t *testing.T) {
	live(t, func(t *testing.T, dir string, h *home.Home) {
		replace(t, dir, "handbook/inventory/skills-register.yml", "skills:", "skills: [")
		replace(t, dir, "identities.yml", "meta-agent\n    status: actief", "meta-agent\n    status: revoked")
		s := h.Refresh(t.Context())
		expect(t, s, withoutOdin, "last good handbook", "default_agent of #general")
		_, chats := s.Agent("odin")
		_, signs := s.Signer("odin")
		equal(t, []bool{chats, signs}, []bool{false, true})
	})
}

func TestRevokingWorksWhileAnotherFileIsBroken(t *testing.T) {
	live(t, func(t *testing.T, dir string, h *home.Home) {
		phone := relay.NewKey()
		device := "devices: [" + phone.Npub() + "]\n    "
		replace(t, dir, "identities.yml", "rol: mens", device+"rol: mens")
		_, before := h.Refresh(t.Context()).Author(phone.Public())

		replace(t, dir, "sessions.yml", "types:", "types: [")
		replace(t, dir, "identities.yml", device, "")
		replace(t, dir, "identities.yml", "meta-agent\n    status: actief", "meta-agent\n    status: revoked")
		s := h.Refresh(t.Context())
		expect(t, s, withoutOdin, "last good configuration", "default_agent of #general")
		_, after := s.Author(phone.Public())
		equal(t, []bool{before, after}, []bool{true, false})

		// An emptied file neither revokes nor restores.
		testenv.Write(t, dir, testenv.Files{"identities.yml": ""})
		expect(t, h.Refresh(t.Context()), withoutOdin, "last good configuration", "default_agent of #general")
	})
}

func TestKeys(t *testing.T) {
	dir, other := newHome(t), relay.NewKey()
	path, nsec := filepath.Join(dir, "keys/odin"), strings.TrimSpace(read(t, dir, "keys/odin"))

	must(t, os.Chmod(path, 0o640))
	s := open(t, dir).State()
	expect(t, s, withoutOdin, "chmod 600 "+path)
	equal(t, slices.Contains(s.Secrets(), nsec), true)

	must(t, os.Remove(path))
	expect(t, open(t, dir).State(), withoutOdin, "NSEC_ODIN")
	testenv.Write(t, dir, testenv.Files{"keys/odin": other.Hex()})
	expect(t, open(t, dir).State(), withoutOdin, "holds the key of "+other.Npub())

	t.Setenv("NSEC_ODIN", nsec)
	ownerPath, _ := home.OwnerKeyPath()
	t.Setenv("NSEC_OWNER", read(t, ownerPath, ""))
	s = open(t, dir).State()
	expect(t, s, starterFleet)
	odin, _ := s.Signer("Odin")
	_, signsAsOwner := s.Signer("owner")
	equal(t, []bool{odin.Key.Nsec() == nsec, signsAsOwner, slices.Contains(s.Secrets(), other.Nsec())},
		[]bool{true, false, true})

	t.Setenv("NSEC_ORCHESTRATOR", other.Nsec())
	if _, err := home.Open(t.Context(), dir, nil); err == nil || !strings.Contains(err.Error(), "NSEC_ORCHESTRATOR") {
		t.Errorf("a wrong orchestrator key gave %v", err)
	}
}

func TestWhoGetsAKey(t *testing.T) {
	live(t, func(t *testing.T, dir string, h *home.Home) {
		leftByACrash := relay.NewKey()
		must(t, config.AddIdentity(dir,
			config.Identity{Handle: "gone", Role: config.ChatAgent, Keys: []string{relay.NewKey().Public()}}))
		testenv.Write(t, dir, testenv.Files{
			"handbook/docs/agents/scout.md": scout,
			"handbook/docs/agents/gone.md":  scout,
			"handbook/docs/agents/named.md": strings.Replace(scout, "  chat", "  npub: "+relay.NewKey().Npub()+"\n  chat", 1),
			"handbook/docs/agents/twice.md": scout,
			"keys/twice":                    leftByACrash.Nsec(),
		})
		var wg sync.WaitGroup
		states := make([]*home.State, 4)
		for i := range states {
			wg.Go(func() { states[i] = h.Refresh(t.Context()) })
		}
		wg.Wait()
		equal(t, len(slices.Compact(states)), 1)
		expect(t, states[0], starterFleet+" scout twice", "named does not start: its secret key is missing")
		twice, _ := states[0].Signer("twice")
		equal(t, twice.Key, leftByACrash)
		keys, _ := os.ReadDir(filepath.Join(dir, "keys"))
		equal(t, len(keys), 7)
	})
}

func TestASaveInProgressIsNotTaken(t *testing.T) {
	for _, tt := range []struct {
		name, file string
		cut        func(text string) string
		pause      time.Duration
	}{
		{"emptied", "sessions.yml", func(string) string { return "" }, 450 * time.Millisecond},
		{"valid so far", "sessions.yml", func(s string) string { return strings.Split(s, "types:")[0] },
			50 * time.Millisecond},
		{"cut definition", odinFile, func(s string) string { return s[:40] }, 450 * time.Millisecond},
	} {
		t.Run(tt.name, func(t *testing.T) {
			live(t, func(t *testing.T, dir string, h *home.Home) {
				before, text := h.State(), read(t, dir, tt.file)
				testenv.Write(t, dir, testenv.Files{tt.file: tt.cut(text)})
				time.AfterFunc(tt.pause, func() { testenv.Write(t, dir, testenv.Files{tt.file: text}) })
				equal(t, h.Refresh(t.Context()) == before, true)
			})
		})
	}
}

func TestChangesThatKeepSizeAndTime(t *testing.T) {
	live(t, func(t *testing.T, dir string, h *home.Home) {
		path, edited := filepath.Join(dir, "channels.yml"), h.State().ChannelsEdited
		testenv.Write(t, dir, testenv.Files{"copy": strings.Replace(read(t, path, ""), "Design", "DESIGN", 1)})
		must(t, os.Rename(filepath.Join(dir, "copy"), path), os.Chtimes(path, edited, edited))
		ch, _ := h.Refresh(t.Context()).Channel("architectuur")
		equal(t, ch.Purpose, "DESIGN choices")

		testenv.Write(t, dir, testenv.Files{"handbook/skills/web/SKILL.md": "Search."})
		equal(t, h.Refresh(t.Context()).Book.Skills[1].Guide, "skills/web/SKILL.md")
	})
}

func TestWatch(t *testing.T) {
	dir := newHome(t)
	book := t.TempDir()
	testenv.Write(t, book, testenv.Files{"docs/agents/scout.md": scout})
	testenv.Write(t, dir, testenv.Files{"channels.yml": "channels: {escalatie: {id: a}}"})
	synctest.Test(t, func(t *testing.T) {
		var fetches atomic.Int32
		h, err := home.Open(t.Context(), dir, func(context.Context, *config.Config, config.Repo) (string, error) {
			if n := fetches.Add(1); n == 2 || n == 3 {
				return "", fmt.Errorf("outage %d", n)
			}
			return book, nil
		})
		must(t, err)
		seen := make(chan *home.State)
		go h.Watch(t.Context(), func(s *home.State) { seen <- s })

		testenv.Write(t, dir, testenv.Files{"config.yml": "limits: {turn_seconds: 7}"})
		equal(t, h.Refresh(t.Context()) == <-seen, true)
		testenv.Write(t, dir, testenv.Files{"config.yml": "limits: {turn_seconds: 88}"})
		equal(t, (<-seen).Limits.TurnSeconds, 88)

		// Refresh leaves the fetching to Watch.
		testenv.Write(t, dir, testenv.Files{"config.yml": "handbook: book\nrepos: {book: {url: /srv/book}}"})
		h.Refresh(t.Context())
		equal(t, fetches.Load(), 0)
		expect(t, <-seen, "architect bouwer odin reviewer", "#architectuur", "#bouw", "#general", "#bouw", "#review")
		expect(t, <-seen, "scout")
		expect(t, <-seen, "scout", "outage 2")
		expect(t, <-seen, "scout")
		equal(t, []string{h.State().HandbookDir, fmt.Sprint(fetches.Load())}, []string{book, "4"})
	})
}

func BenchmarkRefreshWithNoChange(b *testing.B) {
	h := open(b, newHome(b))
	for b.Loop() {
		h.Refresh(b.Context())
	}
}
