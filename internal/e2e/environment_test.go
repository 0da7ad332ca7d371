package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// runningFirst is an executor that runs a command, and then does its work.
func runningFirst(command string) script {
	return func(r request) reply {
		if len(r.Results) == 0 {
			return reply{Calls: []modeltest.Call{bash(command)}}
		}
		return honest(r)
	}
}

// firstResult is what the executor was told of that command.
func (h *hub) firstResult() string {
	for _, r := range h.model.Requests() {
		if roleOf(r) == "executor" && len(r.Results) > 0 {
			return r.Results[0].Text
		}
	}
	return ""
}

func TestOnlyTheSetUpGetsAListedCredential(t *testing.T) {
	const token = "made-up-token-1"
	h := newHub(t, crew{"executor": runningFirst(`export; cat ~/.npmrc *.local`)}.script)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusForbidden)
		case strings.HasSuffix(r.URL.Path, "/info/refs"):
			fmt.Fprintf(w, "%s\trefs/heads/private\n", strings.Repeat("1", 40))
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(registry.Close)
	h.allow("cat")
	user := t.TempDir()
	testenv.Write(t, user, testenv.Files{
		"git":   fmt.Sprintf("[http %q]\nextraHeader = Authorization: Bearer %s\n", registry.URL, token),
		"npmrc": "//npm.test/:_authToken=unlisted-token-2\n",
	})
	h.env = append(h.env, "GIT_CONFIG_GLOBAL="+user+"/git", "NPM_CONFIG_USERCONFIG="+user+"/npmrc")
	o := h.listGreeter("auto", testenv.Files{
		"setup.sh": "git ls-remote " + registry.URL + "/dep >dep.local && " +
			"{ cat ~/.gitconfig ~/.npmrc >careless.local; true; }",
		"tests/greet.sh": `[ "$(sh greet.sh)$NO_COLOR" = "$GREETING" ] && ! [ -e ~/.gitconfig ]`,
	})
	h.replace("config.yml", ", test:", fmt.Sprintf(
		", env: {GREETING: hello}, setup: sh setup.sh, setup_inputs: setup.sh, setup_credentials: %q, test:", user+"/git"))
	h.up().build(dispatch, "done")

	equal(t, "the merge", o.changed(), "bye.sh")
	contains(t, h.firstResult(), "GREETING=", "refs/heads/private", `extraheader = "****`)
	lacks(t, h.firstResult(), token, "unlisted-token-2")
	h.stop()
	must(t, filepath.WalkDir(h.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if text, _ := os.ReadFile(path); strings.Contains(string(text), token) {
				t.Errorf("%s holds the credential", path)
			}
		}
		return err
	}))
}

func TestAChangedSetUpGetsCredentialsOnlyAfterAYes(t *testing.T) {
	const token = "made-up-token-3"
	h := newHub(t, crew{
		"scout":    briefing("trivial", new(byeAnd("wanted", "docs/"))),
		"executor": making(writeBye, write("wanted", "two\n"), handIn),
	}.script)
	var mu sync.Mutex
	var served []string // the paths that were asked for with the token
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token || !strings.HasSuffix(r.URL.Path, "/info/refs") {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		served = append(served, r.URL.Path)
		fmt.Fprintf(w, "%s\trefs/heads/private\n", strings.Repeat("1", 40))
	}))
	t.Cleanup(registry.Close)
	fetched := func() string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(served, " ")
	}
	user := t.TempDir()
	testenv.Write(t, user, testenv.Files{
		"git": fmt.Sprintf("[http %q]\nextraHeader = Authorization: Bearer %s\n", registry.URL, token),
	})
	h.env = append(h.env, "GIT_CONFIG_GLOBAL="+user+"/git")
	o := h.listGreeter("auto", testenv.Files{
		"wanted": "one\n", "setup.sh": "read -r name <wanted; git ls-remote " + registry.URL + "/$name >dep.local",
		"docs/AGENTS.md": "Write docs in verse.\n", "tests/AGENTS.md": "Write tests in prose.\n",
	})
	h.replace("config.yml", ", test:", fmt.Sprintf(
		", setup: sh setup.sh, setup_inputs: [setup.sh, wanted], setup_credentials: %q, test:", user+"/git"))

	id, request := h.up().owner.request(dispatch)
	contains(t, request.Content, "an agent has changed what it installs (wanted)", "+two")
	contains(t, fetched(), "/one/")
	lacks(t, fetched(), "/two/")
	contains(t, h.owner.ask("!yes", "refusal").text(), "must be named")
	h.yes(request)
	h.result(id, 1, "done")
	contains(t, fetched(), "/two/")
	equal(t, "merged", o.changed(), "bye.sh wanted")
	equal(t, "runs", h.cast(), "scout momus executor auditor")

	// An executor gets the guides on the way to its files.
	contains(t, h.runsOf("executor")[0].System, "Write in the shell.", "Write docs in verse.")
	lacks(t, h.runsOf("executor")[0].System+h.runsOf("scout")[0].System, "Write tests in prose.")
}
