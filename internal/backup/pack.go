package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/home"
)

// smallFile is the size up to which a file is read before its length is written
// down, so that a file which shrinks meanwhile does no harm.
const smallFile = 16 << 20

// packer writes an archive.
type packer struct {
	gzip   *gzip.Writer
	tar    *tar.Writer
	files  int
	notes  []string
	faults []string
}

func newPacker(w io.Writer) *packer {
	// Speed matters most: the mirrors are locked meanwhile, and git has compressed most of their content.
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // it fails only for an unknown level
	return &packer{gzip: zipped, tar: tar.NewWriter(zipped)}
}

func (p *packer) close() error { return errors.Join(p.tar.Close(), p.gzip.Close()) }

func (p *packer) addLabel() error {
	header := &tar.Header{Name: labelName, Mode: 0o600, Size: int64(len(label)), ModTime: time.Now()}
	return p.write(header, strings.NewReader(label))
}

func (p *packer) write(header *tar.Header, content io.Reader) error {
	if err := p.tar.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.CopyN(p.tar, content, header.Size)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was read; try again", header.Name)
	}
	return err
}

// add archives the file or folder called name in dir. If name is a link, the owner made it,
// and it is followed. A link further down may be an agent's, and stays a link.
func (p *packer) add(ctx context.Context, dir, name string) error {
	if p.dangles(dir, name) {
		return nil
	}
	from := filepath.Join(dir, name)
	info, err := os.Stat(from)
	if err != nil {
		return p.tolerate(name, err)
	}
	if !info.IsDir() {
		return p.tolerate(name, p.addFile(os.OpenFile, from, name))
	}
	root, err := os.OpenRoot(from)
	if err != nil {
		return p.tolerate(name, err)
	}
	defer root.Close()
	return p.addTree(ctx, root, ".", name)
}

// dangles reports whether name is a link to nothing, and notes that as a fault:
// the link's target may be on a disk that is not mounted.
func (p *packer) dangles(dir, name string) bool {
	link := filepath.Join(dir, name)
	target, notLink := os.Readlink(link)
	if _, err := os.Stat(link); notLink != nil || !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	p.faults = append(p.faults, fmt.Sprintf("%s is not in the archive: it is a link to %s, which does not exist. "+
		"Mend or remove the link, and back up again.", name, target))
	return true
}

// addTree does not use fs.WalkDir, which refuses names that are not UTF-8.
func (p *packer) addTree(ctx context.Context, root *os.Root, at, name string) error {
	info, err := root.Lstat(at)
	var children []string
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
	case info.Mode().IsRegular():
		err = p.addFile(root.OpenFile, at, name)
	case info.Mode()&fs.ModeSymlink != 0:
		header := &tar.Header{Typeflag: tar.TypeSymlink, Name: name, ModTime: info.ModTime()}
		if header.Linkname, err = root.Readlink(at); err == nil {
			err = p.tar.WriteHeader(header)
		}
	case info.IsDir():
		if children, err = childrenOf(root, at); err == nil {
			err = p.tar.WriteHeader(&tar.Header{
				Typeflag: tar.TypeDir, Name: name + "/", Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(),
			})
		}
	}
	if err != nil {
		return p.tolerate(name, err)
	}
	for _, child := range children {
		if err := p.addTree(ctx, root, path.Join(at, child), path.Join(name, child)); err != nil {
			return err
		}
	}
	return nil
}

func childrenOf(root *os.Root, at string) ([]string, error) {
	dir, err := root.OpenFile(at, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

func (p *packer) addFile(open func(string, int, fs.FileMode) (*os.File, error), at, name string) error {
	file, err := open(at, os.O_RDONLY|syscall.O_NONBLOCK, 0) // the file may have become a pipe
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	// A header would round the time, perhaps into the future.
	modified := info.ModTime().Truncate(time.Second)
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), Size: info.Size(), ModTime: modified}
	p.files++
	if header.Size > smallFile {
		return p.write(header, file)
	}
	data, err := io.ReadAll(io.LimitReader(file, smallFile))
	if err != nil {
		return err
	}
	header.Size = int64(len(data))
	return p.write(header, bytes.NewReader(data))
}

// tolerate drops the error for a file that was removed meanwhile, or that a command in a
// worktree has made unreadable, so that no agent can keep the owner from a backup.
func (p *packer) tolerate(name string, err error) error {
	switch {
	case err == nil, errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, fs.ErrPermission) && strings.HasPrefix(name, home.WorkDir+"/"):
		p.notes = append(p.notes, fmt.Sprintf("%s cannot be read, and is not in the archive.", name))
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}
