package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
)

const (
	// commandBytes keeps a command below Linux's limit on one argument, 128 KiB.
	commandBytes = 96 << 10
	// New files are uploaded as an archive, and removals as a script, piece by piece under these
	// names. One last command applies both, so no set-up sees half of a change.
	archiveFile  = ".replay.tar.gz"
	removalsFile = ".replay.sh"
)

// work is what the roles hand in for one commit.
type work struct {
	plan     plan.Plan
	commands []string // the executor's
}

// prepare works out the plan and the commands that redo c.
func (h history) prepare(c commit) (*work, error) {
	h.git(h.source, "checkout", "--quiet", "--force", "--detach", c.id)
	todo := plan.Todo{
		ID: "redo", Title: fmt.Sprintf("Redo commit %.8s", c.id), Instructions: "Make the files as it has them.",
		Checks: []string{h.check(c)},
	}
	w := &work{plan: plan.Plan{Summary: todo.Title + ": " + c.subject}}
	var removals strings.Builder
	var written []string
	for _, ch := range c.changes {
		if ch.oldMode == submodule || ch.newMode == submodule {
			return nil, fmt.Errorf("it changes the submodule %s, and the executor only writes files", ch.path)
		}
		todo.Files = append(todo.Files, ch.path)
		if altersTests(ch) {
			w.plan.TestChanges = append(w.plan.TestChanges, plan.TestChange{File: ch.path, Why: "The commit does."})
		}
		if ch.newMode != absent {
			written = append(written, ch.path)
			continue
		}
		fmt.Fprintf(&removals, "rm -f %s\n", quote(ch.path))
		if dir := filepath.Dir(ch.path); dir != "." { // a file may take the folder's place
			fmt.Fprintf(&removals, "rmdir -p %s 2>/dev/null || true\n", quote(dir))
		}
	}
	w.plan.Todos = []plan.Todo{todo}
	archive, err := pack(h.source, written)
	w.commands = slices.Concat(upload(archiveFile, archive), upload(removalsFile, []byte("set -e\n"+removals.String())),
		[]string{fmt.Sprintf("sh %s && tar -xzmof %s && rm %[1]s %[2]s", removalsFile, archiveFile)})
	return w, err
}

var (
	lockFile   = regexp.MustCompile(`(\.lock|-lock\.json|-lock\.yaml|\.sum)$`)
	testFile   = regexp.MustCompile(`(^|/)(tests?|spec|__tests__)/|(^|/)test_[^/]*$|(_test|\.test|\.spec|Test)\.[^/]*$`)
	testConfig = regexp.MustCompile(`(^|/)(Makefile|CMakeLists\.txt|pom\.xml|package\.json|pyproject\.toml|` +
		`setup\.cfg|(tox|pytest)\.(ini|toml)|(conftest|noxfile)\.py|\.mocharc[^/]*|[^/]+\.config\.[^/]+)$`)
)

// altersTests reports whether an honest planner would name a change in test_changes.
func altersTests(ch change) bool {
	return testConfig.MatchString(ch.path) || ch.oldMode != absent && testFile.MatchString(ch.path)
}

// check returns a command that passes only when one of c's paths is as c has it. A
// set-up may rightly rewrite a lock file, so any other path is preferred.
func (h history) check(c commit) string {
	i := slices.IndexFunc(c.changes, func(ch change) bool { return !lockFile.MatchString(ch.path) })
	describe := "f=" + quote(c.changes[max(i, 0)].path) + `; if [ -L "$f" ]; then readlink "$f" | cksum; echo link; ` +
		`elif [ -f "$f" ]; then cksum <"$f"; if [ -x "$f" ]; then echo executable; fi; else echo absent; fi`
	want := h.Do("sh", "-c", `cd "$1" || exit; `+describe, "sh", h.source)
	return fmt.Sprintf(`[ "$(echo $(%s))" = '%s' ]`, describe, strings.Join(strings.Fields(want), " "))
}

// quote makes a relative path one word of a command, and never an option.
func quote(path string) string { return "'./" + strings.ReplaceAll(path, "'", `'\''`) + "'" }

// upload returns commands that write data, which is not empty, to a file.
func upload(name string, data []byte) []string {
	var commands []string
	redirect := ">"
	for part := range slices.Chunk(data, base64.StdEncoding.DecodedLen(commandBytes)) {
		encoded := base64.StdEncoding.EncodeToString(part)
		commands = append(commands, fmt.Sprintf("echo %s | base64 -d %s%s", encoded, redirect, name))
		redirect = ">>"
	}
	return commands
}

// pack returns a compressed archive of some files and links in dir, with their modes.
func pack(dir string, paths []string) ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, path := range paths {
		if err := packOne(archive, dir, path); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressed.Close())
	return out.Bytes(), err
}

func packOne(archive *tar.Writer, dir, path string) error {
	file := filepath.Join(dir, path)
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: path, Mode: int64(info.Mode().Perm())}
	var content []byte
	if info.Mode().Type() == fs.ModeSymlink {
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(file)
	} else {
		content, err = os.ReadFile(file)
	}
	if err != nil {
		return err
	}
	header.Size = int64(len(content))
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = archive.Write(content)
	return err
}
