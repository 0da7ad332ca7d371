package modeltest

import (
	"path/filepath"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// ClaudeCode returns the path of the real Claude Code program that is installed
// for this project's tests, and skips the test when there is none. Give it a
// dummy key, a Server's URL and a temporary HOME.
func ClaudeCode(t testing.TB) string {
	t.Helper()
	// The main package holds only a launcher; npm picks the one for this platform.
	pattern := filepath.Join(testenv.NodeModules(t), "@anthropic-ai", "claude-code-*", "claude")
	found, err := filepath.Glob(pattern)
	if err != nil || len(found) == 0 {
		t.Fatalf("no program matches %s", pattern)
	}
	return found[0]
}
