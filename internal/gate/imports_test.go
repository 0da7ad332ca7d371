package gate

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func treeOf(files testenv.Files) fstest.MapFS {
	m := fstest.MapFS{}
	for name, text := range files {
		m[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return m
}

var sampleProject = testenv.Files{
	"go.work":       "go 1.22\nuse (\n.\n./tools\n)\n",
	"go.mod":        "module app\nrequire github.com/a/b v1.0.0\n",
	"store/a.go":    "",
	"tools/go.mod":  "module example.com/tools\n",
	"tools/x/x.go":  "",
	"package.json":  `{"workspaces": {"packages": ["libs/*"]}, "devDependencies": {"vitest": "1", "@types/estree": "1"}}`,
	"tsconfig.json": `{"extends": "./config/base", /* note */ "compilerOptions": {"baseUrl": "web/src", "lib": ["dom"],}}`,

	"config/base.json":     `{"compilerOptions": {"paths": {"@app/*": ["web/*"], "settings": ["web/s.ts"]}}}`,
	"pnpm-workspace.yaml":  "packages: ['more/**']\n",
	"libs/ui/package.json": `{"name": "@acme/ui", "dependencies": {"theirs": "1"}}`,
	"more/k/package.json":  `{"name": "kit"}`,
	"web/package.json":     `{"name": "web", "dependencies": {"react": "1", "@scope/pkg": "1"}}`,
	"web/vite.config.ts":   "export default {resolve: {alias: {assets: '/a'}}}",
	"web/src/util.ts":      "",
	"web/src/ui/index.tsx": "",
	"web/src/a.css":        "",

	"pyproject.toml": "[project]\ndescription = \"not flask\"\ndependencies = [\"PyYAML>=6\", " +
		"\"python-dateutil\", \"Pillow\", \"scikit-learn\"] # no django\n",
	"requirements/dev.txt": "psycopg2-binary==2.9\ngoogle-cloud-storage\nFoo.Bar\n",
	"src/shop/cart.py":     "",
	"src/shop/api/v1.py":   "",
}

func TestImportsResolve(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, sampleProject)
	for _, c := range []struct{ file, format, found, missing string }{
		{"cmd/a.go", "package a\nimport x %q", "fmt net/http C app/store github.com/a/b github.com/a/b/c " +
			"example.com/tools/x", "app/none github.com/a/bc nope example.com/tools/y"},
		{"web/src/a.ts", "import {\n  a, b as c,\n} from %q", "fs fs/promises node:test react react/jsx-runtime " +
			"@scope/pkg/a vitest estree web @acme/ui kit @app/a settings " +
			"util ui assets/a @/a #a virtual:a ./util ./util.js ./ui . ./a.css?inline ../dist/a",
			"left-pad @scope/other theirs dom ./none ./util.ts/x ../../../a"},
		{"web/a.js", "const a = require('%s')", "react", "nope"},
		{"web/a.js", "await import('%s')", "react", "nope"},
		{"web/a.js", "import '%s'", "react", "nope"},
		{"web/a.js", "export * from '%s'", "react", "nope"},
		{"tests/test_a.py", "import os, %s as x", "os.path __future__ shop.cart cart yaml dateutil PIL sklearn " +
			"psycopg2 google.cloud foo_bar pytest", "flask django nope.a"},
		{"src/shop/api/a.py", "def f():\n    from %s import (a,\n        b)", ". .v1 ..cart .._version shop", ".cart nope"},
	} {
		for status, names := range map[Status]string{Pass: c.found, Fail: c.missing} {
			for name := range strings.FieldsSeq(names) {
				got := Imports([]File{{Path: c.file, New: fmt.Sprintf(c.format, name), Added: true}}, os.DirFS(dir))
				expect(t, c.file+" "+name, got, status, map[Status]string{Fail: fmt.Sprintf("%s imports %q", c.file, name)}[status])
			}
		}
	}
}

func TestWhatIsNoNewImport(t *testing.T) {
	for _, f := range []File{
		{Path: "a.go", Old: "package a\nimport \"nope\"", New: "package a\nimport (\"fmt\"; \"nope\")"},
		{Path: "a.go", New: "//go:build ignore\n\npackage a\nimport \"nope\""},
		{Path: "a.js", New: "// import 'a'\n/*\nimport 'b'\n*/ const s = `\nimport 'c'`, u = \"require('d')\"; " +
			"x.require('e'); require('f' + g)"},
		{Path: "a.jsx", New: "export const A = () => <p>It's from \"home\"</p>"},
		{Path: "a.js", New: "try { a = require('optional') } catch {}"},
		{Path: "a.py", New: "'''\nimport a\n'''\n# import b\ntry:\n    import c\nexcept ImportError:\n    import d\n"},
	} {
		expect(t, f.New, Imports([]File{f}, treeOf(sampleProject)), Pass, "")
	}
	unjudged := []File{{Path: "a.rs", New: "use nope;"}, {Path: "a.go", Deleted: true},
		{Path: "testdata/a.go", New: "broken"}}
	expect(t, "inert", Imports(unjudged, treeOf(sampleProject)), Inert, "only in")
}

type locked struct{ fs.FS }

func (l locked) Open(name string) (fs.File, error) {
	if name == "." {
		return l.FS.Open(name)
	}
	return nil, fs.ErrPermission
}

func TestUnreadableIsNotAPass(t *testing.T) {
	goFile, jsFile := File{Path: "a.go", New: "package a\nimport \"x.com/y\""}, File{Path: "a.js", New: "import 'y'"}
	for name, c := range map[string]struct {
		file File
		tree fs.FS
	}{
		"source":       {File{Path: "a.go", New: "package a\nimport ("}, treeOf(sampleProject)},
		"go.mod":       {goFile, treeOf(testenv.Files{"go.mod": "require ("})},
		"package.json": {jsFile, treeOf(testenv.Files{"package.json": "{"})},
		"denied":       {File{Path: "a.py", New: "import y"}, locked{treeOf(sampleProject)}},
		"no tree":      {goFile, os.DirFS(filepath.Join(t.TempDir(), "gone"))},
	} {
		expect(t, name, Imports([]File{c.file}, c.tree), CouldNotRun, c.file.Path)
	}
}
