package fence

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var lfsRefusal = regexp.MustCompile(
	`(?i)authori[sz]ation|authentication|credentials|permission|denied|forbidden|quota|not found`)

func withoutLFS() []string {
	return []string{"-c", "filter.lfs.process=", "-c", "filter.lfs.required=false"}
}

// withLFS has git keep LFS content in the mirror, whatever a checkout's .lfsconfig says.
func (s slot) withLFS() []string {
	return []string{
		"-c", "filter.lfs.process=git-lfs filter-process", "-c", "filter.lfs.required=true",
		"-c", "lfs.storage=" + s.lfsDir(), "-c", "lfs.fetchinclude=", "-c", "lfs.fetchexclude=",
	}
}

// explainLFS replaces an error that a missing git-lfs has caused with an error that says so.
func explainLFS(err error) error {
	if err == nil || !strings.Contains(err.Error(), "lfs") {
		return err
	}
	if _, absent := exec.LookPath("git-lfs"); absent != nil {
		return errors.New("the repository keeps files in Git LFS, and git-lfs is not on the hub's PATH; install it")
	}
	return err
}

// addContent replaces the checkout's LFS pointers with their content. A file that
// the base or the user excludes by lfs.fetchexclude stays a pointer.
func (c checkout) addContent(ctx context.Context, commit string) error {
	out, err := c.git(ctx, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	if err != nil {
		return err
	}
	oids := map[string]string{}
	missing := false
	for _, path := range fields(out) {
		oid, err := readPointer(filepath.Join(c.dir, path))
		if err != nil {
			return err
		}
		if oid != "" {
			oids[path], missing = oid, missing || !c.slot.hasContent(oid)
		}
	}
	var fetchErr error
	if missing {
		if err := c.slot.fetchContent(ctx, commit); err != nil {
			fetchErr = fmt.Errorf("could not fetch its LFS content: %w; mend that or, to do without some files, "+
				"name them in git's lfs.fetchexclude", err)
		}
	}
	var paths []string
	for path, oid := range oids {
		if c.slot.hasContent(oid) {
			paths = append(paths, path)
			err = errors.Join(err, os.Remove(filepath.Join(c.dir, path))) // or git thinks the pointer is up to date
		}
	}
	if err == nil && len(paths) > 0 {
		args := slices.Concat(c.args(), c.slot.withLFS(), []string{"checkout-index", "--index", "-z", "--stdin"})
		_, err = gitWithInput(ctx, []string{"GIT_LFS_SKIP_SMUDGE=0"}, strings.Join(paths, "\x00"), args...)
	}
	return errors.Join(fetchErr, explainLFS(err))
}

// fetchContent asks a person's own checkout first, which has content that was never pushed.
func (s slot) fetchContent(ctx context.Context, commit string) error {
	if s.clone != "" {
		fromClone := s
		fromClone.remote = remote{url: s.clone, local: true}
		if fromClone.transfer(ctx, "fetch", "origin", commit) == nil {
			return nil
		}
	}
	return s.transfer(ctx, "fetch", "origin", commit)
}

// pushContent sends the remote the LFS content that a worktree's commit adds.
func (s slot) pushContent(ctx context.Context, commit string) error {
	oids, err := s.newContent(ctx, commit)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(oids, 1000) { // a command line has a limit
		err := s.transfer(ctx, append([]string{"push", "--object-id", "origin"}, some...)...)
		if err != nil && ctx.Err() == nil && lfsRefusal.MatchString(err.Error()) {
			reason := fmt.Sprintf("%s refused the LFS content (%v); allow the hub to push it, and resume", s.name, err)
			return &RefusedError{reason}
		}
		if err != nil {
			return fmt.Errorf("could not push the LFS content to %s: %w", s.name, err)
		}
	}
	return nil
}

// transfer runs git-lfs in the mirror, where it finds the .lfsconfig of the
// mirror's HEAD and never an agent's.
func (s slot) transfer(ctx context.Context, args ...string) error {
	base, err := s.head(ctx)
	if err != nil {
		return err
	}
	declared, err := s.settings(ctx, base+":.lfsconfig")
	if err != nil {
		return err
	}
	for key, address := range declared {
		if strings.HasSuffix(key, "url") && !s.remote.mayName(address) {
			return fmt.Errorf("%s in .lfsconfig: %w", key, errNotOnAServer)
		}
	}
	// This setting overrides the user's lfs.storage. Given with -c, it would also apply to a remote on this machine.
	if _, err := s.git(ctx, "config", "lfs.storage", filepath.Base(s.lfsDir())); err != nil {
		return err
	}
	options := []string{"-C", s.gitDir(), "-c", "lfs.allowincompletepush=false"}
	address := s.remote.url
	if dir, local := localPath(address); local {
		address = (&url.URL{Scheme: "file", Path: dir}).String()
		if s.ownersClone() != "" { // the clone's owner pushes the content on to the server
			options = append(options, "-c", "lfs.url="+address, "-c", "lfs.pushurl="+address)
		}
	}
	options = append(options, "-c", "remote.origin.url="+address, "lfs")
	_, err = s.remote.git(ctx, s.gitDir(), append(options, args...)...)
	return explainLFS(err)
}
