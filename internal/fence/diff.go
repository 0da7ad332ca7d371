package fence

import (
	"context"
	"regexp"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
)

// Change is one path that differs.
type Change struct {
	Path string

	oldMode, newMode string
	oldID, newID     string
}

const noFile, plainFile, link, submodule = "000000", "100644", "120000", "160000"

// IsNew reports whether the base lacks the path.
func (c Change) IsNew() bool { return c.oldMode == noFile }

// IsDeleted reports whether only the base has the path.
func (c Change) IsDeleted() bool { return c.newMode == noFile }

// IsLink reports whether the path is now a symbolic link.
func (c Change) IsLink() bool { return c.newMode == link }

// IsSubmodule reports whether the path is now another repository.
func (c Change) IsSubmodule() bool { return c.newMode == submodule }

// IsPlainFile reports whether the path is on neither side a link, a submodule
// or a program.
func (c Change) IsPlainFile() bool {
	return (c.oldMode == noFile || c.oldMode == plainFile) && (c.newMode == noFile || c.newMode == plainFile)
}

// Changes compares the trees of two commits. A renamed file is two changes.
func (m *Mirrors) Changes(ctx context.Context, repo config.Repo, from, to string) ([]Change, error) {
	return m.slotNamed(repo.Name).changes(ctx, from, to)
}

func (s slot) changes(ctx context.Context, from, to string) (changes []Change, err error) {
	out, err := s.git(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to)
	// Each is ":<old mode> <new mode> <old id> <new id> <status>", then its path.
	for raw := fields(out); len(raw) > 1; raw = raw[2:] {
		f := strings.Fields(raw[0][1:])
		changes = append(changes, Change{Path: raw[1], oldMode: f[0], newMode: f[1], oldID: f[2], newID: f[3]})
	}
	return changes, err
}

// Contents returns both sides of a change, without a last newline. That of a
// link is its target, and a side with no file is empty.
func (m *Mirrors) Contents(ctx context.Context, repo config.Repo, c Change) (before, after string, err error) {
	read := func(mode, id string) (text string) {
		if err == nil && mode != noFile && mode != submodule {
			text, err = m.slotNamed(repo.Name).git(ctx, "cat-file", "blob", id)
		}
		return text
	}
	before, after = read(c.oldMode, c.oldID), read(c.newMode, c.newID)
	return before, after, err
}

// Added visits every path and line that a worktree's commit adds, in binary
// files too, and its message.
func (m *Mirrors) Added(ctx context.Context, repo config.Repo, commit string, visit func(path, line string) error) error {
	patch, err := m.slotNamed(repo.Name).git(ctx, "diff-tree", "-p", "-U0", "--text", "--no-renames", "--no-commit-id", commit)
	if err != nil {
		return err
	}
	path := "the commit's message"
	message, err := m.slotNamed(repo.Name).git(ctx, "log", "-1", "--format=%B", commit)
	if err == nil {
		err = visit(path, message)
	}
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(patch, "\n") {
		if strings.HasPrefix(line, "diff --git ") {
			path = line[strings.LastIndex(line, "b/")+2:]
			if _, full, ok := strings.Cut(line, " b/"); ok {
				path = full
			}
		} else if !strings.HasPrefix(line, "+") {
			continue
		}
		if err := visit(path, line); err != nil {
			return err
		}
	}
	return nil
}

// Altered lists the files of a commit that differ in its checkout at dir.
func (m *Mirrors) Altered(ctx context.Context, repo config.Repo, commit, dir string) (paths []string, err error) {
	err = m.locked(ctx, repo, func(slot slot) error {
		s := slot.staging(ctx, "-C", dir, "--work-tree", dir)
		s.git("read-tree", commit)
		s.git("update-index", "-q", "--refresh")
		paths = fields(s.git("diff-files", "-z", "--name-only", "--ignore-submodules"))
		return s.err
	})
	return paths, err
}

// noText matches a run of what is not text. Bytes that are not UTF-8 count as U+FFFD.
var noText = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\x{FFFD}]+`)

// Patch returns a worktree's commit, or what it does to some paths, as a list of
// its files and then its diff. Git would hide a script for one NUL byte. Here each
// run of such bytes is one U+FFFD, and files that are largely so come last.
func (m *Mirrors) Patch(ctx context.Context, repo config.Repo, commit string, paths ...string) (string, error) {
	const next = "\ndiff --git "
	args := []string{"--literal-pathspecs", "diff-tree", "-p", "--stat", "--text", "--find-renames", "--no-commit-id", commit, "--"}
	patch, err := m.slotNamed(repo.Name).git(ctx, append(args, paths...)...)
	var text, binary []string
	for file := range strings.SplitSeq(patch, next) {
		if file = noText.ReplaceAllLiteralString(file, "\uFFFD"); len(text) > 0 && strings.Count(file, "\uFFFD") > len(file)/20 {
			binary = append(binary, file)
		} else {
			text = append(text, file)
		}
	}
	return strings.Join(append(text, binary...), next), err
}
