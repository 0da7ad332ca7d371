package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHome(t *testing.T) (string, *store.Store) {
	dir := t.TempDir()
	testenv.Write(t, dir,
		testenv.Files{"identities.yml": "", "channels.yml": "", "cache/shop/big": "", "work/a/caf\xe9/run.sh": "true"})
	st, err := store.Open(t.Context(), dir, "")
	must(t, err)
	t.Cleanup(func() { st.Close() })
	return dir, st
}

func logOne(ctx context.Context, st *store.Store) error {
	return st.Update(ctx, func(tx *store.Tx) error {
		tx.Log(store.Entry{Stream: store.HubStream, Text: "a decision"})
		return nil
	})
}

func TestABackupBesideAWriterComesBackWhole(t *testing.T) {
	dir, st := newHome(t)
	outside := t.TempDir()
	testenv.Write(t, outside, testenv.Files{"config.yml": "# linked", "private": "not the hub's"})
	must(t, errors.Join(
		os.Symlink(outside+"/config.yml", dir+"/config.yml"), os.Symlink(outside+"/private", dir+"/work/a/link"),
		os.Chmod(dir+"/work/a/caf\xe9/run.sh", 0o700), syscall.Mkfifo(dir+"/work/a/pipe", 0o600), logOne(t.Context(), st)))
	writing, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() {
		var err error
		for err == nil && writing.Err() == nil {
			err = logOne(writing, st)
		}
		stopped <- err
	}()
	file, back := outside+"/backup.tar.gz", t.TempDir()
	report, err := Write(t.Context(), dir, file)
	stop()
	must(t, errors.Join(err, <-stopped))
	if len(report.Faults) > 0 {
		t.Errorf("a sound home has faults: %q", report.Faults)
	}
	_, err = Restore(t.Context(), file, back, false)
	must(t, err)

	for path, want := range map[string]fs.FileMode{
		file: 0o600, back + "/state.db": 0o600, back + "/config.yml": 0o600,
		back + "/work/a/caf\xe9/run.sh": 0o700, back + "/work/a/link": fs.ModeSymlink | 0o777,
	} {
		if info, err := os.Lstat(path); err != nil || info.Mode() != want {
			t.Errorf("%s: got %v (%v), want mode %v", path, info, err, want)
		}
	}
	if _, err := os.Stat(back + "/cache"); err == nil {
		t.Error("the cache was saved")
	}
	restored, err := store.Open(t.Context(), back, "")
	must(t, err)
	defer restored.Close()
	if end, err := store.Get(t.Context(), restored, (*store.Tx).LogEnd); end == 0 {
		t.Errorf("the log is empty: %v", err)
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	dir, _ := newHome(t)
	file := t.TempDir() + "/backup.tar.gz"
	_, err := Write(t.Context(), dir, file)
	must(t, err)
	_, again := Write(t.Context(), dir, file)
	_, inside := Write(t.Context(), dir, dir+"/work/backup.tar.gz")
	_, over := Restore(t.Context(), file, dir, false)
	for want, err := range map[string]error{"exists": again, "inside the home": inside, "not empty": over} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// archiveOf holds a label and a home's two files, and then entries.
func archiveOf(t *testing.T, entries ...tar.Header) []byte {
	var out bytes.Buffer
	p := newPacker(&out)
	must(t, p.addLabel())
	for _, header := range append([]tar.Header{{Name: "identities.yml"}, {Name: "channels.yml"}}, entries...) {
		header.Mode = 0o600
		must(t, p.write(&header, strings.NewReader(strings.Repeat("x", int(header.Size)))))
	}
	must(t, p.close())
	return out.Bytes()
}

func TestABadArchiveIsRefusedWhole(t *testing.T) {
	good, outside := archiveOf(t), t.TempDir()
	flipped := bytes.Clone(good)
	flipped[len(flipped)-6] ^= 1
	var foreign bytes.Buffer
	must(t, gzip.NewWriter(&foreign).Close())

	for want, data := range map[string][]byte{
		"did not write it": foreign.Bytes(),
		"unexpected EOF":   good[:len(good)-4],
		"checksum":         flipped,
		"not a database":   archiveOf(t, tar.Header{Name: "state.db", Size: 4096}),
		"outside the home": archiveOf(t, tar.Header{Name: "../escaped"}),
		"file exists":      archiveOf(t, tar.Header{Name: "channels.yml"}),
		"no backup holds":  archiveOf(t, tar.Header{Name: "keys", Typeflag: tar.TypeSymlink, Linkname: outside}),
		"escapes from parent": archiveOf(t, tar.Header{Name: "work/a", Typeflag: tar.TypeSymlink, Linkname: outside},
			tar.Header{Name: "work/a/b/escaped"}),
	} {
		file := filepath.Join(t.TempDir(), "backup")
		must(t, os.WriteFile(file, data, 0o600))
		if _, err := Restore(t.Context(), file, outside+"/home", true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if left := namesIn(outside, ""); len(left.all) > 0 {
			t.Fatalf("%s: %v was left behind", want, left.all)
		}
	}
}

func TestADanglingLinkIsAFault(t *testing.T) {
	for _, name := range []string{"handbook", "keys", "keys/odin", "mirrors", "mirrors/shop",
		"mirrors/shop/git", "work", "state.db"} {
		dir := t.TempDir()
		testenv.Write(t, dir, testenv.Files{"identities.yml": "", "channels.yml": ""})
		link := filepath.Join(dir, name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(dir+"/gone", link),
			os.Symlink(dir+"/gone", dir+"/cache")))
		report, err := Write(t.Context(), dir, t.TempDir()+"/backup")
		if err != nil || len(report.Faults) != 1 || !strings.HasPrefix(report.Faults[0], name+" is not in the archive") {
			t.Errorf("%s: got %q (%v)", name, report.Faults, err)
		}
	}
}
