package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// schedule lists one that comes each leap day, and so only when a test has it miss a run.
func (h *hub) schedule(name, command string) {
	if !strings.Contains(h.read("config.yml"), "schedules:") {
		h.add("config.yml", "schedules:\n")
	}
	h.add("config.yml", fmt.Sprintf("  %s: {cron: '0 3 29 2 *', channel: general, command: %q}\n", name, command))
}

// missRuns makes it twenty years since a schedule ran, once its last run is counted.
func (h *hub) missRuns(name string) {
	h.t.Helper()
	st, err := store.Open(h.t.Context(), h.dir, "")
	must(h.t, err)
	defer st.Close()
	eventually(h.t, "the schedule to rest", func() (rests bool) {
		must(h.t, st.Update(h.t.Context(), func(tx *store.Tx) error {
			last, err := tx.Latest("schedule/"+name, 1)
			rests = len(last) > 0 && last[0].Kind != "due" && last[0].Kind != "missed"
			if rests {
				e := last[0]
				e.Kind, e.Cause = "missed", ""
				e.Data = fmt.Sprintf(`{"since":"%d-01-01T00:00:00Z"`, tx.Now.Year()-20) + e.Data[strings.IndexByte(e.Data, ','):]
				tx.Log(e)
			}
			return err
		}))
		return rests
	})
	if h.process != nil {
		h.owner.sync("bouw") // a hub at rest is slow to notice another process's write
	}
}

