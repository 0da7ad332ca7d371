package gate

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/project"
)

// tooling matches a program that serves the tests. Any other program that a script runs is what the script tests.
var tooling = pattern(`(^|/)\.?(scripts?|tools|ci|hack)/|(^|[/_.-])(lint|check|tests?|verify)[^/]*$`)

// follow adds what the command reaches in a checkout: through the scripts of package.json, the
// recipes of a Makefile and shell scripts. Data that the command itself names counts too.
func (c *command) follow(checkout *tree) {
	for _, word := range c.words {
		name := path.Clean(word)
		if languageOf(name) == data && !scriptTypes[path.Ext(name)] && !isProse(name) && !c.readsMakefile(name) &&
			!project.IsManifest(name) && path.Ext(name) != "" && checkout.stat(name) != nil {
			c.scripts = append(c.scripts, name)
		}
	}
	read := map[string]bool{}
	for known := -1; known != len(read); {
		known = len(read)
		for _, text := range c.reachedText(checkout) {
			if !read[text] {
				read[text] = true
				c.add(parseCommand(text))
			}
		}
	}
}

func (c *command) add(inner command) {
	c.words, c.make = append(c.words, inner.words...), c.make || inner.make
	c.targets = append(c.targets, inner.targets...)
	for _, script := range inner.scripts {
		if tooling().MatchString(script) && !slices.Contains(c.scripts, script) {
			c.scripts = append(c.scripts, script)
		}
	}
}

var recipeMarks = pattern(`(?m)^[@+-]+`)

// reachedText returns the commands that the command is known to run.
func (c command) reachedText(checkout *tree) (texts []string) {
	if scriptCall().MatchString(strings.Join(c.words, " ")) {
		scripts := c.packageScripts(checkout.read("package.json"))
		texts = slices.Sorted(maps.Values(scripts))
	}
	if c.make {
		texts = append(texts, recipeMarks().ReplaceAllString(c.makeTests(checkout.read("Makefile")), ""))
	}
	for _, script := range c.scripts {
		if extension := path.Ext(script); extension == "" || extension == ".sh" || extension == ".bash" {
			texts = append(texts, checkout.read(script))
		}
	}
	return texts
}

var (
	testScript = pattern(`^(pre|post)?test($|[:_-])`)
	scriptCall = pattern(`\b(?:npm|pnpm|yarn|bun|run-[sp]|npm-run-all)\s[^;&|]*`)
)

// packageScripts returns the test scripts of a package.json, and the scripts that they or the command call.
func (c command) packageScripts(text string) map[string]string {
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &manifest) // a file that cannot be read has no scripts
	kept := map[string]string{}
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
		if script := manifest.Scripts[name]; script != "" && kept[name] == "" {
			kept[name] = script
			keepCalled(script)
		}
	}
	keepCalled(strings.Join(c.words, " "))
	for name := range manifest.Scripts {
		if testScript().MatchString(name) {
			keep(name)
		}
	}
	return kept
}
