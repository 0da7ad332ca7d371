package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// need puts programs on the hub's PATH, and skips the test if one is missing.
func (h *hub) need(programs ...string) {
	h.t.Helper()
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			h.t.Skipf("needs %s on PATH", name)
		}
	}
	h.allow(programs...)
}

// underEachSandbox runs fn with each sandbox in turn, on one hub, whose caches stay warm.
func (h *hub) underEachSandbox(fn func(name string)) {
	h.t.Helper()
	h.need("bwrap")
	setting := sandboxSetting(h.t)
	h.up()
	for _, name := range []string{"bubblewrap", "landlock"} {
		if _, err := sandbox.Choose(h.t.Context(), name); err != nil {
			h.t.Skipf("needs %s: %v", name, err)
		}
		h.replace("config.yml", "sandbox: "+setting, "sandbox: "+name)
		setting = name
		fn(name)
	}
}

// inTurn makes one call a message, and the next only if it did not fail.
func inTurn(t testing.TB, calls ...modeltest.Call) script {
	return func(r request) reply {
		if n := len(r.Results); n > 0 && r.Results[n-1].IsError {
			t.Errorf("%s %s failed: %s", calls[n-1].Name, calls[n-1].Input, r.Results[n-1].Text)
			return reply{Calls: []modeltest.Call{handIn}}
		}
		return reply{Calls: calls[len(r.Results):][:1]}
	}
}

func TestRealProjectsUnderBothSandboxes(t *testing.T) {
	testenv.Long(t)
	for _, tt := range []struct {
		name, setup, test string
		programs          []string
		files             testenv.Files
		declared          []string
		work              []modeltest.Call
		slip, undeclared  string // an ordinary command that changes too much
	}{{
		name: "Go", test: "go test ./...", programs: []string{"go", "gofmt"},
		files: testenv.Files{
			"go.mod": "module example.com/sum\n\ngo 1.22\n", "sum.go": "package sum\n\nfunc Add(a,b int) int { return a+b }\n",
			"sum_test.go": "package sum\n\nimport \"testing\"\n\n" +
				"func TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
		},
		declared: []string{"double.go"},
		work: []modeltest.Call{
			write("double.go", "package sum\nfunc Double(n int) int { return Add(n,n) }\n"),
			bash("gofmt -w double.go"),
		},
		slip: "gofmt -w .", undeclared: "sum.go",
	}, {
		name: "Node", setup: "mkdir -p vendored; echo installed > vendored/note", test: "npm test",
		programs: []string{"node", "npm", "mkdir", "grep", "ls"},
		files: testenv.Files{
			"package.json": "{\"name\": \"sum\", \"scripts\": {\"test\": \"node --test\"}}\n",
			"sum.js":       "exports.add = (a, b) => a + b\n",
			"sum.test.js":  "require('node:test')('adds', () => require('node:assert').equal(require('./sum').add(1, 2), 3))\n",
		},
		declared: []string{"double.js"},
		work: []modeltest.Call{
			write("double.js", "exports.double = n => require('./sum').add(n, n)\n"),
			bash(`grep "=>" double.js && ls vendored/note 2>/dev/null && git status --short`),
		},
		slip: "npm pkg set version=2.0.0", undeclared: "package.json",
	}, {
		name: "Python", test: "make test", programs: []string{"make", "mv", "sed"},
		files: testenv.Files{
			"Makefile": "test:\n\tpython3 -m unittest\n\nclean:\n\techo tidy\n",
			"total.py": "def add(a, b):\n    return a + b\n", "NOTES": "Notes.\n",
			"test_total.py": "import unittest\nimport total\n\n" +
				"class Add(unittest.TestCase):\n    def test(self):\n        self.assertEqual(total.add(1, 2), 3)\n",
		},
		declared: []string{"Makefile", "double.py"},
		work:     []modeltest.Call{write("double.py", "from total import add\n"), bash("sed -i s/tidy/neat/ Makefile")},
		slip:     "mv NOTES NOTES.md", undeclared: "NOTES",
	}} {
		t.Run(tt.name, func(t *testing.T) {
			undo := fmt.Sprintf("git show HEAD:%s > %[1]s; rm -f NOTES.md", tt.undeclared)
			h := newHub(t, crew{
				"planner": planning(planOf(plan.Todo{
					ID: "1", Title: "Double", Instructions: "Double it.", Files: tt.declared, Checks: []string{tt.test},
				})),
				"executor": when("outside the todo's files:\n> - "+tt.undeclared, inTurn(t, bash(undo), handIn),
					inTurn(t, append(tt.work, bash(tt.test), bash(tt.slip), handIn)...)),
			}.script)
			h.need(append(tt.programs, "rm")...)
			if tt.name == "Python" {
				h.needPython()
			}
			// The test command is detected. No project has anything to download.
			o := h.listShop("", tt.files)
			h.replace("config.yml", ", test:", fmt.Sprintf(", merge: auto, setup: %q, test:", tt.setup))
			base := o.git("rev-parse", "main")
			h.underEachSandbox(func(name string) {
				o.git("update-ref", "refs/heads/main", base)
				contains(t, h.build("!dispatch shop Double under "+name, "done").Content,
					"regression: pass. `"+tt.test+"` passed", "imports: pass")
				equal(t, "merged", o.changed(), strings.Join(tt.declared, " "))
			})
			equal(t, "runs of the executor", len(h.runsOf("executor")), 4)
		})
	}
}

