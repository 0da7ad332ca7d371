package modeltest

import (
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// ClaudeCode returns the path of the real Claude Code program that is installed
// for this project's tests, and skips the test when there is none. Give it a
// dummy key, a Server's URL and a temporary HOME.
func ClaudeCode(t testing.TB) string {
	t.Helper()
	return installed(t, "@anthropic-ai/claude-code-*/claude")
}

// Codex is like ClaudeCode, for the Codex program.
func Codex(t testing.TB) string {
	t.Helper()
	return installed(t, "@openai/codex-*/vendor/*/bin/codex")
}

// installed finds a program in the package that npm has picked for this platform. The main package
// holds only a launcher.
func installed(t testing.TB, pattern string) string {
	t.Helper()
	pattern = filepath.Join(testenv.NodeModules(t), pattern)
	found, err := filepath.Glob(pattern)
	if err != nil || len(found) == 0 {
		t.Fatalf("no program matches %s", pattern)
	}
	return found[0]
}

// Main is a TestMain for tests that start such a program from their own process.
// It runs them with an empty HOME and no PATH, so that neither the developer's
// program nor its login can be found.
func Main(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); name != "TMPDIR" && !strings.HasPrefix(name, "RATATOSKR_TEST_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("HOME", home)
	m.Run()
}
