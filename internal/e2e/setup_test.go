package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestBuildsShareOneSetUpAndTestEachTreeOnce(t *testing.T) {
	h := newHub(t, crew{
		"planner":  when("Wave", planning(planOf(saying("wave"))), planning(byeAnd())),
		"executor": honest,
	}.script)
	h.listGreeter(`auto, setup_inputs: [wanted], setup: 'echo >> "$GOPATH.setups"; echo ready > deps.local'`,
		testenv.Files{
			"wanted":         "one\n",
			"tests/greet.sh": `echo >> "$GOPATH.runs"; [ -s deps.local ] && printf '1..2\nok 1 - a\nok 2 - b # SKIP\n'`,
		})
	h.up()
	for _, task := range []string{dispatch, "!dispatch shop Wave"} {
		contains(t, h.build(task, "done").Content, "Tests: 1 passed, 0 failed, 1 skipped.")
	}
	count := func(cache, name string) int {
		text, err := os.ReadFile(filepath.Join(h.dir, "cache", "shop", cache, "go."+name))
		must(t, err)
		return len(text)
	}
	equal(t, "set-ups", count("gates", "setups"), 1)
	equal(t, "set-ups in the agents' cache, which has a copy", count("agents", "setups"), 1)
	equal(t, "runs of the tests, on three trees and for the proof of two hunks", count("gates", "runs"), 5)
}
