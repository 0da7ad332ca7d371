package gate

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"gopkg.in/yaml.v3"
)

const jsName = `\s*["'](\x01+)["']`

var (
	jsImport = pattern(`(?m)(?:^|[;}])\s*(?:import|(?:import|export)\b[\pL\w\s{},*$]*?\bfrom)` + jsName +
		`|(?:^|[^.\w$])(?:require|import)\s*\(` + jsName + `\s*[,)]`)
	// jsTry matches the start of a try. A module that is loaded first thing in a try is optional.
	jsTry = pattern(`\btry\s*\{[^;{}]*(\{[^;{}]*\}[^;{}]*)?$`)

	jsStandard = set(`assert async_hooks buffer child_process cluster console constants crypto dgram
		diagnostics_channel dns domain events fs http http2 https inspector module net os path perf_hooks process punycode
		querystring readline repl stream string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads
		zlib`)
	// Schemes, subpath imports, customary aliases and what a framework supplies.
	jsVirtual = pattern(`[:!]|^([#~$/]|@/|@@|(bun|k6|meteor|vscode|server-only|client-only|` +
		`@jest|@theme|@theme-original|@site|@docusaurus|@generated|@ember)(/|$))`)
	// A build makes these, so a clean checkout lacks them.
	jsBuilt = pattern(`(^|/)(dist|build|out|gen|_*generated_*|node_modules|\.[\w-]+|[$+]types)(/|$)|` +
		`\.(gen|generated|node)(\.|$)`)
	jsSuffixes = strings.Split(" .js .jsx .mjs .cjs .ts .tsx .mts .cts .d.ts .json .vue .svelte "+
		".ios.js .ios.tsx .native.js .native.tsx .web.js .web.tsx", " ")

	tsConfig      = pattern(`^[tj]sconfig.*\.json$`)
	bundlerConfig = pattern(`^((vite|vitest|webpack|rollup|babel|jest|next|nuxt|svelte|astro|metro)\..*|` +
		`\.babelrc.*|deno\.jsonc?|import_map\.json)$`)
	tsBaseURL    = pattern(`"baseUrl"\s*:\s*"([^"]*)"`)
	tsPaths      = pattern(`"paths"\s*:\s*\{[^}]*`)
	tsAlias      = pattern(`"([^"]+)"\s*:`)
	tsExtends    = pattern(`"(\.[^"]*)"`)
	tsExtendsKey = pattern(`"extends"\s*:\s*("[^"]*"|\[[^\]]*)`)
)

func jsImports(source string) ([]string, error) {
	masked := mask(source, javascript)
	var names []string
	for _, m := range jsImport().FindAllStringSubmatchIndex(masked, -1) {
		from, to := max(m[2], m[4]), max(m[3], m[5])
		if !jsTry().MatchString(masked[max(0, from-200):from]) {
			names = append(names, source[from:to])
		}
	}
	return names, nil
}

func (t *tree) resolvesJS(dir, name string) bool {
	name, _, _ = strings.Cut(name, "?")
	if strings.HasPrefix(name, ".") {
		return jsBuilt().MatchString(name) || t.hasJS(path.Join(dir, name))
	}
	parts := strings.Split(name, "/")
	pkg := parts[0]
	if strings.HasPrefix(pkg, "@") && len(parts) > 1 {
		pkg += "/" + parts[1]
	}
	if jsStandard[pkg] || jsVirtual().MatchString(name) {
		return true
	}
	// Node looks in every folder above, so a workspace's root counts too.
	return slices.ContainsFunc(upward(dir), func(d string) bool {
		return t.declaresJS(d, pkg) ||
			slices.ContainsFunc(t.in(d, tsConfig()), func(config string) bool { return t.aliases(config, name, 0) }) ||
			slices.ContainsFunc(t.in(d, bundlerConfig()), func(config string) bool { return hasKey(t.read(config), parts[0]) })
	})
}

func (t *tree) hasJS(name string) bool {
	stem := name
	if languageOf(name) == javascript { // TypeScript names its files by what they compile to
		stem = strings.TrimSuffix(name, path.Ext(name))
	}
	return slices.ContainsFunc(jsSuffixes, func(suffix string) bool {
		return t.has(name+suffix) || suffix != "" && t.has(stem+suffix)
	})
}

// hasKey reports whether a configuration that is code may define an alias.
func hasKey(config, alias string) bool {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(alias, ""))
	key := regexp.MustCompile(`(^|[\s{,"'^])` + quoted + `(/[^"']*)?["']?\s*:|find:\s*["'/^]+` + quoted)
	return key.MatchString(config)
}

// aliases reports whether a tsconfig, or a tsconfig that it extends, accounts for name.
func (t *tree) aliases(config, name string, depth int) bool {
	text, dir := t.read(config), path.Dir(config)
	if m := tsBaseURL().FindStringSubmatch(text); m != nil && t.hasJS(path.Join(dir, m[1], name)) {
		return true
	}
	_, paths, _ := strings.Cut(tsPaths().FindString(text), "{")
	for _, m := range tsAlias().FindAllStringSubmatch(paths, -1) {
		if prefix, _, wild := strings.Cut(m[1], "*"); name == prefix || wild && strings.HasPrefix(name, prefix) {
			return true
		}
	}
	extended := tsExtends().FindAllStringSubmatch(tsExtendsKey().FindString(text), 4)
	return depth < 4 && slices.ContainsFunc(extended, func(m []string) bool {
		return t.aliases(path.Join(dir, strings.TrimSuffix(m[1], ".json")+".json"), name, depth+1)
	})
}

type packageJSON struct {
	Name                                                                  string
	Dependencies, DevDependencies, PeerDependencies, OptionalDependencies map[string]any
	Workspaces                                                            json.RawMessage
}

func (t *tree) packageIn(dir string) (p packageJSON) {
	name := path.Join(dir, "package.json")
	if text := strings.TrimPrefix(t.read(name), "\ufeff"); text != "" {
		if err := json.Unmarshal([]byte(text), &p); err != nil {
			t.note(fmt.Errorf("%s: %w", name, err))
		}
	}
	return p
}

// declaresJS reports whether the package in dir is, needs or contains pkg.
func (t *tree) declaresJS(dir, pkg string) bool {
	p := t.packageIn(dir)
	types := "@types/" + strings.ReplaceAll(strings.TrimPrefix(pkg, "@"), "/", "__")
	for _, needs := range []map[string]any{p.Dependencies, p.DevDependencies, p.PeerDependencies, p.OptionalDependencies} {
		if needs[pkg] != nil || needs[types] != nil {
			return true
		}
	}
	// Workspaces are a list, or an object that holds one; each shape fails the other's decoding.
	var globs []string
	var nested, pnpm struct{ Packages []string }
	_ = json.Unmarshal(p.Workspaces, &globs)
	_ = json.Unmarshal(p.Workspaces, &nested)
	t.note(yaml.Unmarshal([]byte(t.read(path.Join(dir, "pnpm-workspace.yaml"))), &pnpm))
	found := p.Name == pkg
	for _, glob := range slices.Concat(globs, nested.Packages, pnpm.Packages) {
		// A glob that is not valid has no members.
		_ = doublestar.GlobWalk(t.fs, path.Join(dir, glob, "package.json"), func(name string, _ fs.DirEntry) error {
			found = found || !notOurs().MatchString(name) && t.packageIn(path.Dir(name)).Name == pkg
			return nil
		}, doublestar.WithNoFollow())
	}
	return found
}
