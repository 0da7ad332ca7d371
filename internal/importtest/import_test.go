// Package importtest holds the rules about who may import what.
package importtest

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/ratatoskr/ratatoskr/"

// layers lists the product from the top down. A package, with those below its
// folder, may import only what comes after it.
var layers = []string{
	"examples", "cmd/ratatoskr",
	"listener",
	"routing", "consult", "propose", "factory", "sessions", "readshell",
	"internal/console", "internal/notify", "internal/doctor", "internal/schedule", "internal/backup", "internal/metrics",
	"internal/plans", "internal/pipeline", "internal/outside", "internal/memory", "internal/repos", "internal/status",
	"internal/landing", "internal/proof", "internal/workspace", "internal/gate", "internal/guide", "internal/project",
	"internal/approval", "internal/marker", "internal/coordinate",
	"internal/files", "internal/agent", "internal/tools", "internal/forge", "internal/fence",
	"internal/jobs", "internal/store", "internal/home", "internal/relay",
	"internal/rolespec", "handbook", "config",
	"internal/bug", "internal/frontmatter", "internal/openspec", "internal/prose", "internal/sqlite",
}

// markers are handed to the listener as a table, so it knows none of their rules.
var markers = []string{
	"routing", "consult", "propose", "factory", "sessions", "readshell", "internal/repos", "internal/plans",
}

var forTests = []string{
	"internal/testenv", "internal/modeltest", "internal/forge/githubtest", "internal/forge/giteatest",
	"internal/e2e", "internal/importtest",
}

// owners are the only packages that may import a dependency.
var owners = map[string]string{
	"database/sql":                           "internal/jobs internal/store internal/relay internal/sqlite",
	"github.com/riverqueue/":                 "internal/jobs",
	"github.com/google/go-github/":           "internal/forge",
	"code.gitea.io/":                         "internal/forge",
	"github.com/coder/websocket":             "internal/relay",
	"github.com/anthropics/anthropic-sdk-go": "internal/agent",
	"github.com/getkin/":                     "",
	"testing":                                "",
}

func layer(pkg string) int {
	return slices.IndexFunc(layers, func(l string) bool { return pkg == l || strings.HasPrefix(pkg, l+"/") })
}

func breach(pkg, imported string) string {
	from := layer(pkg)
	if from < 0 {
		return "it is in no layer"
	}
	ours, isOurs := strings.CutPrefix(imported, module)
	switch {
	case isOurs && slices.Contains(forTests, ours):
		return "that is for tests"
	case isOurs && layer(ours) < from:
		return "imports point down"
	case isOurs && pkg == "listener" && slices.Contains(markers, ours):
		return "the listener knows no marker's rules"
	}
	for prefix, allowed := range owners {
		if strings.HasPrefix(imported, prefix) && !slices.Contains(strings.Fields(allowed), layers[from]) {
			return "that belongs to another package"
		}
	}
	return ""
}

func TestImports(t *testing.T) {
	const root = "../.."
	checked := 0
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() || path == root {
			return err
		}
		name := filepath.ToSlash(strings.TrimPrefix(path, root+"/"))
		if strings.HasPrefix(d.Name(), ".") || d.Name() == "testdata" || slices.Contains(forTests, name) {
			return fs.SkipDir
		}
		if sources, _ := filepath.Glob(filepath.Join(path, "*.go")); len(sources) == 0 {
			return nil
		}
		pkg, err := build.ImportDir(path, 0)
		for _, imported := range pkg.Imports {
			if checked++; breach(name, imported) != "" {
				t.Errorf("%s may not import %s: %s", name, imported, breach(name, imported))
			}
		}
		return err
	})
	if err != nil || checked < 100 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}

func TestTheRulesCanFail(t *testing.T) {
	for _, c := range [][2]string{
		{"config", module + "handbook"},
		{"listener", module + "routing"},
		{"sessions", module + "internal/testenv"},
		{"sessions", "database/sql"},
		{"elsewhere", "fmt"},
	} {
		if breach(c[0], c[1]) == "" {
			t.Errorf("%s may import %s", c[0], c[1])
		}
	}
}
