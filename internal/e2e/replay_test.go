package e2e

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestHistoryReplays(t *testing.T) {
	testenv.Long(t)
	if sandboxSetting(t) == "none" {
		t.Skip("needs bubblewrap or Landlock")
	}
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip("needs make")
	}
	t.Parallel()
	repo := testenv.Repo(t, testenv.Files{
		"Makefile":       "test:\n\tsh tests/greet.sh\n",
		"greet.sh":       "echo Hello\n",
		"tests/greet.sh": "[ \"$(sh greet.sh)\" = Hello ]\n",
		"notes/old.txt":  "It will be deleted.\n",
	})
	noise := make([]byte, 300<<10)
	_, _ = rand.Read(noise) // it never fails
	must(t, os.RemoveAll(filepath.Join(repo, "notes")))
	must(t, os.Chmod(filepath.Join(repo, "greet.sh"), 0o700))
	must(t, os.Symlink("greet.sh", filepath.Join(repo, "link")))
	testenv.Commit(t, repo, "Change every kind of file", testenv.Files{
		"-it's noise.bin": string(noise), "notes.txt": "one\r\ntwo", ".github/workflows/ci.yml": "on: push\n",
		"greet.sh": "echo Hi\n", "tests/greet.sh": "[ \"$(sh greet.sh)\" = Hi ]\n",
	})
	testenv.Commit(t, repo, "Change nothing", nil)
	testenv.Commit(t, repo, "Break the greeting", testenv.Files{"greet.sh": "echo Go away\n"})
	refs := testenv.Git(t, repo, "for-each-ref")

	replay := filepath.Join(t.TempDir(), "replay")
	if out, err := exec.Command("go", "build", "-o", replay, "../../examples/replay").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var complaints strings.Builder
	cmd := exec.Command(replay, "-ratatoskr", binary, "-json", repo)
	cmd.Env = testenv.Env(t, "make", "tar", "gzip", "base64", "cksum", "readlink", "rm", "rmdir")
	cmd.Stderr = &complaints
	out, _ := cmd.Output()
	contains(t, complaints.String(), "1 of 3 commits reached no request to merge")
	equal(t, "exit status", cmd.ProcessState.ExitCode(), 1)

	var outcomes, whys []string
	for line := range strings.Lines(string(out)) {
		var r struct {
			Outcome, Why, Tests string
			Differs             []string
		}
		must(t, json.Unmarshal([]byte(line), &r))
		equal(t, "paths that differ from the commit's", strings.Join(r.Differs, " "), "")
		equal(t, "passing tests in the request", strings.HasPrefix(r.Tests, "pass"), r.Outcome == "reached")
		outcomes, whys = append(outcomes, r.Outcome), append(whys, r.Why)
	}
	equal(t, "outcomes, for the reasons\n"+strings.Join(whys, "\n"),
		strings.Join(outcomes, " "), "reached empty stopped")
	contains(t, whys[2], "regression")
	equal(t, "the repository's own branches", testenv.Git(t, repo, "for-each-ref"), refs)
}
