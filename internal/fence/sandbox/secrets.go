package sandbox

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"syscall"
)

// secrets are the credentials that a command was given, the longest first.
type secrets [][]byte

// ordinary matches a password that is too like other text to be searched for.
var ordinary = regexp.MustCompile(`^(.{0,5}|[a-zA-Z]{0,11})$`)

func newSecrets(texts []string) secrets {
	var all secrets
	for _, text := range texts {
		if !ordinary.MatchString(text) {
			all = append(all, []byte(text))
		}
	}
	slices.SortFunc(all, func(a, b []byte) int { return len(b) - len(a) })
	return all
}

// blank overwrites the secrets in text with stars, and reports whether it found any.
func (s secrets) blank(text []byte) (found bool) {
	for _, secret := range s {
		for rest := text; ; found = true {
			at := bytes.Index(rest, secret)
			if at < 0 {
				break
			}
			rest = rest[at+copy(rest[at:], bytes.Repeat([]byte("*"), len(secret))):]
		}
	}
	return found
}

// begun returns the length of the longest end of text that may be the start of a secret.
func (s secrets) begun(text []byte) int {
	longest := 0
	for _, secret := range s {
		for n := min(len(secret)-1, len(text)); n > longest; n-- {
			if bytes.HasSuffix(text, secret[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// blankFiles blanks the secrets in all that was written in a folder since a time, and
// returns the files that held a secret. An error means that a secret may be left.
func (s secrets) blankFiles(dir string, since int64) (held []string, err error) {
	if len(s) == 0 {
		return nil, nil
	}
	buffer := make([]byte, 1<<20+len(s[0]))
	err = walkWritten([]string{dir}, since, func(f written) error {
		found, err := s.blankEntry(f, buffer)
		if found {
			held = append(held, f.name)
		}
		return ignoreAbsent(err)
	})
	return held, err
}

func (s secrets) blankEntry(f written, buffer []byte) (found bool, err error) {
	if f.mode.Type() == fs.ModeSymlink {
		target, err := f.root.Readlink(f.name)
		if err != nil || !s.blank([]byte(target)) {
			return false, err
		}
		return true, f.root.Remove(f.name)
	}
	if !f.mode.IsRegular() {
		return false, nil
	}
	file, err := f.root.OpenFile(f.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false, err
	}
	defer file.Close()
	// The pieces overlap, so that each secret lies whole in one of them.
	for offset := int64(0); ; offset += int64(len(buffer) - len(s[0])) {
		n, err := file.ReadAt(buffer, offset)
		if s.blank(buffer[:n]) {
			found = true
			if err := overwrite(f, buffer[:n], offset); err != nil {
				return true, err
			}
		}
		if errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return found, err
		}
	}
}

// overwrite writes into a file that may be read-only, as the files in Go's cache are.
func overwrite(f written, text []byte, offset int64) error {
	if err := f.root.Chmod(f.name, f.mode.Perm()|0o200); err != nil {
		return err
	}
	file, err := f.root.OpenFile(f.name, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(text, offset)
	return errors.Join(err, file.Chmod(f.mode.Perm()), file.Close())
}
