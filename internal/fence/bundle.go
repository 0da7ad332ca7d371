package fence

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/config"
)

const (
	maxBundleBytes = 64 << 20
	bundleName     = "bundle"
)

// Bundle returns a worktree's commit, without its parent, for another machine. It
// is a git bundle or, if the commit adds LFS content, a zip file with both.
func (m *Mirrors) Bundle(ctx context.Context, repo config.Repo, commit string) (data []byte, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		const ref = "refs/bundled"
		file := filepath.Join(s.dir, bundleName)
		defer os.Remove(file)
		stage := s.staging(ctx)
		stage.git("update-ref", ref, commit)
		stage.git("bundle", "create", "--quiet", file, commit+"^.."+ref)
		if stage.err != nil {
			return stage.err
		}
		oids, err := s.newContent(ctx, commit)
		if err != nil {
			return err
		}
		files := []string{file}
		for _, oid := range oids {
			files = append(files, s.contentFile(oid))
		}
		data, err = pack(files)
		return err
	})
	return data, err
}

// pack returns one file as it is, and several as a zip file.
func pack(files []string) ([]byte, error) {
	var size int64
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return nil, err
		}
		size += info.Size()
	}
	if size > maxBundleBytes {
		return nil, fmt.Errorf("the work takes %d MiB, and one commit that moves between machines takes at most 64; "+
			"leave large files out", size>>20)
	}
	if len(files) == 1 {
		return os.ReadFile(files[0])
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		entry, err := archive.Create(filepath.Base(file))
		if err == nil {
			_, err = entry.Write(data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}

// Unbundle adds a commit from Bundle to a mirror that has its parent.
func (m *Mirrors) Unbundle(ctx context.Context, repo config.Repo, data []byte) error {
	return m.locked(ctx, repo, func(s slot) (err error) {
		if bytes.HasPrefix(data, []byte("PK")) {
			if data, err = s.unpack(data); err != nil {
				return err
			}
		}
		file := filepath.Join(s.dir, bundleName)
		defer os.Remove(file)
		if err := os.WriteFile(file, data, 0o600); err != nil {
			return err
		}
		_, err = s.git(ctx, "bundle", "unbundle", file)
		return err
	})
}

// unpack stores the LFS content of a zip file from pack, and returns its git bundle.
func (s slot) unpack(packed []byte) (bundle []byte, err error) {
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, err
	}
	for _, entry := range archive.File {
		if entry.UncompressedSize64 > maxBundleBytes {
			return nil, errors.New("a file in the bundle is over 64 MiB")
		}
		data, err := fs.ReadFile(archive, entry.Name)
		switch {
		case err != nil:
			return nil, err
		case entry.Name == bundleName:
			bundle = data
		default:
			if err := s.storeContent(data); err != nil {
				return nil, err
			}
		}
	}
	return bundle, nil
}

// SetBranch points one of the hub's branches at a commit that lies on base.
func (m *Mirrors) SetBranch(ctx context.Context, repo config.Repo, branch, base, head string) error {
	return m.locked(ctx, repo, func(s slot) error { return s.setBranch(ctx, branch, base, head) })
}
