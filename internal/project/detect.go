// Package project reads what a repository's own files say about it: how it is set
// up and tested, and which of its files belong together. It runs nothing.
package project

import (
	"os"
	"slices"
	"strings"
)

// Project is what detection finds. A command is empty when no file indicates it.
type Project struct {
	SetUp SetUp
	Test  string
}

// A part is one ecosystem's project in one folder. Its commands run in that
// folder, and its paths are relative to it.
type part struct {
	SetUp
	dir      string
	test     string
	hasTests bool
	// runners are the words by which a Makefile's recipe is known to run the same tests.
	runners []string
	// activate is the command that lets a Makefile find the programs that the set-up installed.
	activate string
}

// Detect guesses the commands that set up and test the project in dir, from
// its manifests and lock files. A command is empty when no file indicates it.
func Detect(dir string) (setup, test string) {
	p := Inspect(dir)
	return p.SetUp.Install, p.Test
}

// Inspect finds every project in dir, and joins their commands.
func Inspect(dir string) Project {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Project{}
	}
	defer root.Close()
	top := listFolder(root)
	parts := slices.Concat(goParts(top), cargoParts(top), mavenParts(top), cmakeParts(top), pythonParts(top),
		nodeParts(top))
	parts = slices.DeleteFunc(parts, func(p part) bool { return p.dir != "." && !p.hasTests })
	target, hasTarget := top.makeTest()
	// If some projects have tests, a project without tests is only for tools, such as a linter, and is dropped. It stays
	// if there is a `make test`, which may need the tools.
	if !hasTarget && slices.ContainsFunc(parts, func(p part) bool { return p.hasTests }) {
		parts = slices.DeleteFunc(parts, func(p part) bool { return !p.hasTests })
	}
	var found Project
	for _, p := range parts {
		found.SetUp.add(p.dir, p.SetUp)
	}
	if hasTarget {
		parts = target.join(parts)
	}
	found.Test = runAll(parts)
	return found
}

// runAll returns a command that tests every part, even after a part has failed, so that each reports its tests.
func runAll(parts []part) string {
	var commands []string
	for _, p := range parts {
		if p.test != "" {
			commands = append(commands, within(p.dir, p.test))
		}
	}
	if len(commands) < 2 {
		return strings.Join(commands, "")
	}
	for i, command := range commands {
		if command[0] != '(' && strings.Contains(command, "&&") {
			commands[i] = "(" + command + ")"
		}
	}
	return "failed=0; " + strings.Join(commands, " || failed=1; ") + " || failed=1; test $failed = 0"
}

// within returns a command that runs script in dir.
func within(dir, script string) string {
	if dir == "." || script == "" {
		return script
	}
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	return "(cd " + quote(dir) + " && " + script + ")"
}

// quote makes text one word of a command.
func quote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./="
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// and joins the commands that are not empty.
func and(commands ...string) string {
	return strings.Join(slices.DeleteFunc(commands, func(c string) bool { return c == "" }), " && ")
}
