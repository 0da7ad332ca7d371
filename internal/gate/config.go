package gate

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
)

// command is what can be told of a test command from its text.
type command struct {
	words   []string
	scripts []string // the files that it runs, or reads its options from
	make    bool
	targets []string
}

var (
	separator   = pattern(`[;&|()\n]+`)
	interpreter = pattern(`^((ba|da|z)?sh|source|\.|node|tsx|ts-node|bun|python[\d.]*|ruby|perl|php)$`)
	wrappers    = set("env exec time timeout nice command xvfb-run")
	configFlags = set("-c --config --config-file --configuration --rcfile")
	unquote     = strings.NewReplacer(`"`, " ", `'`, " ")
)

func parseCommand(text string) command {
	var c command
	dir := "."
	for _, simple := range separator().Split(unquote.Replace(text), -1) {
		words := strings.Fields(simple)
		c.words = append(c.words, words...)
		runs := true // whether the next plain word is run
		for i, w := range words {
			flag, value, assigns := strings.Cut(w, "=")
			switch {
			case i > 0 && words[i-1] == "cd":
				dir = path.Join(dir, w)
			case assigns && configFlags[flag]:
				c.scripts = append(c.scripts, path.Join(dir, value))
			case w == "-m" || w == "-n" || w == "--check": // what follows is examined, not run
				runs = false
			case assigns || wrappers[w] || w[0] == '-' || w[0] >= '0' && w[0] <= '9':
			case path.Base(w) == "make" || w == "gmake":
				c.make, c.targets = true, append(c.targets, words[i+1:]...)
			case interpreter().MatchString(path.Base(w)) && (runs || w != "."):
				runs = true
			case runs || i > 0 && configFlags[words[i-1]]:
				c.scripts, runs = append(c.scripts, path.Join(dir, w)), false
			}
		}
	}
	return c
}

var runnerConfig = pattern(`^((jest|vitest|ava|playwright|cypress)\.([\w-]+\.)?(config|workspace|setup)\..*|` +
	`\.mocharc(\..*)?|mocha\.opts|karma\.conf\..*|\.taprc|jasmine\.json|\.?pytest\.(ini|toml)|tox\.(ini|toml)|conftest\.py|` +
	`noxfile\.py|\.rspec|phpunit\.xml(\.dist)?|nextest\.toml)$`)

// configFault says how a change alters what the command does, if it does.
func (c command) configFault(f File) string {
	var part string
	var extract func(text string) string
	switch base := path.Base(f.Path); {
	case base == "package.json":
		if f.Added && f.Path != base { // a new package has no tests to lose
			return ""
		}
		part, extract = "its test scripts or test runner's settings", c.packageTests
	case base == "pyproject.toml" || base == "setup.cfg":
		part, extract = "its pytest or tox section", pytestSections
	case strings.HasPrefix(base, "vite.config."):
		part, extract = "its test section", viteTests
	case c.readsMakefile(f.Path):
		part, extract = "the test target, or something that it uses,", c.makeTests
	case runnerConfig().MatchString(base):
		part, extract = "the test runner's configuration", strings.TrimSpace
	case slices.Contains(c.scripts, f.Path) && (languageOf(base) == data || !isTest(f.Path)):
		part, extract = "a script or setting of the test command", strings.TrimSpace
	default:
		return ""
	}
	// Even an empty pytest.ini takes the place of the settings in another file.
	if extract(f.Old) == extract(f.New) && (!runnerConfig().MatchString(path.Base(f.Path)) || !f.Added && !f.Deleted) {
		return ""
	}
	return "has " + part + " changed"
}

var (
	testScript = pattern(`^(pre|post)?test($|[:_-])`)
	scriptCall = pattern(`\b(?:npm|pnpm|yarn|bun|run-[sp]|npm-run-all)\s[^;&|]*`)
)

// packageTests returns the parts of a package.json that decide how it is tested.
func (c command) packageTests(text string) string {
	var sections map[string]any
	if text != "" && json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &sections) != nil {
		return text // what cannot be read may have changed anywhere
	}
	kept := map[string]any{}
	for _, runner := range []string{"jest", "vitest", "mocha", "ava", "tap", "jasmine", "c8", "nyc"} {
		kept[runner] = sections[runner]
	}
	scripts, _ := sections["scripts"].(map[string]any)
	var keep func(name string)
	keepCalled := func(script string) {
		for _, call := range scriptCall().FindAllString(script, -1) {
			for name := range strings.FieldsSeq(unquote.Replace(call)) {
				keep("pre" + name)
				keep(name)
				keep("post" + name)
			}
		}
	}
	keep = func(name string) {
		if script, ok := scripts[name].(string); ok && kept["scripts."+name] == nil {
			kept["scripts."+name] = script
			keepCalled(script)
		}
	}
	keepCalled(strings.Join(c.words, " "))
	for name := range scripts {
		if testScript().MatchString(name) {
			keep(name)
		}
	}
	canonical, _ := json.Marshal(kept) // it was decoded from JSON
	return string(canonical)
}

var (
	section       = pattern(`^\[\[?[\w\s.:"'-]+\]\]?\s*(#.*)?$`)
	pytestSection = pattern(`^\[+\s*(tool\s*[.:]\s*)?["']?(pytest|tox|testenv)\b`)
	pytestKey     = pattern(`^(tool\.)?pytest\.ini_options\b`)
)

func pytestSections(text string) string {
	var kept []string
	inside := false
	for _, l := range linesOf(text, python) { // whose comments and strings are TOML's too
		if trimmed := strings.TrimSpace(l.text); section().MatchString(trimmed) {
			inside = pytestSection().MatchString(trimmed)
		}
		if l.code != "" && (inside || pytestKey().MatchString(l.code)) {
			kept = append(kept, strings.TrimSpace(l.key))
		}
	}
	return strings.Join(kept, "\n")
}

var viteTest = pattern(`(^|[{,]\s*)test\s*:\s*[^/\s]`)

func viteTests(text string) string {
	var kept []string
	lines := linesOf(text, javascript)
	for i, l := range lines {
		if viteTest().MatchString(l.code) {
			for _, inside := range append([]line{l}, rest(lines, i, l.depth)...) {
				kept = append(kept, strings.TrimSuffix(strings.Join(strings.Fields(inside.text), ""), ","))
			}
		}
	}
	return strings.Join(kept, "\n")
}
