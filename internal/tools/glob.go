package tools

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const maxGlobFiles = 500

type globInput struct {
	Pattern string `json:"pattern" jsonschema:"such as **/*.go"`
	Path    string `json:"path,omitempty" jsonschema:"folder"`
}

var globSpec = Define[globInput]("Glob")

func (r Root) glob(ctx context.Context, in globInput) (string, error) {
	pattern := strings.TrimPrefix(in.Pattern, "./")
	if err := checkGlob(pattern); err != nil {
		return "", err
	}
	s := &search{output: output{limit: maxGlobFiles}, path: in.Path}
	// A pattern that names its mount is a search of that mount alone.
	base, rest := doublestar.SplitPattern(pattern)
	if !filepath.IsLocal(base) || filepath.Clean(in.Path) == "." && r.leadsToMount(base) {
		s.path, pattern = base, rest
		if !filepath.IsAbs(base) {
			s.path = filepath.Join(in.Path, base)
		}
	}
	s.enter = func(dir string) bool { return canHold(pattern, dir) }
	s.visit = func(f found) {
		if s.matches(pattern, f) {
			s.add("%s", f.name)
		}
	}
	return s.run(ctx, r)
}

func checkGlob(pattern string) error {
	if pattern == "" || !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a glob: write one such as **/*.go or docs/*.{md,txt}", pattern)
	}
	return nil
}

// leadsToMount reports whether dir is in, or on the way to, a mount with a name.
func (r Root) leadsToMount(dir string) bool {
	return dir != "." && slices.ContainsFunc(r.Mounts, func(m Mount) bool {
		_, inside := within(m.At, dir)
		_, above := within(dir, m.At)
		return m.At != "" && (inside || above)
	})
}

// matches tries a file's path from the start of its mount's search and from the
// path that was given. They differ when that path lies above the mount.
func (s *search) matches(pattern string, f found) bool {
	fromPath, ok := within(s.path, f.name)
	return doublestar.MatchUnvalidated(pattern, f.below) || ok && doublestar.MatchUnvalidated(pattern, fromPath)
}

// canHold reports whether a match of pattern could be as deep as the files in dir.
func canHold(pattern, dir string) bool {
	return strings.Contains(pattern, "**") || strings.Count(dir, "/") < strings.Count(pattern, "/")
}
