package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// These name the entries that lie beside a folder of programs and belong to their installation.
// They are allow-lists, because credentials lie there too: ~/.cargo/credentials.toml.
const (
	installed = "bin shims lib lib64 libexec share include versions version toolchains installs " +
		"plugins pyenv.d rbenv.d pyvenv.cfg conf boot release jmods Cellar opt"
	// Only Go's src is granted: beside any other program, src is somebody's own work.
	goRoot = "src pkg api misc go.env VERSION"
	// Every application keeps its data in ~/.local/share, keyrings included.
	dotLocal = "lib include"
)

// grantToolchains makes the programs in dirs work.
func (h *host) grantToolchains(dirs []string) {
	seen := map[string]bool{}
	for _, dir := range dirs {
		h.grantPrograms(dir, seen)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink {
				h.grantLinked(filepath.Join(dir, entry.Name()), seen)
			}
		}
	}
	for _, name := range []string{"JAVA_HOME", "PYENV_VERSION", "RUSTUP_TOOLCHAIN"} { // the user's choice of toolchain
		if value := os.Getenv(name); value != "" {
			h.env = append(h.env, name+"="+value)
		}
	}
	if java := os.Getenv("JAVA_HOME"); filepath.IsAbs(java) {
		h.grantPrograms(filepath.Join(java, "bin"), seen)
	}
}

// grantLinked follows a link on PATH to the installation it comes from.
func (h *host) grantLinked(link string, seen map[string]bool) {
	if info, err := os.Stat(link); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return
	}
	program := resolved(link)
	if h.base.inherited(program) == read {
		h.base.trace(link)
		return
	}
	h.grant(link)
	if before, _, ok := strings.Cut(program, "/node_modules/"); ok {
		h.grant(before + "/node_modules")
	} else if dir := filepath.Dir(program); filepath.Base(dir) == "bin" {
		h.grantPrograms(dir, seen)
	}
}

// grantPrograms grants a folder of programs and the installation around it.
func (h *host) grantPrograms(dir string, seen map[string]bool) {
	if !h.grant(dir) || seen[resolved(dir)] {
		return
	}
	dir = resolved(dir)
	seen[dir] = true
	root, siblings := filepath.Dir(dir), installed
	switch {
	case h.holdsHome(root), !slices.Contains([]string{"bin", "sbin", "shims"}, filepath.Base(dir)):
		siblings = ""
	case filepath.Base(root) == ".local":
		siblings = dotLocal
		h.env = append(h.env, "PYTHONUSERBASE="+root)
	case exists(filepath.Join(root, "pkg", "tool")):
		siblings += " " + goRoot
	}
	for name := range strings.FieldsSeq(siblings) {
		h.grant(filepath.Join(root, name))
	}
	// A virtual environment borrows its interpreter from another installation.
	if python := filepath.Join(dir, "python"); exists(filepath.Join(root, "pyvenv.cfg")) {
		h.grantLinked(python, seen)
	}
	// rustup looks for its toolchains under HOME, which is not the user's here.
	if exists(filepath.Join(dir, "rustup")) {
		for _, home := range h.homes {
			rustup := cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup"))
			if h.grant(filepath.Join(rustup, "toolchains")) {
				h.grant(filepath.Join(rustup, "settings.toml"))
				h.grant(filepath.Join(rustup, "update-hashes")) // or rustup fails trying to create this folder
				h.env = append(h.env, "RUSTUP_HOME="+rustup)
				break
			}
		}
	}
}

// grant makes path readable, unless that would show a whole home.
func (h *host) grant(path string) bool {
	target := resolved(path)
	if target == "" || h.holdsHome(target) {
		return false
	}
	if a, ok := h.base.rules[target]; ok && a == hide {
		return false
	}
	if h.base.inherited(target) == read {
		h.base.trace(absolute(path))
	} else {
		h.base.add(path, read)
	}
	return true
}

func (h *host) holdsHome(dir string) bool {
	return dir == "/" || slices.ContainsFunc(h.homes, func(home string) bool { return within(home, dir) })
}
