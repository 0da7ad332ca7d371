package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// caches has the variables that point a tool into the cache. XDG_CACHE_HOME serves uv,
// Poetry, Corepack and Yarn 1.
var caches = [][2]string{
	{"XDG_CACHE_HOME", "xdg"}, {"GOCACHE", "go-build"}, {"GOPATH", "go"}, {"CARGO_HOME", "cargo"},
	{"npm_config_cache", "npm"}, {"pnpm_config_store_dir", "pnpm"}, {"YARN_GLOBAL_FOLDER", "yarn"},
	{"PIP_CACHE_DIR", "pip"}, {"UV_PYTHON_INSTALL_DIR", "uv-python"},
}

// environment is all that a command inherits. What the hub adds says only where
// files go, so that a command behaves as it does for its author.
func (h host) environment(c Command, temp string) []string {
	env := append(slices.Clone(h.env),
		"HOME="+temp, "TMPDIR="+temp, "LANG=C.UTF-8",
		"GOFLAGS=-modcacherw",                // so that the cache can be deleted
		"POETRY_VIRTUALENVS_IN_PROJECT=true", // or checkouts would share a virtualenv in the cache
	)
	for _, cache := range caches {
		env = append(env, cache[0]+"="+filepath.Join(c.Cache, cache[1]))
	}
	return slices.Concat(env, c.Registries.Env, c.Env)
}

// writeToolSettings writes the tools' settings into the command's home, which is new and still the hub's alone.
func writeToolSettings(c Command, home string) error {
	files := map[string][]byte{
		// Java takes the home from the user's account, and not from HOME.
		".mavenrc": []byte(`MAVEN_OPTS="-Duser.home=$HOME $MAVEN_OPTS"` + "\n"),
		// Before version 11, pnpm reads only npm's variables, and npm complains of pnpm's settings in them. A
		// file avoids that.
		".config/pnpm/rc": fmt.Appendf(nil, "store-dir=%q\n", filepath.Join(c.Cache, "pnpm")),
	}
	maps.Copy(files, c.Registries.Files)
	err := os.Mkdir(filepath.Join(home, ".m2"), 0o700)
	for name, text := range files {
		path := filepath.Join(home, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600))
	}
	for _, name := range []string{"repository", "wrapper"} {
		err = errors.Join(err, os.Symlink(filepath.Join(c.Cache, "maven", name), filepath.Join(home, ".m2", name)))
	}
	return errors.Join(err, writeCargoSettings(c.Cache, c.Registries.Cargo))
}

// writeCargoSettings writes through a root, because commands can leave links in the cache.
func writeCargoSettings(dir string, cargo []byte) error {
	const cargoFile = "cargo/config.toml"
	cache, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer cache.Close()
	// If a command has put something else in the place of these folders, only Maven suffers.
	_, _ = cache.MkdirAll("maven/repository", 0o700), cache.MkdirAll("maven/wrapper", 0o700)
	if len(cargo) == 0 {
		if _, err := cache.Lstat(cargoFile); err != nil {
			return nil
		}
		return ignoreAbsent(cache.Remove(cargoFile))
	}
	draft := "cargo/" + rand.Text() // another command may be reading the file
	return errors.Join(cache.MkdirAll("cargo", 0o700), cache.WriteFile(draft, cargo, 0o600),
		cache.Rename(draft, cargoFile))
}

func ignoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
