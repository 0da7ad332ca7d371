package project

import (
	"regexp"
	"slices"
	"strings"
)

var (
	makeRule = regexp.MustCompile(`(?m)^([^\s:=#][^:=#\n]*)::?((?:[^=:\n].*)?(?:\n(?:\t.*|if.*|else.*|` +
		`endif.*)?)*)$`)
	makeComment = regexp.MustCompile(`(?m)(^|[ \t]+)#.*`)
	makeCall    = regexp.MustCompile(`(?:\bmake|\$[({]MAKE[)}]) +(.*)`)
	// These need the network, or a program that no set-up installs.
	beyondTests = regexp.MustCompile(`\b(docker|tox|nox|golangci-lint|golint|staticcheck|gotestsum|curl|wget|` +
		`(go|pip3?|npm|yarn|pnpm|poetry|cargo) (install|get|ci)|uv (sync|run)|mvnw?)\b`)
)

// makeTarget is the text of a Makefile's test rule, and of the rules that it uses.
type makeTarget string

// makeTest finds the target `test`.
func (f folder) makeTest() (target makeTarget, found bool) {
	rules := map[string]string{}
	text := f.read("GNUmakefile") + f.read("makefile") + f.read("Makefile")
	text = makeComment.ReplaceAllString(strings.ReplaceAll(text, "\\\n", " "), "")
	for _, m := range makeRule.FindAllStringSubmatch(text, -1) {
		for name := range strings.FieldsSeq(m[1]) {
			rules[name] += m[2] + "\n"
		}
	}
	used := []string{"test"}
	for i := 0; i < len(used); i++ {
		rule := rules[used[i]]
		target += makeTarget(rule)
		names, _, _ := strings.Cut(rule, "\n")
		for _, call := range makeCall.FindAllStringSubmatch(rule, -1) {
			names += " " + call[1]
		}
		for name := range strings.FieldsSeq(names) {
			if !slices.Contains(used, name) {
				used = append(used, name)
			}
		}
	}
	return target, rules["test"] != ""
}

// join adds `make test`, which is the authors' own word on how to test. It takes
// the place only of the parts whose tests it is seen to run.
func (t makeTarget) join(parts []part) []part {
	if beyondTests.MatchString(string(t)) && slices.ContainsFunc(parts, func(p part) bool { return p.hasTests }) {
		return parts
	}
	joined := []part{{dir: ".", test: "make test"}}
	for _, p := range parts {
		if p.dir == "." {
			joined[0].test = and(p.activate, joined[0].test)
		}
		covered := p.dir == "." && slices.ContainsFunc(p.runners, func(runner string) bool {
			return regexp.MustCompile(`\b` + regexp.QuoteMeta(runner)).MatchString(string(t))
		})
		if p.hasTests && !covered {
			joined = append(joined, p)
		}
	}
	return joined
}
