package fence

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestASignedCommitHasTheSameTreeAndMessage(t *testing.T) {
	if _, err := exec.LookPath("gpg"); err != nil {
		t.Skip("needs gpg")
	}
	keys := must(os.MkdirTemp("", "gpg")) // a short path, for its agent's socket
	t.Setenv("GNUPGHOME", keys)
	t.Cleanup(func() { _ = errors.Join(exec.Command("gpgconf", "--kill", "all").Run(), os.RemoveAll(keys)) })
	must(exec.Command("gpg", "--batch", "--passphrase", "", "--quick-gen-key", "hub@example.com", "ed25519").Output())
	_, listed, _ := strings.Cut(string(must(exec.Command("gpg", "--with-colons", "-K").Output())), "fpr:::::::::")

	m, repo := NewMirrors(t.TempDir(), nil), config.Repo{Name: "shop", URL: testenv.Repo(t, testenv.Files{"a": "a"})}
	commit := must(m.Fetch(t.Context(), repo)).Head()
	commits := config.Commits{Name: "The Hub", Email: "hub@example.com", SigningKey: listed[:40]}
	signed := must(m.Sign(t.Context(), repo, commit, commits))
	show := func(format, commit string) string {
		cmd := exec.Command("git", "--git-dir", m.Dir(repo), "log", "-1", "--format="+format, commit)
		return strings.TrimSpace(string(must(cmd.Output())))
	}
	got := show("%G? %an %ce", signed)
	if got != "G The Hub hub@example.com" || show("%T %B", signed) != show("%T %B", commit) {
		t.Errorf("got %q on %q", got, show("%T %B", signed))
	}

	_, err := m.Sign(t.Context(), repo, commit, config.Commits{SigningKey: "0123456789ABCDEF"})
	if !errors.As(err, new(*RefusedError)) || !strings.Contains(err.Error(), "commits.signing_key") {
		t.Errorf("with a key that is not there: got %v", err)
	}
}
