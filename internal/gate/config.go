package gate

import (
	"encoding/json"
	"maps"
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
	`\.mocharc(\..*)?|mocha\.opts|karma\.conf\..*|\.taprc|jasmine\.json|` +
	`\.?pytest\.(ini|toml)|tox\.(ini|toml)|conftest\.py|` +
	`noxfile\.py|\.rspec|phpunit\.xml(\.dist)?|nextest\.toml)$`)

// configFault says how a change alters what the command does, if it does.
func (c command) configFault(f File) string {
	part, extract := c.settingsIn(f)
	if extract == nil {
		return ""
	}
	// Even an empty pytest.ini takes the place of the settings in another file.
	if extract(f.Old) == extract(f.New) && (!runnerConfig().MatchString(path.Base(f.Path)) || !f.Added && !f.Deleted) {
		return ""
	}
	return "has " + part + " changed"
}

// settingsIn names the part of a file that decides what the command does, and returns a function that extracts the
// part from the file's text. The function is nil for a file with no such part.
func (c command) settingsIn(f File) (part string, extract func(text string) string) {
	switch base := path.Base(f.Path); {
	case base == "package.json" && f.Added && f.Path != base: // a new package has no tests to lose
	case base == "package.json":
		return "its test scripts or test runner's settings", c.packageTests
	case base == "pyproject.toml" || base == "setup.cfg":
		return "its pytest or tox section", pytestSections
	case strings.HasPrefix(base, "vite.config."):
		return "its test section", viteTests
	case c.readsMakefile(f.Path):
		return "the test target, or something that it uses,", c.makeTests
	case runnerConfig().MatchString(base):
		return "the test runner's configuration", strings.TrimSpace
	case slices.Contains(c.scripts, f.Path) && !isTestCode(f.Path):
		return "a script or setting of the test command", strings.TrimSpace
	}
	return "", nil
}

// packageTests returns the parts of a package.json that decide how it is tested, a line for each.
func (c command) packageTests(text string) string {
	var sections map[string]json.RawMessage
	if text != "" && json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &sections) != nil {
		return text // what cannot be read may have changed anywhere
	}
	var kept []string
	for _, runner := range []string{"jest", "vitest", "mocha", "ava", "tap", "jasmine", "c8", "nyc"} {
		if settings, ok := sections[runner]; ok {
			compact, _ := json.Marshal(settings) // it was decoded from JSON
			kept = append(kept, runner+": "+string(compact))
		}
	}
	scripts := c.packageScripts(text)
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		kept = append(kept, name+":", scripts[name])
	}
	return strings.Join(kept, "\n")
}

var (
	section       = pattern(`^\[\[?[\w\s.:"'-]+\]\]?\s*(#.*)?$`)
	pytestSection = pattern(`^\[+\s*(tool\s*[.:]\s*)?["']?(pytest|tox|testenv)\b`)
	pytestKey     = pattern(`^(tool\.)?pytest\.ini_options\b`)
)

func pytestSections(text string) string {
	var kept []string
	inside := false
	for _, l := range linesOf(text, python) { // TOML has the same comments and strings as Python
		if trimmed := strings.TrimSpace(l.text); section().MatchString(trimmed) {
			inside = pytestSection().MatchString(trimmed)
		}
		if l.code != "" && (inside || pytestKey().MatchString(l.code)) {
			kept = append(kept, uncommented([]line{l}))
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
