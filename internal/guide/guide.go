// Package guide gathers what a repository tells agents about itself: AGENTS.md
// and CLAUDE.md, at the top and in folders, and the files that they import with
// an @.
//
// It reads only regular files inside the checkout, follows links itself so that
// none leads outside or into a .git, and gives each text once.
package guide

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"
)

const (
	maxFiles = 64
	maxHops  = 5  // in a chain of imports
	maxLinks = 16 // on the way to one file
	// maxFileBytes is how much of a file is searched for imports and compared with others.
	maxFileBytes = 256 << 10
)

var names = []string{"AGENTS.md", "CLAUDE.md"}

// Read returns the guides of a checkout as one text of at most limit bytes, or "" if there are none. The guides at
// the top come first, and then the guides in the folders on the way to files, which are a todo's paths, folders or
// patterns. If the checkout can hold links, it must implement fs.ReadLinkFS, as the FS of an os.Root does.
func Read(checkout fs.FS, files []string, limit int) (string, error) {
	r := reader{checkout: checkout, seen: map[string]bool{}}
	folders, err := foldersOnTheWay(checkout, files)
	if err != nil {
		return "", fmt.Errorf("could not look for guides: %w", err)
	}
	var queue []string
	for _, folder := range folders {
		for _, name := range names {
			queue = append(queue, path.Join(folder, name))
		}
	}
	// Guides come before imports, so that no number of imports crowds a guide out.
	for hop := 0; hop <= maxHops; hop++ {
		var next []string
		for _, name := range queue {
			imported, err := r.add(name)
			if err != nil {
				return "", fmt.Errorf("could not read the guide %s: %w", name, err)
			}
			next = append(next, imported...)
		}
		queue = next
	}
	return render(r.found, r.more, limit), nil
}

// document is a file that was found.
type document struct {
	name, text string
	cut        bool
}

type reader struct {
	checkout fs.FS
	seen     map[string]bool // the paths that were tried
	found    []document
	more     bool // there are more than maxFiles
}

// add takes in a file, if there is one, and returns the paths that it imports.
func (r *reader) add(name string) (imported []string, err error) {
	if r.seen[name] || r.more {
		return nil, nil
	}
	r.seen[name] = true
	file, err := resolve(r.checkout, name)
	if err != nil || file == "" {
		return nil, err
	}
	doc, err := read(r.checkout, file)
	if err != nil || doc.text == "" {
		return nil, err
	}
	doc.name = name
	// A guide that repeats another folder's guide still counts, since it is about its own folder. It is dropped only if
	// the other guide is in a folder above it.
	repeated := slices.ContainsFunc(r.found, func(d document) bool {
		return d.text == doc.text && (!slices.Contains(names, path.Base(name)) || within(name, path.Dir(d.name)))
	})
	switch {
	case repeated:
	case len(r.found) == maxFiles:
		r.more = true
	default:
		r.found = append(r.found, doc)
	}
	for _, target := range imports(doc.text) {
		imported = append(imported, path.Join(path.Dir(file), target))
	}
	return imported, nil
}

func within(name, folder string) bool { return folder == "." || strings.HasPrefix(name, folder+"/") }

// resolve follows the links in name to a regular file of the checkout, or returns "".
func resolve(checkout fs.FS, name string) (string, error) {
	done, rest := ".", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(done, rest[0])
		if !fs.ValidPath(next) || strings.EqualFold(rest[0], ".git") {
			return "", nil
		}
		rest = rest[1:]
		info, err := fs.Lstat(checkout, next)
		switch {
		case isAbsent(err):
			return "", nil
		case err != nil:
			return "", err
		case info.Mode().IsRegular() && len(rest) == 0:
			return next, nil
		case info.IsDir():
			done = next
			continue
		case info.Mode().Type() != fs.ModeSymlink || links == maxLinks:
			return "", nil
		}
		target, err := fs.ReadLink(checkout, next)
		if err != nil || path.IsAbs(target) {
			return "", err
		}
		links, rest = links+1, append(strings.Split(target, "/"), rest...)
	}
	return "", nil
}

// isAbsent is also true for a word after an @ that could not be a file's name.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// read reads a document. A file that is not text reads as empty.
func read(checkout fs.FS, name string) (document, error) {
	file, err := checkout.Open(name)
	if err != nil {
		return document{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return document{}, err
	}
	return document{text: decode(data), cut: len(data) > maxFileBytes}, nil
}