func (h *hub) metrics() string {
	resp, err := http.Get("http://" + h.addr + "/metrics")
	must(h.t, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	must(h.t, err)
	return string(page)
}

func TestAMissedScheduleRunsOnceThroughAKill(t *testing.T) {
	busy := newGate()
	h := newHub(t, busy.holding(inSession, answers()))
	h.env = append(h.env, "RATATOSKR_LOG_FORMAT=json", "RATATOSKR_LOG_LEVEL=info")
	h.schedule("news", "!sessie research What about walruses?")
	h.up().owner.ask("!schedules", "notice")
	h.stop()
	h.missRuns("news")
	h.up()
	busy.awaitCall(h)
	h.kill()
	busy.open()
	h.up()

	cause := h.owner.hear("general", "The schedule news runs").tag("cause")
	got := h.owner.expect(cause, "notice, receipt, odin result")
	contains(t, got.text(), "It was due on", "report on: ", "walruses")
	eventually(t, "the run to be counted", func() bool {
		return strings.Contains(h.output.String(), `"kind":"counted","actor":"schedule:news"`)
	})
	contains(t, h.owner.ask("!why "+got.last().tag("session"), "notice").text(),
		"from schedule:news", "by config.yml", "0 failures")
	equal(t, "runs", strings.Count(h.owner.sync("general").text(), "The schedule news runs"), 1)
	h.run("audit")

	page := h.metrics()
	contains(t, page, "# TYPE ratatoskr_sessions_ended_total counter\n",
		`ratatoskr_sessions_ended_total{outcome="done"} 1`+"\n",
		"ratatoskr_ready 1\n", `ratatoskr_schedule_failures{schedule="news"} 0`,
		`ratatoskr_provider_in_trouble{provider="main"} 0`)
	lacks(t, page, "ratatoskr_spent_usd_total 0\n")
	lacks(t, page+h.output.String(), "walruses", modelKey)
	for line := range strings.Lines(h.output.String()) {
		if strings.Contains(line, "decision") && !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestAFailingScheduleGoesOffAloudAndTheDigestSaysSo(t *testing.T) {
	h := newHub(t, always(" "))
	guest := h.enrol("guest", "mens")
	h.schedule("news", "!sessie research Anything?")
	h.schedule("morning", "!digest")
	h.up()
	quiet := h.owner.ask("!digest", "notice").last()
	contains(t, quiet.Content, "Nothing waits")
	equal(t, "rings", quiet.tag("p"), "")
	guest.ask("!digest", "refusal")
	for range 3 {
		h.missRuns("news")
	}
	equal(t, "rings", h.owner.hear("escalatie", "news is switched off").tag("p"), h.owner.id.Key.Public())
	contains(t, h.metrics(), `ratatoskr_schedule_failures{schedule="news"} 3`)

	_, request := h.owner.request("!close channel review")
	calls := h.calls()
	h.missRuns("morning")
	digest := h.owner.hear("general", "This waits for you")
	contains(t, digest.Content, "Approval "+request.tag("approval")+" in #general",
		"(research: Anything?) failed", "`!schedule on news`")
	equal(t, "rings", digest.tag("p"), h.owner.id.Key.Public())
	equal(t, "model calls for the digest", h.calls()-calls, 0)

	guest.ask("!schedule on news", "refusal")
	h.owner.ask("!schedule on news", "receipt")
	lacks(t, h.owner.ask("!digest", "notice").text(), "is off", "Nothing waits")
	contains(t, h.owner.ask("!schedule on news", "refusal").text(), "on already")
}

func TestABuildGoesOnInARestoredHome(t *testing.T) {
	busy := newGate()
	hasResults := func(r request) bool { return len(r.Results) > 0 }
	h := newHub(t, crew{"executor": busy.holding(hasResults, func(r request) reply {
		switch {
		case strings.Contains(r.Prompt, "You have worked on this before") && len(r.Results) == 0:
			return making(bash("git status --short && git rev-parse --absolute-git-dir"))(r)
		case len(r.Results) == 0:
			return making(writeBye)(r)
		}
		return making(handIn)(r)
	})}.script)
	o := h.listGreeter("auto", nil)
	h.up()
	id := h.owner.say("general", dispatch)
	busy.awaitCall(h) // bye.sh is written, and in no commit
	file := filepath.Join(t.TempDir(), "backup.tar.gz")
	h.run("backup", file)
	h.kill()
	busy.open()

	out, status := h.try("restore", file)
	equal(t, "exit status", status, 1)
	contains(t, out, "is not empty")
	must(t, os.RemoveAll(h.dir))
	h.dir = filepath.Join(filepath.Dir(h.dir), "moved")
	h.env = append(h.env, "RATATOSKR_HOME="+h.dir)
	h.run("restore", file)
	h.up()

	contains(t, h.result(id, 1, "done").Content, "Merged into main")
	equal(t, "merged", o.changed(), "bye.sh")
	equal(t, "runs of the planner", len(h.runsOf("planner")), 1)
	equal(t, "git works in the restored worktree", slices.ContainsFunc(h.model.Requests(), func(r request) bool {
		return len(r.Results) > 0 && strings.Contains(r.Results[0].Text, "?? bye.sh\n"+h.dir+"/work/")
	}), true)
	h.run("audit")
}

func TestRetentionSparesWhatIsRecentOrOpen(t *testing.T) {
	h := newHub(t, nil).up()
	_, request := h.owner.request("!close channel review")
	h.stop()
	open := request.tag("session")
	h.add("config.yml", "retention: {transcript_days: 30, worktree_days: 2}\n")
	ages := map[string]int{
		"transcripts/" + open + "/a.txt": 99, "transcripts/recent/a.txt": 99, "transcripts/recent/b.txt": 29,
		"transcripts/stale/a.txt":  31,
		"work/" + open + ".todo/a": 99, "work/recent/a": 1, "work/stale/a": 3,
	}
	for name, days := range ages {
		testenv.Write(t, h.dir, testenv.Files{name: "x"})
		path, then := filepath.Join(h.dir, name), time.Now().AddDate(0, 0, -days)
		must(t, os.Chtimes(path, then, then))
		must(t, os.Chtimes(filepath.Dir(path), then, then))
	}
	there := func(name string) bool {
		_, err := os.Stat(filepath.Join(h.dir, name))
		return err == nil
	}
	h.up()
	eventually(t, "the sweep", func() bool { return !there("transcripts/stale") })
	for name := range ages {
		equal(t, name+" is kept", there(name), !strings.Contains(name, "stale"))
	}
}

func TestCompletion(t *testing.T) {
	h := newHub(t, nil)
	for words, want := range map[string]string{
		"do": "doctor", "--home up sessions s": "show stop", "backup --j": "--json",
		"completion ": "bash zsh fish", "up --log-format = ": "text json",
	} {
		got := h.run(append([]string{"complete"}, strings.Split(words, " ")...)...)
		equal(t, words, strings.Join(strings.Fields(got), " "), want)
	}
	_, status := h.try("complete", "restore", "")
	equal(t, "exit status where a file is wanted", status, 1)
	contains(t, h.run("completion", "bash"), "complete -o default -F _ratatoskr ratatoskr")
}

func TestABrokenLogIsToldAndRestoredOnlyOnRequest(t *testing.T) {
	h := newHub(t, nil)
	h.up().owner.ask("!help", "notice")
	h.stop()
	st, err := store.Open(t.Context(), h.dir, "")
	must(t, err)
	must(t, st.Update(t.Context(), func(tx *store.Tx) error {
		tx.Log(store.Entry{Stream: store.HubStream, Text: "a decision"})
		return nil
	}))
	_, err = st.Pool().Exec(`UPDATE log SET text = 'another'`)
	must(t, err)
	must(t, st.Close())
	contains(t, h.examine(1), "fault store The log's chain", "was changed")

	file := t.TempDir() + "/backup.tar.gz"
	out, status := h.try("backup", file)
	equal(t, "backup's exit status", status, 1)
	contains(t, out, "FAULT: `ratatoskr restore` will refuse", "was changed", "not sound")

	must(t, os.RemoveAll(h.dir))
	out, status = h.try("restore", file)
	equal(t, "restore's exit status", status, 1)
	contains(t, out, "nothing was restored", "--accept-broken-log")
	contains(t, h.run("restore", file, "--accept-broken-log"), "FAULT: ", "was changed")
	h.up().owner.ask("!help", "notice")
}
