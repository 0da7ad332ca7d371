package project

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// goParts has a part for each module, since `./...` stops at the next go.mod.
func goParts(top folder) (parts []part) {
	modules := top.projects("go.mod")
	var members []string
	workspaces := top.projects("go.work")
	for _, workspace := range workspaces {
		work, err := modfile.ParseWork("go.work", []byte(workspace.read("go.work")), nil)
		if err != nil {
			continue
		}
		for _, use := range work.Use {
			dir := path.Join(workspace.dir, use.Path)
			members = append(members, dir)
			if top.has(dir+"/go.mod") && !slices.ContainsFunc(modules, func(m folder) bool { return m.dir == dir }) {
				modules = append(modules, top.sub(dir))
			}
		}
	}
	for _, m := range modules {
		member := slices.Contains(members, m.dir)
		tool := "go"
		if !member && slices.ContainsFunc(workspaces, func(w folder) bool { return w.dir == m.dir || w.holds(m) }) {
			tool = "GOWORK=off go"
		}
		parts = append(parts, goModule(m, tool, member))
	}
	return parts
}

func goModule(m folder, tool string, inWorkspace bool) part {
	sources := m.glob("**/*.go")
	for _, inner := range m.glob("*/**/go.mod") {
		sources = slices.DeleteFunc(sources, func(name string) bool {
			return strings.HasPrefix(name, path.Dir(inner)+"/")
		})
	}
	p := part{dir: m.dir, test: tool + " test ./...",
		runners: []string{"go test", "GO) test", "GO} test", "GOTEST", "gotestsum"}}
	// A workspace's member with no tests must still compile.
	p.hasTests = slices.ContainsFunc(sources, func(name string) bool {
		return inWorkspace || strings.HasSuffix(name, "_test.go")
	})
	if len(sources) == 0 && len(m.glob("*/**/go.mod")) > 0 {
		p.test = "" // go test fails where there is no package
	}
	p.Install = tool + " mod download"
	p.Inputs, p.Importers = []string{"go.mod", "go.sum"}, []string{"**/*.go"}
	// Tidy would drop a requirement that the code does not import yet.
	p.Update = and("GOWORK=off go list -mod=mod -e -deps -test ./... >/dev/null", p.Install)
	p.Tidy = and(tool+" mod tidy", p.Install)
	if inWorkspace { // tidy knows nothing of the other members
		p.Tidy = ""
		for up := "."; len(p.Inputs) < 3+strings.Count(m.dir+"/", "/"); up = path.Join(up, "..") {
			p.Inputs = append(p.Inputs, path.Join(up, "go.work"))
		}
	} else if m.has("vendor/modules.txt") {
		p.Update, p.Tidy = and(p.Update, tool+" mod vendor"), and(p.Tidy, tool+" mod vendor")
	}
	return p
}
