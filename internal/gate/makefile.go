package gate

import (
	"path"
	"slices"
	"strings"
)

var (
	makeVariable = pattern(`^(?:(?:export|override)\s+)*([\w.-]+)\s*[:?+!]*=|^define\s+([\w.-]+)`)
	makeRule     = pattern(`^([^\s:#][^:#]*):`)
	makeTarget   = pattern(`^[a-zA-Z_][^=]*$`)
	makeUse      = pattern(`\$[({](?:call\s+)?([\w.-]+)`)
	makeCall     = pattern(`(?:\bmake|\$[({]MAKE[)}])\s([^;&|\n]*)`)
	aboutTests   = pattern(`(?i)test|spec\b|check`)
	// makeAmbient lists the settings that affect a recipe which does not mention them.
	makeAmbient = []string{
		".IGNORE", ".ONESHELL", "$SHELL", "$.SHELLFLAGS", "$MAKEFLAGS", "$GOFLAGS", "$PYTEST_ADDOPTS", "$NODE_OPTIONS",
	}
)

func (c command) readsMakefile(name string) bool {
	named := func(name string) bool {
		return slices.ContainsFunc(c.words, func(w string) bool { return path.Clean(w) == name })
	}
	switch base := path.Base(name); {
	case !c.make:
		return false
	case base == "Makefile" || base == "makefile" || base == "GNUmakefile":
		return base == name || named(path.Dir(name)) || named(name)
	default:
		return path.Ext(base) == ".mk"
	}
}

// makeTests returns the text of the command's targets and of the variables and
// tests that they use. A prerequisite that only builds is free to change.
func (c command) makeTests(text string) string {
	definitions, first := parseMakefile(text)
	queue := slices.DeleteFunc(slices.Clone(c.targets), func(w string) bool { return definitions[w] == "" })
	if !slices.ContainsFunc(c.targets, makeTarget().MatchString) {
		queue = append(queue, first, "$.DEFAULT_GOAL")
	}
	queue = append(queue, makeAmbient...)
	var kept strings.Builder
	seen := map[string]bool{}
	for i := 0; i < len(queue); i++ {
		if seen[queue[i]] {
			continue
		}
		seen[queue[i]] = true
		definition := definitions[queue[i]]
		kept.WriteString(definition)
		for _, use := range makeUse().FindAllStringSubmatch(definition, -1) {
			queue = append(queue, "$"+use[1])
		}
		for _, call := range makeCall().FindAllStringSubmatch(definition, -1) {
			queue = append(queue, strings.Fields(call[1])...)
		}
		header, recipe, _ := strings.Cut(definition, "\n")
		_, prerequisites, _ := strings.Cut(header, ":")
		for name := range strings.FieldsSeq(prerequisites) {
			if recipe == "" || aboutTests().MatchString(definitions[name]) {
				queue = append(queue, name)
			}
		}
	}
	return kept.String()
}

// parseMakefile returns the lines that define each target and each $variable,
// and the default target.
func parseMakefile(text string) (definitions map[string]string, first string) {
	definitions = map[string]string{}
	var names []string
	inDefine := false
	for l := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(text)) {
		plain := strings.Join(strings.Fields(l), " ")
		if plain == "" || plain[0] == '#' {
			continue
		}
		if inDefine || l[0] == '\t' {
			inDefine = inDefine && plain != "endef"
		} else if m := makeVariable().FindStringSubmatch(plain); m != nil {
			names, inDefine = []string{"$" + m[1] + m[2]}, m[2] != ""
		} else if m := makeRule().FindStringSubmatch(plain); m != nil {
			names = strings.Fields(m[1])
			plain, _, _ = strings.Cut(plain, " #") // help text
			if first == "" && plain[0] != '.' {
				first = names[0]
			}
		}
		for _, name := range names {
			definitions[name] += plain + "\n"
		}
	}
	return definitions, first
}