// needPython puts the interpreter's own folder on PATH, since a version manager's
// shim needs the HOME that a test does not have.
func (h *hub) needPython() {
	out, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	if err != nil {
		h.t.Skipf("needs python3 on PATH: %v", err)
	}
	bin := h.t.TempDir()
	must(h.t, os.Symlink(strings.TrimSpace(string(out)), filepath.Join(bin, "python3")))
	h.extendPath(bin)
}

func TestSetUpRunsAgainWhenAManifestChanges(t *testing.T) {
	h := newHub(t, crew{
		"planner": planning(byeAnd("requirements.txt")),
		"executor": inTurn(t, bash(`read -r have < deps.local; [ "$have" = old ]`), write("requirements.txt", "newer\n"),
			bash(`read -r have < deps.local; [ "$have" = newer ]`),
			bash(`mkdir -p "$XDG_CACHE_HOME"; echo x > "$XDG_CACHE_HOME/poison"`), writeBye, handIn),
	}.script)
	h.allow("mkdir")
	h.listGreeter("auto, setup: 'read -r want < requirements.txt; echo $want > deps.local'",
		testenv.Files{"requirements.txt": "old\n", "tests/greet.sh": `[ ! -e "$XDG_CACHE_HOME/poison" ]`})
	h.up().build(dispatch, "done")
}

func TestStopEndsEveryProcessOfABuildAndKeepsItsWork(t *testing.T) {
	// Each sleep has an argument by which it is known among the machine's processes.
	mark := fmt.Sprintf("86400.%d", os.Getpid())
	sleeping := func() (n int) {
		lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, path := range lines {
			if line, _ := os.ReadFile(path); string(line) == "sleep\x00"+mark+"\x00" {
				n++
			}
		}
		return n
	}
	h := newHub(t, crew{"executor": when("worked on this before", making(handIn),
		making(writeBye, bash(fmt.Sprintf("(setsid sleep %s &); sh -c 'sleep %[1]s; true'", mark)), handIn))}.script)
	h.need("sleep", "setsid")
	o := h.listGreeter("auto", nil)
	base := o.git("rev-parse", "main")
	h.underEachSandbox(func(name string) {
		o.git("update-ref", "refs/heads/main", base)
		id := h.owner.say("general", dispatch+" under "+name)
		session := h.owner.first("general", id, "receipt").tag("session")
		eventually(t, "both processes", func() bool { return sleeping() == 2 })
		h.run("sessions", "stop", session)
		contains(t, h.result(id, 1, "stopped").Content, "is kept")
		eventually(t, "their end", func() bool { return sleeping() == 0 })
		contains(t, h.run("sessions", "resume", session), "The hub runs it")
		h.result(id, 2, "done")
		equal(t, "merged", o.changed(), "bye.sh")
	})
}

func TestABuildThroughTheRealClaudeCode(t *testing.T) {
	claude, small := modeltest.ClaudeCode(t), byeAnd()
	h := newHub(t, crew{
		"scout":    briefing("trivial", &small),
		"executor": inTurn(t, writeBye, bash("sh bye.sh"), handIn),
	}.script)
	h.replace("config.yml", "kind: anthropic", "kind: claude-code, command: "+claude)
	o := h.listGreeter("auto", nil)
	h.up().build(dispatch, "done")
	equal(t, "merged", o.changed(), "bye.sh")
}
