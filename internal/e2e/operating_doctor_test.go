package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/doctor"
	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/server"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// examine returns the doctor's report, with single spaces.
func (h *hub) examine(wantStatus int) string {
	h.t.Helper()
	out, status := h.try("doctor")
	if status != wantStatus {
		h.t.Errorf("doctor: exit %d, want %d\n%s", status, wantStatus, out)
	}
	return strings.Join(strings.Fields(out), " ")
}

// listsModels is a provider whose clock is ahead, and which fails the test if it
// is asked for anything that costs money.
func listsModels(t *testing.T, key string, ahead time.Duration) string {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		equal(t, "the request", req.Method+" "+req.URL.Path, "GET /v1/models")
		w.Header().Set("Date", time.Now().Add(ahead).UTC().Format(http.TimeFormat))
		if req.Header.Get("Authorization") != "Bearer "+key {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"data": [{"id": "claude-haiku-5-5"}, {"id": "claude-opus-5-5"}]}`)
	}))
	t.Cleanup(s.Close)
	return s.URL
}

func TestTheDoctorPassesAHealthyHub(t *testing.T) {
	h := newHub(t, nil)
	h.add("config.yml", "providers:\n"+provider("main", "anthropic", listsModels(t, modelKey, 0)))
	h.listShop("true", greeter)
	gone := h.enrol("gone", "mens")
	h.setStatus("gone", "revoked")
	h.write("keys/spare", relay.NewKey().Nsec())
	h.up().owner.ask("!help", "notice")

	contains(t, h.examine(0), "0 faults", "ok provider main",
		"warning provider main does not list claude-sonnet-5-5, which",
		"lets in all 5", "ok forge shop: plain git", "ok clock This machine's clock agrees",
		"#general: odin", "#escalatie: nobody", gone.id.Key.Npub()+": gone is not active", "keys/spare: no agent signs")
	var report doctor.Report
	must(t, json.Unmarshal([]byte(h.run("doctor", "--json")), &report))
	equal(t, "healthy", report.Healthy, true)
	equal(t, "the first channel", report.Channels[0], doctor.Channel{Name: "general", Agent: "odin", Runs: true})
}

func TestTheDoctorTellsEachFaultWithItsFix(t *testing.T) {
	h := newHub(t, nil)
	h.add("config.yml", "providers:\n"+provider("main", "openai", listsModels(t, "another key", time.Hour)+"/v1")+
		provider("away", "anthropic", "http://"+freeAddr(t))+"  - {kind: claude-code}\n")
	github := h.useGitHub()
	h.listOnGitHub(github, "shop", testenv.Repo(t, greeter))
	github.Override("GET /repos/acme/shop/commits/{sha}/check-runs",
		githubtest.Refuse(http.StatusForbidden, "Resource not accessible by personal access token"))
	github.Override("GET /repos/acme/shop", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-OAuth-Scopes", "gist, read:org")
		fmt.Fprint(w, `{"default_branch": "main", "permissions": {"push": true}}`)
	})
	h.add("config.yml", "  lost: {url: nowhere.git}\n")
	h.replace("config.yml", "sandbox: "+sandboxSetting(t), "sandbox: none")
	h.replace("channels.yml", "default_agent: bouwer", "default_agnet: bouwer")
	h.write("handbook/docs/agents/scribe.md", definition("scribe", "You write."))
	must(t, errors.Join(os.Chmod(h.dir+"/keys/architect", 0o644), os.Chmod(h.dir+"/config.yml", 0o666)))
	h.write("console.key", "")
	must(t, errors.Join(os.Chmod(h.dir+"/console.key", 0o644), os.Chmod(h.dir+"/channels.yml", 0o620),
		os.Chmod(h.dir+"/handbook/docs/agents/scribe.md", 0o620)))

	got := h.examine(1)
	contains(t, got, "chmod 600 "+h.dir+"/console.key", "chmod go-w "+h.dir+"/channels.yml",
		"chmod -R go-w "+h.dir+"/handbook")
	contains(t, got, "fault provider main refuses the key; set MODEL_KEY",
		"fault provider away cannot be reached", "install Claude Code",
		"fault clock This machine's clock is ", "set the time by NTP",
		"warning forge shop: The token lacks the scope repo", "may not read check runs", "fault forge lost: ",
		"warning sandbox There is no sandbox", "warning files channels.yml:", `"default_agent"`,
		"scribe is not in identities.yml",
		"chmod go-w "+h.dir+"/config.yml", "#architectuur: architect, who does not run")
	equal(t, "mentions of the open key", strings.Count(got, "chmod 600 "+h.dir+"/keys/architect"), 1)
	lacks(t, got, modelKey, forgeToken)
	lacks(t, h.read("identities.yml"), "scribe")
	for _, r := range github.Requests() {
		equal(t, "the method for "+r.Path, r.Method, http.MethodGet)
	}

	h.add("config.yml", "relya: x\n")
	contains(t, h.examine(1), "A hub cannot start", `the nearest known one is "relay"`)
}

func TestTheDoctorProvesADenial(t *testing.T) {
	h := newHub(t, nil)
	setting := sandboxSetting(t)
	h.add("config.yml", "sandbox: "+setting+"\n") // with no bwrap on PATH
	want := map[string][]string{
		"auto": {"ok sandbox landlock ran a command, and denied it", "warning sandbox Landlock is weaker", "Unix sockets"},
		"none": {"warning sandbox There is no sandbox"},
	}
	contains(t, h.examine(1), append(want[setting], "fault provider no model is configured")...)
}

func TestTheDoctorTriesEachKeyOnAnOutsideRelay(t *testing.T) {
	h := newHub(t, nil)
	admin, bouwer := h.as("orchestrator").id, h.as("bouwer").id
	var closed atomic.Bool
	outside, err := server.Open(t.Context(), filepath.Join(t.TempDir(), "relay.db"), server.Options{
		Log: slog.New(slog.DiscardHandler),
		Access: func(pubkey string) server.Access {
			switch {
			case pubkey == admin.Key.Public():
				return server.Admin
			case pubkey == bouwer.Key.Public() && closed.Load():
				return server.Stranger
			}
			return server.Member
		},
	})
	must(t, err)
	web := httptest.NewServer(outside)
	defer web.Close()
	defer outside.Close()
	h.url = "ws" + strings.TrimPrefix(web.URL, "http")
	h.add("config.yml", "relay: "+h.url+"\n")
	contains(t, h.examine(1), "shows no members of #general", admin.Key.Npub(), "agrees with that of the relay")

	h.up()
	stranger := &user{hub: h, id: relay.Identity{Name: "stranger", Key: relay.NewKey()}}
	client, general := h.owner.connect(), h.owner.channelID("general")
	must(t, client.AddMember(t.Context(), admin, general, stranger.id.Key.Public()))
	stranger.say("general", "hello")
	h.owner.sync("general")
	h.stop()
	must(t, client.RemoveMember(t.Context(), admin, general, h.as("odin").id.Key.Public()))
	closed.Store(true)
	contains(t, h.examine(1), "fault relay the relay refuses to sign in bouwer ("+bouwer.Key.Npub(), "#general lacks odin",
		stranger.id.Key.Npub()+": it has written in a channel")
}
