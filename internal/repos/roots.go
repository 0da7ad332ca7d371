package repos

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// ChatRoot is all that a chat turn can read: the handbook and, under repos/,
// the base branch of each listed repository. A repository is fetched only when a
// tool call reaches it.
func ChatRoot(state *home.State, mirrors *fence.Mirrors) tools.Root {
	root := tools.Root{Mounts: []tools.Mount{Folder("", state.HandbookDir)}, Hidden: Hidden(state)}
	for _, name := range slices.Sorted(maps.Keys(state.Repos)) {
		repo := state.Repos[name]
		root.Mounts = append(root.Mounts, tools.Mount{
			At: "repos/" + name, Aliases: Aliases(repo),
			Dir: func(ctx context.Context) (string, error) { return mirrors.View(ctx, repo) },
		})
	}
	return root
}

// Folder mounts a folder that is already there.
func Folder(at, dir string) tools.Mount {
	return tools.Mount{At: at, Dir: func(context.Context) (string, error) { return dir, nil }}
}

// Aliases returns the path by which the owner knows a local repository.
func Aliases(repo config.Repo) []string {
	if filepath.IsAbs(repo.URL) {
		return []string{repo.URL}
	}
	return nil
}

// Hidden is what no tool reaches, whatever its root.
func Hidden(state *home.State) []string {
	var hidden []string
	for _, name := range []string{
		home.KeysDir, home.SettingsFile, home.ConsoleKeyFile, store.MovedFile,
		home.TranscriptsDir, home.MirrorsDir, home.WorkDir, home.CacheDir,
	} {
		hidden = append(hidden, filepath.Join(state.Dir, name))
	}
	for _, db := range []string{store.SQLiteFile, home.RelayFile} {
		for _, suffix := range []string{"", "-wal", "-shm"} {
			hidden = append(hidden, filepath.Join(state.Dir, db+suffix))
		}
	}
	if path, err := home.OwnerKeyPath(); err == nil {
		hidden = append(hidden, path)
	}
	return slices.Concat(hidden, state.SigningKeyFiles(), agent.Logins())
}
