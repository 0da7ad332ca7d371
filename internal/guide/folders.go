package guide

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ratatoskr/ratatoskr/internal/project"
)

// foldersOnTheWay returns the top folder and each folder that holds one of a todo's files, outer folders first. A
// folder or a pattern in files stands for the files that it covers. Installed packages are left out, since strangers
// wrote their guides.
func foldersOnTheWay(checkout fs.FS, files []string) ([]string, error) {
	folders := map[string]bool{}
	addAbove := func(name string) {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	for _, file := range files {
		if project.CheckPath(file) == nil {
			addAbove(file) // it may not exist yet
		}
	}
	for _, glob := range project.Scope(files) {
		err := doublestar.GlobWalk(checkout, glob, func(name string, _ fs.DirEntry) error {
			if !slices.ContainsFunc(strings.Split(name, "/"), project.IsInstalled) {
				addAbove(name)
			}
			return nil
		}, doublestar.WithNoFollow())
		if err != nil {
			return nil, err
		}
	}
	return append([]string{"."}, slices.Sorted(maps.Keys(folders))...), nil
}
