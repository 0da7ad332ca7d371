package roles

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// actions gives, for each tool, OpenCode's permission that governs it.
var actions = map[string]string{
	"Read": "read", "Grep": "grep", "Glob": "glob", "Edit": "edit", "Write": "edit",
	"Bash": "bash", "WebFetch": "webfetch", "WebSearch": "webfetch",
}

// Narrow returns tools without those that the role denies.
func (r Role) Narrow(tools []string) []string {
	return slices.DeleteFunc(slices.Clone(tools), func(tool string) bool { return slices.Contains(r.denied, tool) })
}

// A rule is one entry of a file's permissions.
type rule struct {
	action string // may hold wildcards
	allow  bool
	whole  bool // it covers every command, path or address
}

// denied judges OpenCode's three notations apart, so that none undoes another's denial.
func (k keys) denied() (tools, faults []string) {
	var r ruleReader
	for _, rules := range [][]rule{r.rules(&k.Tools), r.rules(&k.Permission), r.rules(&k.Permissions)} {
		for tool := range actions {
			if denies(rules, tool) {
				tools = append(tools, tool)
			}
		}
	}
	slices.Sort(tools)
	return slices.Compact(tools), r.faults
}

// denies lets the last rule win, as OpenCode does. A tool is given whole or not at all, so a rule that denies any
// part denies the tool, and only a rule that allows all of it lifts the denial.
func denies(rules []rule, tool string) (denied bool) {
	for _, r := range rules {
		if matches, _ := path.Match(r.action, actions[tool]); matches {
			denied = !r.allow || denied && !r.whole
		} else if r.action == strings.ToLower(tool) && !r.allow {
			return true
		}
	}
	return denied
}

// A ruleReader collects the faults in all that it reads.
type ruleReader struct{ faults []string }

func (r *ruleReader) fault(n *yaml.Node, fix string) {
	r.faults = append(r.faults, fmt.Sprintf("line %d: %s", n.Line, fix))
}

// rules reads one effect for everything, a map from actions to effects, or a list of rules.
func (r *ruleReader) rules(n *yaml.Node) (rules []rule) {
	n = target(n)
	switch {
	case n.IsZero() || n.ShortTag() == "!!null":
	case n.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].ShortTag() == "!!merge" {
				r.fault(pair[0], "write the permissions out in place of `<<`")
				continue
			}
			allow, whole := r.patterns(target(pair[1]))
			rules = append(rules, rule{action(target(pair[0]).Value), allow, whole})
		}
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			var entry struct {
				Action, Resource string
				Effect           yaml.Node
			}
			if item.Decode(&entry) != nil || entry.Action == "" || entry.Effect.IsZero() {
				r.fault(item, "expected `action`, `resource` and `effect`, or in place of the list, pairs such as `bash: deny`")
				continue
			}
			rules = append(rules, rule{action(entry.Action), r.allows(&entry.Effect), entry.Resource == "*"})
		}
	default:
		rules = []rule{{"*", r.allows(n), true}}
	}
	return rules
}

// patterns reads an effect, or a map of them by pattern. No rule here reads
// shell text, so one pattern that is not allowed denies all.
func (r *ruleReader) patterns(n *yaml.Node) (allow, whole bool) {
	if n.Kind != yaml.MappingNode {
		return r.allows(n), true
	}
	allow = true
	for pair := range slices.Chunk(n.Content, 2) {
		allow = r.allows(pair[1]) && allow
		whole = whole || pair[0].Value == "*"
	}
	return allow, whole
}

// allows counts ask as deny, because a build has nobody to ask.
func (r *ruleReader) allows(n *yaml.Node) bool {
	switch strings.ToLower(target(n).Value) {
	case "allow", "true":
		return true
	case "ask", "deny", "false":
	default:
		r.fault(n, "expected allow, ask or deny, or under `tools` true or false, as in `bash: deny`")
	}
	return false
}

func action(name string) string {
	name = strings.ToLower(name)
	if name == "shell" {
		return "bash"
	}
	return name
}

func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
