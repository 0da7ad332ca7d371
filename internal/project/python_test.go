package project

import (
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestOnlyAnEditedListOfRequirementsIsCompiled(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{
		"test_a.py": "def test_a(): pass\n", "requirements.in": "a\n", "requirements.txt": "a==1 --hash=sha256:00\n",
		"requirements/test.in": "b\n", "requirements/test.txt": "# uv pip compile --universal\nb==1\n",
	})
	setUp := Inspect(dir).SetUp
	const install = "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt && " +
		".venv/bin/pip install -r requirements/test.txt pytest"
	for edited, want := range map[string]string{
		"requirements.in": `pip-compile" --no-emit-index-url --generate-hashes -q requirements.in -o ` +
			`requirements.txt && `,
		"requirements/test.in": "uv pip compile --universal -q requirements/test.in -o requirements/test.txt && ",
	} {
		if got := setUp.Relock([]string{edited}, false); !strings.HasSuffix(got, want+install) {
			t.Errorf("after an edit to %s: %s", edited, got)
		}
		if pinned := strings.TrimSuffix(edited, ".in") + ".txt"; !Scope([]string{edited}).Allows(pinned) {
			t.Errorf("%s does not bring %s", edited, pinned)
		}
	}
	if got := setUp.Relock([]string{"requirements.txt"}, true); got != install {
		t.Errorf("after an edit to the pins: %s", got)
	}
}
