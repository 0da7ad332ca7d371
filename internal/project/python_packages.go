package project

import (
	"maps"
	"slices"
	"strings"
)

// pyproject is what matters of a pyproject.toml.
type pyproject struct {
	Project *struct {
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
	}
	BuildSystem *struct{ Requires []string } `toml:"build-system"`
	Groups      map[string][]any             `toml:"dependency-groups"` // requirements, and included groups
	Tool        struct {
		UV struct {
			Dev []string `toml:"dev-dependencies"`
		}
		Poetry *struct {
			Dev          map[string]any `toml:"dev-dependencies"`
			Dependencies map[string]any
			Group        map[string]struct{ Dependencies map[string]any }
		}
	}
}

// group returns the requirements of a dependency group and of the groups that it includes.
func (p pyproject) group(name string) (requirements []string) {
	names := []string{name}
	for i := 0; i < len(names); i++ {
		for _, entry := range p.Groups[names[i]] {
			switch entry := entry.(type) {
			case string:
				requirements = append(requirements, entry)
			case map[string]any:
				if included, ok := entry["include-group"].(string); ok && !slices.Contains(names, included) {
					names = append(names, included)
				}
			}
		}
	}
	return requirements
}

// forTests picks the extras or groups that tests need: the names that mean tests, or else "dev".
func forTests(names []string) []string {
	picked := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.Contains([]string{"test", "tests", "testing"}, name)
	})
	if len(picked) == 0 && slices.Contains(names, "dev") {
		return []string{"dev"}
	}
	slices.Sort(picked)
	return slices.Compact(picked)
}

func (p pyproject) extras() []string {
	if p.Project == nil {
		return nil
	}
	return slices.Collect(maps.Keys(p.Project.Extras))
}

func options(flag string, values []string) (text string) {
	for _, value := range values {
		text += " " + flag + " " + value
	}
	return text
}

func (p pyproject) uvOptions() string {
	return options("--extra", forTests(p.extras())) + options("--group", forTests(slices.Collect(maps.Keys(p.Groups))))
}

func (p pyproject) poetryOptions() string {
	if p.Tool.Poetry == nil {
		return options("--extras", forTests(p.extras()))
	}
	return options("--extras", forTests(p.extras())) +
		options("--with", forTests(slices.Collect(maps.Keys(p.Tool.Poetry.Group))))
}

// pipInstall installs the project itself, what it needs and what its tests need.
func (f folder) pipInstall(manifest pyproject, pytest bool) string {
	const install = ".venv/bin/pip install "
	var commands, words []string
	extras := manifest.extras()
	if _, listed, ok := strings.Cut(f.read("setup.py")+f.read("setup.cfg"), "extras_require"); ok {
		for _, m := range extraForTests.FindAllStringSubmatch(listed, -1) {
			extras = append(extras, m[1])
		}
	}
	extras = forTests(extras)
	switch {
	case len(extras) > 0:
		words = []string{"-e", quote(".[" + strings.Join(extras, ",") + "]")}
	case manifest.BuildSystem != nil || f.has("setup.py") || manifest.Project != nil && f.has("src"):
		words = []string{"-e", "."}
	case manifest.Project != nil: // an application, which need not be a package that pip can build
		for _, requirement := range manifest.Project.Dependencies {
			words = append(words, quote(requirement))
		}
	}
	files := f.glob("*requirements*test*.txt", "test*requirements.txt", "requirements/test*.txt",
		"{test,tests}/requirements.txt")
	more := manifest.testGroups()
	if len(files)+len(more)+len(extras) == 0 {
		files = f.glob("requirements[-_.]dev*.txt", "dev[-_]requirements.txt", "requirements/dev*.txt")
	}
	if len(files)+len(more)+len(extras) == 0 {
		more = f.toxRequirements()
	}
	for _, name := range append(f.glob("requirements.txt"), files...) {
		if f.hasHashes(name) { // pip would want a hash for every other package in the same command
			commands = append(commands, install+"-r "+quote(name))
		} else {
			words = append(words, "-r", quote(name))
		}
	}
	for _, requirement := range more {
		words = append(words, quote(requirement))
	}
	if pytest && !slices.Contains(words, "pytest") { // a project seldom lists pytest among its requirements
		words = append(words, "pytest")
	}
	if len(words) > 0 {
		commands = append(commands, install+strings.Join(words, " "))
	}
	return and(commands...)
}

func (f folder) hasHashes(requirements string) bool {
	return strings.Contains(f.read(requirements), "--hash=")
}

// pipCompile returns, for each list of requirements such as requirements.in, the command that pins them in the .txt
// file beside it. It uses uv if the .txt file names uv, and otherwise pip-tools. Both keep the pins that still fit.
func (f folder) pipCompile() map[string]string {
	commands := map[string]string{}
	for _, pinned := range f.glob(requirementFile...) {
		source := strings.TrimSuffix(pinned, ".txt") + ".in"
		if !f.has(source) {
			continue
		}
		text := f.read(pinned)
		// pip-tools stays out of .venv, where tests could come to depend on it.
		command := `python3 -m venv "$TMPDIR/pip-tools" && "$TMPDIR/pip-tools/bin/pip" install -q pip-tools && ` +
			`"$TMPDIR/pip-tools/bin/pip-compile"`
		if strings.Contains(text, "uv pip compile") {
			command = "uv pip compile"
		} else if !strings.Contains(text, "\n--index-url") { // the owner's mirror is no part of the repository
			command += " --no-emit-index-url"
		}
		for _, flag := range []string{"--allow-unsafe", "--strip-extras", "--no-annotate", "--universal"} {
			if strings.Contains(text, " "+flag) {
				command += " " + flag
			}
		}
		if f.hasHashes(pinned) {
			command += " --generate-hashes"
		}
		commands[source] = command + " -q " + quote(source) + " -o " + quote(pinned)
	}
	return commands
}

func (p pyproject) testGroups() (requirements []string) {
	for _, name := range forTests(slices.Collect(maps.Keys(p.Groups))) {
		requirements = append(requirements, p.group(name)...)
	}
	return requirements
}

// toxRequirements returns what tox installs in every environment.
func (f folder) toxRequirements() (requirements []string) {
	for _, m := range toxDeps.FindAllStringSubmatch(f.read("tox.ini"), 1) {
		for line := range strings.Lines(m[1]) {
			line = strings.TrimSpace(line)
			if plainPackage.MatchString(line) {
				requirements = append(requirements, line)
			}
		}
	}
	return requirements
}
