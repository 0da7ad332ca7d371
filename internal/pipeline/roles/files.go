package roles

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/frontmatter"
)

const (
	rolesDir = "docs/roles"
	builtIn  = "built in"
)

//go:embed builtin/*.md
var embedded embed.FS

// Text returns the file that Load reads for a role, even one that Load refuses.
func Text(book fs.FS, name string) (string, error) {
	text, _, err := read(book, name)
	return text, err
}

// Eject copies a built-in role into the handbook, for editing, and returns the
// new file's path. It never overwrites: the error then is fs.ErrExist.
func Eject(handbookDir, name string) (path string, err error) {
	text, err := Text(nil, name)
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(handbookDir)
	if err != nil {
		return "", fmt.Errorf("open the handbook: %w", err)
	}
	defer root.Close()
	if err := root.MkdirAll(rolesDir, 0o755); err != nil {
		return "", err
	}
	file, err := shadow(root.FS(), name)
	if err != nil {
		return "", err
	} else if file != "" {
		return "", fmt.Errorf("%s: %w; edit it, or delete it first", filepath.Join(handbookDir, file), fs.ErrExist)
	}
	file = filepath.Join(rolesDir, name+".md")
	f, err := root.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return "", err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Close()); err != nil {
		return "", errors.Join(err, root.Remove(file)) // half a prompt would load
	}
	return filepath.Join(handbookDir, file), nil
}

func read(book fs.FS, name string) (text, source string, err error) {
	if !slices.Contains(Names(), name) {
		return "", "", fmt.Errorf("there is no role %q; the roles are %s", name, strings.Join(Names(), ", "))
	}
	file, err := shadow(book, name)
	if err != nil {
		return "", "", err
	}
	if file == "" {
		text, err = frontmatter.ReadText(embedded, "builtin/"+name+".md")
		return text, builtIn, err
	}
	if text, err = frontmatter.ReadText(book, file); err != nil {
		return "", "", broken(file, err.Error())
	}
	return text, file, nil
}

// shadow returns the handbook's file for a role, or "". It lists the folder, so that a dangling link counts as a
// file, and letter case is ignored on every system.
func shadow(book fs.FS, name string) (file string, err error) {
	if book == nil {
		return "", nil
	}
	if _, err := fs.Lstat(book, rolesDir); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	entries, err := fs.ReadDir(book, rolesDir)
	if err != nil {
		return "", fmt.Errorf("make %s in the handbook a readable folder, or remove it: %w", rolesDir, err)
	}
	for _, e := range entries {
		if !strings.EqualFold(e.Name(), name+".md") {
			continue
		}
		if file != "" {
			return "", fmt.Errorf("%s: another file has this name in other letter case; keep one", file)
		}
		file = rolesDir + "/" + e.Name()
	}
	return file, nil
}
