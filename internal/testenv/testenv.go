// Package testenv keeps tests apart from the machine they run on.
package testenv

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Env returns an environment with an empty HOME and a PATH that holds only git,
// sh and the named programs, so that no model client or key can be found.
func Env(t testing.TB, programs ...string) []string {
	t.Helper()
	bin := t.TempDir()
	for _, name := range append(programs, "git", "sh") {
		path, err := exec.LookPath(name)
		if err == nil {
			err = os.Symlink(path, filepath.Join(bin, name))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return []string{"PATH=" + bin, "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
}

// Long skips a test that takes long, unless -run has asked for it. So a plain `go test ./...` stays within minutes.
func Long(t testing.TB) {
	t.Helper()
	if flag.Lookup("test.run").Value.String() == "" {
		t.Skip("takes long; name it with -run, or run all tests with `-run . -timeout 1h` as .ci/run does")
	}
}

// NodeModules returns the folder that holds the packages of .ci/package.json,
// and skips the test when they were not offered.
func NodeModules(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("RATATOSKR_TEST_NODE_MODULES")
	if dir == "" {
		t.Skip("needs Node.js and the packages in .ci/package.json; " +
			".ci/run installs them and sets RATATOSKR_TEST_NODE_MODULES")
	}
	return dir
}

// Git runs git in dir with no outside configuration and returns its output.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=owner", "-c", "user.email=owner@example.com"}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// Files maps slash-separated paths to their content.
type Files map[string]string

// Write puts files under dir.
func Write(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// Repo makes a repository with files committed on main, and returns its folder.
func Repo(t testing.TB, files Files) string {
	t.Helper()
	dir := t.TempDir()
	Git(t, dir, "init", "-q", "-b", "main")
	Commit(t, dir, "First commit", files)
	return dir
}

// Commit writes files and commits all changes in dir.
func Commit(t testing.TB, dir, message string, files Files) {
	t.Helper()
	Write(t, dir, files)
	Git(t, dir, "add", "-A")
	Git(t, dir, "commit", "-q", "--allow-empty", "-m", message)
}
