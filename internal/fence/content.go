package fence

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/google/renameio/v2"
)

const (
	maxPointerBytes = 1024 // by the specification of LFS
	// maxShownBytes is the most LFS content that gates and reviewers get of one file.
	maxShownBytes = 256 << 10
)

var (
	pointer      = regexp.MustCompile(`\Aversion https://\S+\r?\noid sha256:([0-9a-f]{64})\r?\nsize \d+\s*\z`)
	addedPointer = regexp.MustCompile(`(?m)^\+oid sha256:([0-9a-f]{64})\r?$`)
)

// pointedAt returns the id of the content that an LFS pointer names, or "" for other text.
func pointedAt(text string) string {
	if match := pointer.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// readPointer is pointedAt for a file.
func readPointer(file string) (string, error) {
	info, err := os.Lstat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxPointerBytes {
		return "", err
	}
	text, err := os.ReadFile(file)
	return pointedAt(string(text)), err
}

func (s slot) lfsDir() string { return filepath.Join(s.gitDir(), "lfs") }

func (s slot) contentFile(oid string) string {
	return filepath.Join(s.lfsDir(), "objects", oid[:2], oid[2:4], oid)
}

func (s slot) hasContent(oid string) bool { return exists(s.contentFile(oid)) }

func (s slot) storeContent(data []byte) error {
	file := s.contentFile(fmt.Sprintf("%x", sha256.Sum256(data)))
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(file, data, 0o600, renameio.WithTempDir(s.dir))
}

// newContent returns the ids of the mirror's LFS content that a worktree's commit adds.
func (s slot) newContent(ctx context.Context, commit string) (oids []string, err error) {
	patch, err := s.git(ctx, "diff-tree", "-p", "-U0", "--text", "--no-renames", "-G^oid sha256:", commit)
	for _, added := range addedPointer.FindAllStringSubmatch(patch, -1) {
		if s.hasContent(added[1]) {
			oids = append(oids, added[1])
		}
	}
	slices.Sort(oids)
	return slices.Compact(oids), err
}

// smallContent returns LFS content, or "" if it is large or the mirror lacks it.
func (s slot) smallContent(oid string) (string, error) {
	info, err := os.Stat(s.contentFile(oid))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil || info.Size() > maxShownBytes {
		return "", err
	}
	data, err := os.ReadFile(s.contentFile(oid))
	return string(data), err
}

// scanContent visits LFS content, if the mirror has it, part by part. The parts overlap by
// more than the length of any key.
func (s slot) scanContent(oid string, visit func(part string) error) error {
	const size, overlap = 1 << 20, 16 << 10
	file, err := os.Open(s.contentFile(oid))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	for in := bufio.NewReaderSize(file, size); ; {
		part, err := in.Peek(size)
		if errors.Is(err, io.EOF) {
			return visit(string(part))
		}
		if err == nil {
			err = visit(string(part))
		}
		if err == nil {
			_, err = in.Discard(size - overlap)
		}
		if err != nil {
			return err
		}
	}
}
