package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const maxWriteBytes = 1 << 20

type writeInput struct {
	FilePath string `json:"file_path"`
	Content  string `json:"content"`
}

type editInput struct {
	FilePath   string `json:"file_path"`
	OldString  string `json:"old_string"`
	NewString  string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all,omitempty"`
}

var (
	writeSpec = Define[writeInput]("Write")
	editSpec  = Define[editInput]("Edit")

	errTooLarge = errors.New("a file that is written or edited has at most 1 MiB")
)

// Scope is the paths that may change, as doublestar globs.
type Scope []string

// Allows reports whether a path, relative to the root, is in the scope. Nothing
// outside the root or in .git ever is.
func (s Scope) Allows(name string) bool {
	name = filepath.Clean(name)
	if name == "." || !fs.ValidPath(name) || inGit(name) {
		return false
	}
	return slices.ContainsFunc(s, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

var literalGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// With returns the scope, and exactly these paths besides.
func (s Scope) With(paths []string) Scope {
	s = slices.Clip(s)
	for _, path := range paths {
		s = append(s, literalGlob.Replace(path))
	}
	return s
}

// named leaves out the globs that only say that a name may also be a folder.
func (s Scope) named() (names []string) {
	for _, glob := range s {
		name, inside := strings.CutSuffix(glob, "/**")
		if !slices.Contains(names, glob) && (!inside || !slices.Contains(s, name)) {
			names = append(names, glob)
		}
	}
	return names
}

// Writing returns Edit and Write, for what scope allows in the working folder.
func (r Root) Writing(scope Scope) []Tool {
	where := " You can change only " + strings.Join(scope.named(), ", ") + "."
	if slices.Contains(scope, "**") {
		where = ""
	}
	return []Tool{
		editSpec.Bind("Replace text in a file. old_string must occur once, unless replace_all is set."+where,
			func(ctx context.Context, in editInput) (string, error) {
				return r.change(ctx, scope, in.FilePath, in.apply)
			}),
		writeSpec.Bind("Create or overwrite a file."+where, func(ctx context.Context, in writeInput) (string, error) {
			return r.change(ctx, scope, in.FilePath, func(func() (string, error)) (string, error) { return in.Content, nil })
		}),
	}
}

// rewrite returns a file's new content. It may call read for the old content.
type rewrite func(read func() (string, error)) (string, error)

func (r Root) change(ctx context.Context, scope Scope, name string, edit rewrite) (string, error) {
	p, err := r.find(ctx, name)
	if err != nil {
		return "", err
	}
	outside := func() error {
		return fmt.Errorf("cannot change %s: it is, or is a link to, something outside your scope, which is %s",
			name, strings.Join(scope, ", "))
	}
	if p.At != "" || !scope.Allows(p.rel) {
		return "", outside()
	}
	f, err := r.open(ctx, p.Mount)
	if err != nil {
		return "", err
	}
	defer f.root.Close()
	// The path that is really written is the one behind any links.
	target, inside := within(f.dir, resolved(filepath.Join(f.dir, p.rel)))
	if !inside || !scope.Allows(target) {
		return "", outside()
	}
	if err := f.write(ctx, target, edit); err != nil {
		return "", fmt.Errorf("cannot change %s: %w", name, withoutPath(err))
	}
	return "Saved " + target + ".", nil
}

func (f *folder) write(ctx context.Context, rel string, edit rewrite) error {
	e, missing := f.reach(ctx, rel)
	switch {
	case missing == nil && e.info.IsDir():
		return errors.New("it is a folder")
	case missing != nil && !errors.Is(missing, fs.ErrNotExist):
		return missing
	}
	if err := f.checkEnv(ctx, rel); err != nil {
		return err
	}
	content, err := edit(func() (string, error) {
		if missing != nil {
			return "", missing
		}
		file, err := f.openFile(e)
		if err != nil {
			return "", err
		}
		defer file.Close()
		data, err := io.ReadAll(io.LimitReader(file, maxWriteBytes+1))
		if len(data) > maxWriteBytes {
			err = errTooLarge
		}
		return string(data), err
	})
	if err != nil {
		return err
	}
	if len(content) > maxWriteBytes {
		return errTooLarge
	}
	if err := f.root.MkdirAll(filepath.Dir(rel), 0o755); err != nil {
		return err
	}
	return f.root.WriteFile(rel, []byte(content), 0o644)
}

func (in editInput) apply(read func() (string, error)) (string, error) {
	text, err := read()
	if err != nil {
		return "", err
	}
	old, replacement := in.OldString, in.NewString
	if strings.Contains(text, "\r\n") { // Read shows lines without their CR
		crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		replacement = crlf.Replace(replacement)
		if !strings.Contains(text, old) {
			old = crlf.Replace(old)
		}
	}
	switch n := strings.Count(text, old); {
	case old == "" || n == 0:
		return "", errors.New("old_string is not in it; Read the file, and copy the text exactly")
	case n > 1 && !in.ReplaceAll:
		return "", fmt.Errorf("old_string occurs %d times; add the lines around it, or set replace_all", n)
	case n*len(replacement) > maxWriteBytes:
		return "", errTooLarge
	}
	return strings.ReplaceAll(text, old, replacement), nil
}
