package openspec

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

type verdict struct {
	ID     string
	Valid  bool
	Issues []struct{ Level, Message string }
}

// oracle returns what OpenSpec's own tool says of all changes or all specs in dir.
func oracle(t *testing.T, dir, what string) []verdict {
	t.Helper()
	tool := filepath.Join(testenv.NodeModules(t), "@fission-ai/openspec/bin/openspec.js")
	cmd := exec.CommandContext(t.Context(), "node", tool, "validate", what, "--strict", "--json")
	cmd.Dir, cmd.Env = dir, append(testenv.Env(t, "node"), "OPENSPEC_TELEMETRY=0")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, exit := cmd.Output() // it fails if anything is invalid
	var report struct{ Items []verdict }
	if err := json.Unmarshal(out, &report); err != nil {
		t.Fatalf("%v, %v:\n%s%s", exit, err, out, &stderr)
	}
	return report.Items
}

func TestTheRealToolAgrees(t *testing.T) {
	dir := t.TempDir()
	for _, samples := range []map[string]sample{agreed, stricter} {
		for id, s := range samples {
			testenv.Write(t, dir, s.repository(id))
		}
	}
	verdicts := oracle(t, dir, "--changes")
	if len(verdicts) != len(agreed)+len(stricter) {
		t.Errorf("it judged %d changes of %d", len(verdicts), len(agreed)+len(stricter))
	}
	for _, v := range verdicts {
		problems, err := Validate(os.DirFS(dir), v.ID)
		_, onPurpose := stricter[v.ID]
		if err != nil || v.Valid != (len(problems) == 0 || onPurpose) {
			t.Errorf("the tool says %+v, and Validate %q, %v", v, problems, err)
		}
	}
}

func TestTheRealToolAcceptsArchivedSpecs(t *testing.T) {
	root := checkout(t, nil)
	for id, s := range agreed {
		if s.says == "" {
			testenv.Write(t, root.Name(), s.repository(id))
			if err := Archive(root, id, day); err != nil {
				t.Fatal(err)
			}
		}
	}
	specs := 0
	for name := range contents(t, root) {
		if strings.HasPrefix(name, specsDir) && strings.HasSuffix(name, "/spec.md") {
			specs++
		}
	}
	verdicts := oracle(t, root.Name(), "--all")
	if len(verdicts) != specs || specs == 0 {
		t.Errorf("it judged %d items, and there are %d specs and no open change", len(verdicts), specs)
	}
	for _, v := range verdicts {
		if !v.Valid {
			t.Errorf("%+v", v)
		}
	}
}
