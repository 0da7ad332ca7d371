package openspec

import (
	"path"
	"slices"

	"gopkg.in/yaml.v3"
)

const settingsFile = ".openspec.yaml"

// settings are the exceptions that a change asks for.
type settings struct {
	skipSpecs bool // the change has no delta
	retire    bool // the change may delete a spec by removing all its requirements
}

var date = pattern(`^\d{4}-\d{2}-\d{2}$`)

// settings grants an exception only from a file that OpenSpec would accept whole.
func (c *change) settings() settings {
	name := path.Join(c.dir, settingsFile)
	report := c.in(name)
	var file struct {
		Schema     string
		Created    *string
		Goal       *string
		Areas      []string `yaml:"affected_areas"`
		Initiative *struct{ Store, ID string }

		// As bool, these fields would accept "yes", which to OpenSpec is text.
		Skip   any `yaml:"skip_specs"`
		Retire any `yaml:"retire_capabilities"`
	}
	if yaml.Unmarshal([]byte(c.read(name)), &file) != nil {
		report(0, "it is not valid YAML of the right shape; write lines such as `schema: spec-driven`, or remove the file")
		return settings{}
	}
	flag := func(key string, value any) bool {
		on, ok := value.(bool)
		if !ok && value != nil {
			report(0, "%s is neither true nor false; write one of those, with no quotes", key)
		}
		return on
	}
	s := settings{flag("skip_specs", file.Skip), flag("retire_capabilities", file.Retire)}
	if s == (settings{}) {
		return s
	}
	if file.Schema != "spec-driven" &&
		(!kebabCase().MatchString(file.Schema) || !c.has(path.Join("openspec/schemas", file.Schema, "schema.yaml"), 0)) {
		report(0, "it names no known schema; write `schema: spec-driven`")
	}
	if file.Created != nil && !date().MatchString(*file.Created) {
		report(0, "`created` is no date; write it as YYYY-MM-DD")
	}
	if i := file.Initiative; file.Goal != nil && *file.Goal == "" || slices.Contains(file.Areas, "") ||
		i != nil && (!kebabCase().MatchString(i.Store) || !kebabCase().MatchString(i.ID)) {
		report(0, "`goal`, `affected_areas` or `initiative` is incomplete; fill it in, or remove it")
	}
	return s
}
