package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

var sessionStarted = regexp.MustCompile(`Session (\w+) started`)

// checkout is a person's own repository, which is not listed.
func (h *hub) checkout() string {
	h.add("config.yml", "sandbox: "+sandboxSetting(h.t)+"\n")
	return testenv.Repo(h.t, greeter)
}

func TestRunAsksAtTheTerminalAndStopsWithoutOne(t *testing.T) {
	h := newHub(t, crew{"executor": when("louder", making(write("bye.sh", "echo bye # BYE\n"), handIn), honest)}.script)
	dir := h.checkout()

	out, status := h.try("run", dir, "Say", "goodbye")
	equal(t, "exit status", status, 1)
	session := sessionStarted.FindStringSubmatch(out)[1]
	contains(t, out, "scout: the task is standard", "todo bye is verified", "audit on ",
		"needs a terminal", "`ratatoskr sessions resume "+session+"`")
	contains(t, testenv.Git(t, dir, "branch"), "ratatoskr/build-"+session)
	equal(t, "commits", testenv.Git(t, dir, "rev-list", "--count", "main"), "1")

	h.up() // the hub leaves a terminal's sessions alone
	resume := h.command(t.Context(), "sessions", "resume", session)
	terminal, err := pty.Start(resume)
	must(t, err)
	defer terminal.Close()
	var screen syncBuffer
	go terminal.WriteTo(&screen) //nolint:errcheck // the copy ends with the program
	for i, answer := range []string{"yes, but later", "no louder", "yes"} {
		eventually(t, "the question", func() bool { return strings.Count(screen.String(), "Type yes") > i })
		_, err := terminal.WriteString(answer + "\n")
		must(t, err)
	}
	must(t, resume.Wait())
	equal(t, "the merged file", testenv.Git(t, dir, "show", "HEAD:bye.sh"), "echo bye # BYE")
	equal(t, "the checkout's status", testenv.Git(t, dir, "status", "--short"), "")
	contains(t, h.run("audit"), "1 signed approval")
	equal(t, "posts in the chat", len(h.owner.sync("escalatie")), 0)
}

func TestARunThatWasKilledIsResumedOrStopped(t *testing.T) {
	busy := newGate()
	h := newHub(t, crew{"planner": busy.holding(func(request) bool { return true }, planning(byeAnd()))}.script)
	o := h.listGreeter("auto", nil)
	killed := func(task string) string {
		run, out := h.command(t.Context(), "run", "shop", task), new(syncBuffer)
		run.Stdout = out
		must(t, run.Start())
		busy.awaitCall(h)
		session := sessionStarted.FindStringSubmatch(out.String())[1]
		again, _ := h.try("sessions", "resume", session)
		contains(t, again, "another terminal is running it")
		must(t, run.Process.Kill())
		_ = run.Wait()
		return session
	}
	contains(t, h.run("sessions", "stop", killed("Say goodbye")), "Stopped by owner")
	session := killed("Say goodbye")
	const gone = "Its terminal has gone"
	for waited := time.Duration(0); !strings.Contains(h.run("status"), gone); waited += store.Lease / 4 {
		if waited > patience {
			t.Fatal("the session still counts as running")
		}
		time.Sleep(store.Lease / 4)
	}
	busy.open()
	contains(t, h.run("sessions", "resume", session), "Merged into main")
	equal(t, "merged", o.changed(), "bye.sh")
	equal(t, "runs of the scout", len(h.runsOf("scout")), 2)

	out, status := h.try("run", "nowhere", "Something")
	equal(t, "exit status", status, 1)
	contains(t, out, "not listed")
}

func TestTheTour(t *testing.T) {
	if sandboxSetting(t) == "none" {
		t.Skip("needs bubblewrap or Landlock")
	}
	t.Parallel()
	must(t, dependOnSources())
	tour := filepath.Join(t.TempDir(), "tour")
	out, err := exec.Command("go", "build", "-o", tour, "../../examples/tour").CombinedOutput()
	if err == nil {
		cmd := exec.Command(tour, "-ratatoskr", binary)
		cmd.Env = testenv.Env(t)
		out, err = cmd.CombinedOutput()
	}
	contains(t, string(out), "SCRIPTED", "outside the todo's files: - tests/greet.sh",
		"ok tests/bye.sh", "1 signed approval")
	must(t, err)
}
