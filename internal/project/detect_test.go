package project

import (
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestDetect(t *testing.T) {
	const scripts = `{"scripts": {"test": "vitest"}}`
	for _, tc := range []struct {
		files       testenv.Files
		setup, test string
	}{
		{testenv.Files{"README": ""}, "", ""},
		{testenv.Files{"go.mod": "", "package.json": scripts}, "go mod download", "go test ./..."},
		{testenv.Files{"go.mod": "", "Makefile": "all:\ntest: all\n"}, "go mod download", "make test"},
		{testenv.Files{"Makefile": "test := 1\ntest ::= 2\ntest-e2e:\n"}, "", ""},
		{testenv.Files{"Cargo.toml": "", "Cargo.lock": ""}, "cargo fetch --locked", "cargo test"},
		{testenv.Files{"package.json": scripts, "package-lock.json": ""}, "npm ci", "npm test"},
		{testenv.Files{"package.json": scripts, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm test"},
		{testenv.Files{"package.json": scripts, "yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --immutable", "yarn test"},
		{testenv.Files{"package.json": `{"scripts": {"test": "echo no test specified"}}`}, "npm install --no-package-lock", ""},
		{testenv.Files{"pyproject.toml": "[tool.pytest]", "uv.lock": ""}, "uv sync --frozen", "uv run --no-sync python -m pytest"},
		{testenv.Files{"pyproject.toml": "", "poetry.lock": ""}, "poetry install", ""},
		{testenv.Files{"setup.py": "", "conftest.py": ""}, "python3 -m venv .venv && .venv/bin/pip install -e . pytest", ".venv/bin/python -m pytest"},
	} {
		dir := t.TempDir()
		testenv.Write(t, dir, tc.files)
		if setup, test := Detect(dir); setup != tc.setup || test != tc.test {
			t.Errorf("%q: got %q and %q, want %q and %q", tc.files, setup, test, tc.setup, tc.test)
		}
	}
}
