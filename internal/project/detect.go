// Package project reads what a repository's own files say about it: how it is set
// up and tested, and which of its files belong together. It runs nothing.
package project

import (
	"encoding/json"
	"io"
	"os"
	"regexp"
	"strings"
	"syscall"
)

var makeTestTarget = regexp.MustCompile(`(?m)^test[ \t]*::?([^=:]|$)`)

// Detect guesses the commands that set up and test the project in dir, from
// its manifests and lock files. Either is empty when nothing tells.
func Detect(dir string) (setup, test string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", ""
	}
	defer root.Close()
	p := folder{root}
	switch {
	case p.has("go.mod"):
		setup, test = "go mod download", "go test ./..."
	case p.has("Cargo.lock"):
		setup, test = "cargo fetch --locked", "cargo test"
	case p.has("Cargo.toml"):
		setup, test = "cargo fetch", "cargo test"
	case p.has("pyproject.toml"), p.has("setup.py"), p.has("requirements.txt"):
		setup, test = p.python()
	case p.has("package.json"):
		setup, test = p.node()
	}
	// A test target is the authors' own word on how to test.
	if makeTestTarget.MatchString(p.read("Makefile")) {
		test = "make test"
	}
	return setup, test
}

type folder struct{ root *os.Root }

func (p folder) has(name string) bool {
	_, err := p.root.Stat(name)
	return err == nil
}

// read returns the start of a file, or nothing: a guess has no errors.
func (p folder) read(name string) string {
	f, err := p.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, 1<<20))
	return string(data)
}

func (p folder) node() (setup, test string) {
	switch {
	case p.has("pnpm-lock.yaml"):
		setup, test = "pnpm install --frozen-lockfile", "pnpm test"
	case p.has("yarn.lock") && p.has(".yarnrc.yml"):
		setup, test = "yarn install --immutable", "yarn test"
	case p.has("yarn.lock"):
		setup, test = "yarn install --frozen-lockfile", "yarn test"
	case p.has("package-lock.json"):
		setup, test = "npm ci", "npm test"
	default:
		setup, test = "npm install --no-package-lock", "npm test"
	}
	var manifest struct{ Scripts struct{ Test string } }
	err := json.Unmarshal([]byte(p.read("package.json")), &manifest)
	// `npm init` writes a test script that only fails.
	if script := manifest.Scripts.Test; err != nil || script == "" || strings.Contains(script, "no test specified") {
		return setup, ""
	}
	return setup, test
}

func (p folder) python() (setup, test string) {
	var python string
	switch {
	case p.has("uv.lock"):
		setup, python = "uv sync --frozen", "uv run --no-sync python"
	case p.has("poetry.lock"):
		setup, python = "poetry install", "poetry run python"
	case p.has("requirements.txt"):
		setup, python = "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt", ".venv/bin/python"
	default:
		setup, python = "python3 -m venv .venv && .venv/bin/pip install -e .", ".venv/bin/python"
	}
	manifests := p.read("pyproject.toml") + p.read("setup.py") + p.read("requirements.txt")
	if strings.Contains(manifests, "pytest") || p.has("pytest.ini") || p.has("conftest.py") {
		test = python + " -m pytest"
		if python == ".venv/bin/python" {
			// It is seldom among what a project needs to run.
			setup += " pytest"
		}
	}
	return setup, test
}
