package project

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// packageJSON is what matters of a package.json.
type packageJSON struct {
	PackageManager string
	Scripts        map[string]string
	Workspaces     json.RawMessage // a list, or an object that holds a list

	Dependencies, DevDependencies, OptionalDependencies, PeerDependencies map[string]string
}

// parsePackage fills in as much as the text allows.
func parsePackage(text string) (p packageJSON) {
	_ = json.Unmarshal([]byte(text), &p)
	return p
}

// hasTests knows that `npm init` writes a test script that only fails.
func (p packageJSON) hasTests() bool {
	return p.Scripts["test"] != "" && !strings.Contains(p.Scripts["test"], "no test specified")
}

// testCommand keeps Vitest from watching for changes, which its older versions do even with no terminal.
func (p packageJSON) testCommand(tool string) string {
	words := strings.Fields(p.Scripts["test"])
	if slices.Contains(words, "vitest") && !slices.Contains(words, "run") && !slices.Contains(words, "--run") {
		return "CI=true " + tool + " test"
	}
	return tool + " test"
}

func (p packageJSON) dependencies() map[string]string {
	all := map[string]string{}
	for _, kind := range []map[string]string{p.Dependencies, p.DevDependencies, p.OptionalDependencies,
		p.PeerDependencies} {
		maps.Copy(all, kind)
	}
	return all
}

// packageManager is a program and its commands.
type packageManager struct{ name, install, update string }

func (f folder) packageManager(declared string) packageManager {
	const quietly = " --no-audit --no-fund"
	switch {
	case f.has("pnpm-lock.yaml"):
		return packageManager{"pnpm", "pnpm install --frozen-lockfile", "pnpm install --no-frozen-lockfile"}
	case f.has("yarn.lock") && (f.has(".yarnrc.yml") || strings.Contains(f.read("yarn.lock"), "\n__metadata:")):
		return packageManager{"yarn", "yarn install --immutable", "yarn install --no-immutable"}
	case f.has("yarn.lock"):
		return packageManager{"yarn", "yarn install --frozen-lockfile", "yarn install"}
	case f.has("package-lock.json"), f.has("npm-shrinkwrap.json"):
		return packageManager{"npm", "npm ci" + quietly, "npm install" + quietly}
	case f.has("pnpm-workspace.yaml"), strings.HasPrefix(declared, "pnpm@"):
		return packageManager{name: "pnpm", install: "pnpm install --no-lockfile"}
	}
	return packageManager{name: "npm", install: "npm install --no-package-lock" + quietly}
}

// members returns the folders of a workspace's packages.
func (f folder) members(manifest packageJSON) (dirs []string) {
	var listed struct{ Packages []string }
	if json.Unmarshal(manifest.Workspaces, &listed.Packages) != nil &&
		json.Unmarshal(manifest.Workspaces, &listed) != nil {
		_ = yaml.Unmarshal([]byte(f.read("pnpm-workspace.yaml")), &listed) // without this file, there are no members
	}
	var included, excluded []string
	for _, glob := range listed.Packages {
		if rest, ok := strings.CutPrefix(glob, "!"); ok {
			excluded = append(excluded, path.Join(rest, "package.json"))
		} else {
			included = append(included, path.Join(glob, "package.json"))
		}
	}
	for _, name := range f.glob(included...) {
		if name != "package.json" && !matchesAny(excluded, name) {
			dirs = append(dirs, path.Dir(name))
		}
	}
	return dirs
}

func nodeParts(top folder) (parts []part) {
	var members []string
	for _, f := range top.projects("package.json") {
		if slices.Contains(members, f.dir) {
			continue
		}
		manifest := parsePackage(f.read("package.json"))
		own := f.members(manifest)
		for _, dir := range own {
			members = append(members, path.Join(f.dir, dir))
		}
		parts = append(parts, nodePackage(f, manifest, own))
	}
	return parts
}

var (
	// installScripts are the scripts that a package manager runs as it installs, in their order.
	installScripts = []string{"preinstall", "install", "postinstall", "prepare"}
	// buildsNothing matches a script that installs git hooks or checks the package manager.
	buildsNothing = regexp.MustCompile(`^(npx )?(husky|simple-git-hooks|lefthook|only-allow|patch-package)\b[^&;]*$`)
)

func nodePackage(f folder, manifest packageJSON, members []string) part {
	tool := f.packageManager(manifest.PackageManager)
	p := part{dir: f.dir, runners: []string{tool.name + " test", tool.name + " run test", "node --test",
		"jest", "vitest", "mocha", "_mocha", "bin/ava", "bin/tap", "jasmine"}}
	p.Install, p.Update = tool.install, tool.update
	p.Inputs = []string{
		"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "pnpm-workspace.yaml", ".npmrc",
		".yarnrc*",
		".pnpmfile.*", ".yarn/{patches,plugins,releases}/**", "patches/**",
	}
	var tests []part
	for _, dir := range append(members, ".") {
		member := parsePackage(f.read(dir + "/package.json"))
		p.Inputs = append(p.Inputs, literal(dir)+"/package.json", literal(dir)+"/binding.gyp")
		for _, version := range slices.Sorted(maps.Values(member.dependencies())) {
			if local, ok := strings.CutPrefix(version, "file:"); ok {
				p.Inputs = append(p.Inputs, literal(path.Join(dir, local)), literal(path.Join(dir, local))+"/**")
			}
		}
		for _, name := range installScripts {
			if script := member.Scripts[name]; script != "" && !buildsNothing.MatchString(script) {
				p.Prepare = and(p.Prepare, within(dir, tool.name+" run "+name))
			}
		}
		if member.hasTests() {
			tests = append(tests, part{dir: dir, test: member.testCommand(tool.name)})
		}
	}
	if manifest.hasTests() { // the authors' own way to test the members
		tests = tests[len(tests)-1:]
	}
	p.test, p.hasTests = runAll(tests), len(tests) > 0
	if len(tests) > 1 && f.dir != "." {
		p.test = "(" + p.test + ")"
	}
	return p
}
