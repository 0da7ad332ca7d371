package coordinate

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Place says where a file is that an outside worker cites: the top of its
// checkout, and the path from there.
type Place func(name string) (folder, path string, err error)

// Anywhere places any file, from the working folder on. It is for a caller who
// can read those files anyway.
func Anywhere(name string) (folder, path string, err error) {
	if name, err = filepath.Abs(name); err != nil {
		return "", "", err
	}
	folder, ok := checkoutOf(filepath.Dir(name))
	if !ok {
		if here, err := os.Getwd(); err == nil && strings.HasPrefix(name, here+string(filepath.Separator)) {
			folder = here
		}
	}
	path, err = filepath.Rel(folder, name)
	return folder, filepath.ToSlash(path), err
}

// Within places only the files of dir's checkout, or of dir if it is in none.
func Within(dir string) Place {
	top, _ := checkoutOf(dir)
	return func(name string) (string, string, error) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		path, err := filepath.Rel(top, name)
		if err != nil || !filepath.IsLocal(path) {
			return "", "", fmt.Errorf("it is outside %s; cite a file in there", top)
		}
		return top, filepath.ToSlash(path), nil
	}
}

// checkoutOf returns the top of the git checkout that holds dir, or else dir.
func checkoutOf(dir string) (string, bool) {
	for top := dir; ; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top, true
		}
		if top == filepath.Dir(top) {
			return dir, false
		}
	}
}

// gitState describes the checkout at dir, and takes no lock in it.
func gitState(ctx context.Context, dir string) (Evidence, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", dir,
		"status", "--porcelain=v2", "--branch", "--no-renames", "-z")
	cmd.Env, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "LC_ALL=C"}, &stderr
	out, err := cmd.Output()
	if err != nil {
		return Evidence{}, fmt.Errorf("git could not describe %s (%w: %s): name a folder in a checkout",
			dir, err, line(stderr.String()))
	}
	var branch, commit string
	var changed []string
	fieldsBeforePath := map[string]int{"1": 8, "u": 10, "?": 1}
	for record := range strings.SplitSeq(string(out), "\x00") {
		kind, _, _ := strings.Cut(record, " ")
		if n, ok := fieldsBeforePath[kind]; ok {
			fields := strings.SplitN(record, " ", n+1)
			changed = append(changed, fields[len(fields)-1])
		} else if rest, ok := strings.CutPrefix(record, "# branch.oid "); ok {
			commit = rest
		} else if rest, ok := strings.CutPrefix(record, "# branch.head "); ok {
			branch = rest
		}
	}
	e := Evidence{Citation: Citation{Kind: "git", Reference: branch + "@" + commit}, Verified: true, Detail: "clean"}
	if len(changed) > 0 {
		e.Detail = prose.Line(prose.Count(len(changed), "changed file")+": "+strings.Join(changed, ", "), maxReference)
	}
	return e, nil
}
