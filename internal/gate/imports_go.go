package gate

import (
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"
)

var (
	// Only an import's first element is checked, since each Go release adds packages below these.
	goStandard = set(`C archive arena bufio bytes cmp compress container context crypto database debug embed encoding
		errors expvar flag fmt go hash html image index io iter log maps math mime net os path plugin reflect regexp
		runtime simd slices sort strconv strings structs sync syscall testing text time unicode unique unsafe uuid weak`)
	goFile    = pattern(`\.go$`)
	goIgnored = pattern(`(?m)^//go:build ignore\s*$`)
)

func goImports(source string) ([]string, error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.ImportsOnly)
	if err != nil || goIgnored().MatchString(source[:file.Package]) {
		return nil, err
	}
	var names []string
	for _, spec := range file.Imports {
		name, _ := strconv.Unquote(spec.Path.Value) // the parser accepted it
		names = append(names, name)
	}
	return names, nil
}

func (t *tree) resolvesGo(dir, name string) bool {
	if first, _, _ := strings.Cut(name, "/"); goStandard[first] {
		return true
	}
	return slices.ContainsFunc(t.goModules(dir), func(root string) bool { return t.goModuleHas(root, name) })
}

// goModules returns the folders of dir's module and of the modules in its workspace.
func (t *tree) goModules(dir string) []string {
	var roots []string
	for _, d := range upward(dir) {
		if roots == nil && t.has(path.Join(d, "go.mod")) {
			roots = append(roots, d)
		}
		if name := path.Join(d, "go.work"); t.has(name) {
			work, err := modfile.ParseWork(name, []byte(t.read(name)), nil)
			if err != nil {
				t.note(err)
				break
			}
			for _, use := range work.Use {
				roots = append(roots, path.Join(d, use.Path))
			}
			break
		}
	}
	return roots
}

func (t *tree) goModuleHas(root, name string) bool {
	manifest := path.Join(root, "go.mod")
	mod, err := modfile.ParseLax(manifest, []byte(t.read(manifest)), nil)
	if err != nil {
		t.note(err)
		return false
	}
	under := func(module string) bool { return strings.HasPrefix(name+"/", module+"/") }
	if mod.Module != nil && under(mod.Module.Mod.Path) &&
		len(t.in(path.Join(root, strings.TrimPrefix(name, mod.Module.Mod.Path)), goFile())) > 0 {
		return true
	}
	return slices.ContainsFunc(mod.Require, func(r *modfile.Require) bool { return under(r.Mod.Path) })
}
