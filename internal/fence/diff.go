package fence

import (
	"cmp"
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

// IsPlainFile reports whether the path is an ordinary file on both sides, where it exists:
// not a link, a submodule or a program.
func (c Change) IsPlainFile() bool {
	return (c.oldMode == noFile || c.oldMode == plainFile) && (c.newMode == noFile || c.newMode == plainFile)
}

// Changes compares the trees of two commits. A renamed file is two changes.
func (m *Mirrors) Changes(ctx context.Context, repo config.Repo, from, to string) ([]Change, error) {
	return m.slotNamed(repo.Name).changes(ctx, from, to)
}

func (s slot) changes(ctx context.Context, from, to string) ([]Change, error) {
	out, err := s.git(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to)
	return parseChanges(out), err
}

// parseChanges reads git's raw diff: ":<old mode> <new mode> <old id> <new id> <status>", then a path.
func parseChanges(out string) (changes []Change) {
	for raw := fields(out); len(raw) > 1; raw = raw[2:] {
		f := strings.Fields(raw[0][1:])
		changes = append(changes, Change{Path: raw[1], oldMode: f[0], newMode: f[1], oldID: f[2], newID: f[3]})
	}
	return changes
}

// Contents returns both sides of a change, without a last newline. The content of
// a link is its target, a side with no file is empty, and a small file in LFS gives
// its content and not its pointer.
func (m *Mirrors) Contents(ctx context.Context, repo config.Repo, c Change) (before, after string, err error) {
	read := func(mode, id string) (text string) {
		if err == nil && mode != noFile && mode != submodule {
			text, err = m.slotNamed(repo.Name).git(ctx, "cat-file", "blob", id)
		}
		if oid := pointedAt(text); err == nil && oid != "" {
			var content string
			content, err = m.slotNamed(repo.Name).smallContent(oid)
			text = cmp.Or(strings.TrimSuffix(content, "\n"), text)
		}
		return text
	}
	before, after = read(c.oldMode, c.oldID), read(c.newMode, c.newID)
	return before, after, err
}

// Added visits every path and line that a worktree's commit adds, in binary
// files and LFS content too, and its message.
func (m *Mirrors) Added(
	ctx context.Context, repo config.Repo, commit string, visit func(path, line string) error,
) error {
	patch, err := m.slotNamed(repo.Name).git(ctx,
		"diff-tree", "-p", "-U0", "--text", "--no-renames", "--no-commit-id", commit)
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
		if added := addedPointer.FindStringSubmatch(line); added != nil {
			err := m.slotNamed(repo.Name).scanContent(added[1], func(part string) error { return visit(path, part) })
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// noText matches a run of bytes that are not text. Bytes that are not UTF-8 count as U+FFFD.
var noText = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\x{FFFD}]+`)

// Patch returns a worktree's commit, or what it does to some paths, as a list of
// its files and then its diff. Git would hide a script that has one NUL byte. Here each
// run of such bytes becomes one U+FFFD, and files that are largely binary come last.
// The content of a small file in LFS follows its pointer.
func (m *Mirrors) Patch(ctx context.Context, repo config.Repo, commit string, paths ...string) (string, error) {
	args := []string{
		"-c", "core.quotePath=false", "--literal-pathspecs",
		"diff-tree", "-p", "--stat", "--text", "--find-renames", "--no-commit-id", commit, "--",
	}
	patch, err := m.slotNamed(repo.Name).git(ctx, append(args, paths...)...)
	var text, binary []string
	for file := range strings.SplitSeq(patch, nextFile) {
		if added := addedPointer.FindStringSubmatch(file); added != nil && err == nil {
			var content string
			content, err = m.slotNamed(repo.Name).smallContent(added[1])
			if content != "" {
				file += "\nIts content in LFS:\n+" + strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
			}
		}
		file = noText.ReplaceAllLiteralString(file, "\uFFFD")
		if len(text) > 0 && IsBinary(file) {
			binary = append(binary, file)
		} else {
			text = append(text, file)
		}
	}
	return strings.Join(append(text, binary...), nextFile), err
}

const nextFile = "\ndiff --git "

// IsBinary reports whether one file's part of a Patch is largely binary.
func IsBinary(part string) bool { return strings.Count(part, "\uFFFD") > len(part)/20 }

// WithoutBinary returns a Patch with a note in place of each binary file's content.
func WithoutBinary(patch string) string {
	parts := strings.Split(patch, nextFile)
	for i, part := range parts {
		if header, _, _ := strings.Cut(part, "\n@@ "); i > 0 && IsBinary(part) {
			parts[i] = header + "\n[largely binary, and not shown here]"
		}
	}
	return strings.Join(parts, nextFile)
}
