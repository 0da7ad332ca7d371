package backup

import (
	"archive/tar"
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
)

var errForeign = errors.New("`ratatoskr backup` did not write it")

// unpack returns how many files it wrote. Nothing leaves root, and no entry
// replaces another.
func unpack(ctx context.Context, in io.Reader, root *os.Root) (files int, err error) {
	zipped, err := gzip.NewReader(in)
	if err != nil {
		return 0, errForeign
	}
	archive := tar.NewReader(zipped)
	if first, err := archive.Next(); err != nil || first.Name != labelName {
		return 0, errForeign
	}
	if version, err := io.ReadAll(io.LimitReader(archive, 100)); err != nil || string(version) != label {
		return 0, errors.Join(err, errors.New("it is in the form of another version, so upgrade Ratatoskr"))
	}
	for ctx.Err() == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, zipped) // gzip's checksum comes last
			return files, err
		}
		if err != nil {
			return 0, err
		}
		if err := place(root, header, archive); err != nil {
			return 0, fmt.Errorf("%q: %w", header.Name, err)
		}
		if header.Typeflag == tar.TypeReg {
			files++
		}
	}
	return 0, ctx.Err()
}

func place(root *os.Root, header *tar.Header, content io.Reader) error {
	name, mode := path.Clean(header.Name), fs.FileMode(header.Mode).Perm()
	if !filepath.IsLocal(name) {
		return errors.New("it lies outside the home")
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	switch {
	case header.Typeflag == tar.TypeDir:
		return root.MkdirAll(name, mode|0o700)
	case header.Typeflag == tar.TypeSymlink && strings.Contains(name, "/"): // the hub would follow a link at the top
		return root.Symlink(header.Linkname, name)
	case header.Typeflag != tar.TypeReg:
		return errors.New("no backup holds such an entry")
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close(), root.Chtimes(name, header.ModTime, header.ModTime))
}
