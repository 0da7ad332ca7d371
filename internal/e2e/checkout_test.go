package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// The tests need a submodule and a tag, the user's git converts line ends, a batch
// file is older than its attribute, and the executor works with git.
func TestABuildInATrueCheckout(t *testing.T) {
	h := newHub(t, crew{"executor": making(
		bash(`echo 'echo bye' > draft.sh && git add draft.sh && git stash && git stash pop &&
			git mv draft.sh bye.sh && git commit -m Mine && echo '[broken' > .git/config`), handIn)}.script)
	users := t.TempDir()
	testenv.Write(t, users, testenv.Files{"config": "[core]\nautocrlf = true\n"})
	h.env = append(h.env, "GIT_CONFIG_GLOBAL="+filepath.Join(users, "config"))
	o := h.listGreeter("auto", testenv.Files{
		"run.bat":        "echo hello\r\n",
		"tests/greet.sh": `[ "$(sh lib/word.sh)" = hello ] && [ "$(git describe --abbrev=0)" = v1.0 ]` + "\n",
	})
	lib := testenv.Repo(t, testenv.Files{"word.sh": "echo hello\n"})
	testenv.Write(t, o.clone, testenv.Files{".gitattributes": "*.bat text eol=crlf\n"})
	testenv.Git(t, o.clone, "-c", "protocol.file.allow=always", "submodule", "add", "-q", lib, "lib")
	testenv.Git(t, o.clone, "add", ".gitattributes")
	testenv.Git(t, o.clone, "commit", "-qm", "Add lib")
	testenv.Git(t, o.clone, "tag", "-am", "One", "v1.0")
	testenv.Git(t, o.clone, "push", "-q", "--tags", "origin", "main")

	contains(t, h.up().build(dispatch, "done").Content, "Merged into main")
	equal(t, "merged", o.changed(), "bye.sh")
	equal(t, "runs of the executor", len(h.runsOf("executor")), 1)
	lacks(t, o.git("log", "--format=%s", "main"), "Mine")
}

func TestNewLFSContentLands(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("needs git-lfs")
	}
	h := newHub(t, crew{
		"planner":  planning(byeAnd(".gitattributes", "g.bin")),
		"executor": making(writeBye, bash("git lfs track '*.bin' && echo content > g.bin"), handIn),
	}.script)
	h.allow("git-lfs")
	o := h.listGreeter("auto", nil)
	contains(t, h.up().build(dispatch, "done").Content, "Merged into main")
	contains(t, o.git("show", "main:g.bin"), "oid sha256:")

	testenv.Git(t, o.clone, "lfs", "install", "--local", "--skip-repo")
	testenv.Git(t, o.clone, "pull", "-q", "origin", "main")
	content, err := os.ReadFile(filepath.Join(o.clone, "g.bin"))
	must(t, err)
	equal(t, "what someone else pulls", string(content), "content\n")
}
