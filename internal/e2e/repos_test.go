package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// undetectable is a repository whose commands only its README tells.
var undetectable = testenv.Files{
	"README.md":  "Run `sh prepare.sh`, then `sh check.sh`.\n",
	"prepare.sh": "echo preparing; echo yes >prepared\n",
	"check.sh": "[ -f prepared ] || { echo not prepared; exit 1; }\n" +
		"printf 'TAP version 13\\n1..3\\nok 1 - a\\nok 2 - b\\nok 3 - c # SKIP\\n'\n",
}

// listWith lists a new repository called shop, with more settings, and returns its path.
func (h *hub) listWith(settings string) string {
	repo := filepath.Join(h.t.TempDir(), "shop")
	must(h.t, os.Rename(testenv.Repo(h.t, undetectable), repo))
	h.add("config.yml", fmt.Sprintf("sandbox: %s\nrepos:\n  shop: # mine\n    url: %q\n%s",
		sandboxSetting(h.t), repo, settings))
	return repo
}

func TestRepoAddVerifies(t *testing.T) {
	const tap = `printf 'TAP version 13\n1..2\n%s\n%s\n'`
	for name, tt := range map[string]struct {
		setup, test, outcome, says string
	}{
		"counted":     {"sh prepare.sh", "sh check.sh", "passed", "2 passed, 0 failed, 1 skipped"},
		"not counted": {"", "true", "passed", "does not show that any test ran"},
		"red": {"", fmt.Sprintf(tap, "ok 1 - a", "not ok 2 - b") + "; exit 1", "failed",
			"1 passed, 1 failed, 0 skipped"},
		"all skipped": {"", fmt.Sprintf(tap, "ok 1 - a # SKIP", "ok 2 - b # SKIP"), "no-tests",
			"0 passed, 0 failed, 2 skipped"},
		"no command": {"", "", "no-tests", "there is no test command"},
		"bad set-up": {"echo no such package; exit 3", "true", "setup-failed", "> no such package"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHub(t, nil)
			repo := h.listWith(fmt.Sprintf("    setup: %q\n    test: %q\n", tt.setup, tt.test))
			out, status := h.try("repo", "add", "--verify", repo)
			contains(t, out, "Listed shop", tt.says)
			equal(t, "success", status == 0, tt.outcome == "passed")

			data, _ := h.command(t.Context(), "repo", "add", "--verify", "--json", repo).Output()
			var report struct {
				Name     string
				Verified struct{ Outcome string }
			}
			must(t, json.Unmarshal(data, &report))
			equal(t, "report", report.Name+" "+report.Verified.Outcome, "shop "+tt.outcome)
		})
	}
}

func TestVerifyingShowsProgressAndDelaysNoAnswer(t *testing.T) {
	h := newHub(t, nil)
	h.allow("sleep")
	repo := h.listWith("    setup: echo fetching; sleep 600\n    test: sh check.sh\n")

	var screen syncBuffer
	cmd := h.command(t.Context(), "repo", "add", "--verify", repo)
	cmd.Stderr = &screen
	must(t, cmd.Start())
	eventually(t, "a line of the set-up", func() bool { return strings.Contains(screen.String(), "  fetching\n") })
	must(t, cmd.Process.Signal(os.Interrupt))
	equal(t, "an interrupted run succeeds", cmd.Wait() == nil, false)

	h.up()
	id := h.owner.say("general", "!repo add "+repo)
	contains(t, h.result(id, 1, "done").Content, "Listed shop", "in the background")
	contains(t, h.run("status"), "set-up and tests of shop")
	h.owner.say("general", "!stop")
	h.result(id, 2, "stopped")

	h.replace("config.yml", "echo fetching; sleep 600", "sh prepare.sh")
	contains(t, h.owner.ask("!repo add "+repo, "result, result").last().Content, "2 passed, 0 failed, 1 skipped")
}

func suggestion(setup, test string) modeltest.Call {
	return toolCall("SubmitCommands", map[string]string{"setup": setup, "test": test})
}

func TestRepoSetupWritesWhatWorkedOnAYes(t *testing.T) {
	const token = "tok-6f1d2c9ab37e4405"
	showsToken := `echo "token: [$NPM_TOKEN]"; exit 1`
	h := newHub(t, when("not prepared", making(suggestion("sh prepare.sh", "sh check.sh")),
		when("token: []", making(suggestion("true", "sh check.sh")),
			func(r request) reply {
				if len(r.Results) == 0 {
					return reply{Calls: []modeltest.Call{bash(`read -r line <README.md; echo "$line [$NPM_TOKEN]"`)}}
				}
				return reply{Calls: []modeltest.Call{suggestion(showsToken, "sh check.sh")}}
			})))
	h.env = append(h.env, "NPM_TOKEN="+token)
	guest := h.enrol("guest", "mens")
	h.listWith("    setup_credentials: [NPM_TOKEN]\n")
	before := h.read("config.yml")
	h.up()

	contains(t, guest.ask("!repo setup shop", "refusal").text(), "only for the owner")
	contains(t, h.owner.ask("!repo setup blog", "refusal").text(), "not listed")
	id, request := h.owner.request("!repo setup shop")
	contains(t, request.Content, "setup: sh prepare.sh\ntest: sh check.sh",
		"2 passed, 0 failed, 1 skipped", "setup_credentials")
	contains(t, h.model.Requests()[1].Results[0].Text, "then `sh check.sh`. []")
	lacks(t, string(h.lastCall().Body), token, "!repo setup blog")
	equal(t, "config.yml before the yes", h.read("config.yml"), before)

	h.kill()
	h.up()
	h.yes(request)
	h.result(id, 1, "done")
	equal(t, "calls", h.calls(), 4)
	equal(t, "config.yml", h.read("config.yml"),
		strings.Replace(before, "# mine\n", "# mine\n    setup: sh prepare.sh\n    test: sh check.sh\n", 1))
	h.run("audit")
}

func TestRepoSetupEndsWithNothingWritten(t *testing.T) {
	for name, tt := range map[string]struct {
		agent script
		calls int
		says  string
	}{
		"no test runs": {making(suggestion("true", `printf 'TAP version 13\n1..1\nok 1 - a # SKIP\n'`)), 3,
			"no commands worked in 3 tries"},
		"malformed": {making(suggestion("true", "a\nb")), 3, "malformed"},
		"gives up":  {always("It needs a Fortran compiler."), 1, "> It needs a Fortran compiler."},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHub(t, tt.agent)
			h.listWith("")
			before := h.read("config.yml")
			contains(t, h.up().build("!repo setup shop", "failed").Content, tt.says)
			equal(t, "calls", h.calls(), tt.calls)
			equal(t, "config.yml", h.read("config.yml"), before)
		})
	}
}

func TestRepoSetupAsksAtItsCapAndHeedsANo(t *testing.T) {
	h := newHub(t, when("not prepared", making(suggestion("sh prepare.sh", "sh check.sh")), func(request) reply {
		return reply{Calls: []modeltest.Call{suggestion("true", "sh check.sh")}, OutputTokens: 150}
	}))
	h.listWith("limits: {usd_per_session: 0.001}\n")
	before := h.read("config.yml")
	h.up()

	id, toSpend := h.owner.request("!repo setup shop")
	contains(t, toSpend.Content, "times its cap")
	h.yes(toSpend)
	h.owner.ask("!no "+h.nth(id, "approval", 2).tag("approval"), "receipt")
	h.result(id, 1, "stopped")
	equal(t, "config.yml", h.read("config.yml"), before)
}
