package gate

import (
	"encoding/json"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// pytestReport is where Verbose has pytest write, in the folder that it runs in.
const pytestReport = ".ratatoskr-junit.xml"

// A runner is recognised only where a command starts.
const commandStart = `^\s*(?:(?:\w+=\S*|env|exec|time|timeout \S+|(?:uv|poetry|pdm|pipenv|` +
	`hatch) run(?: --\S+)*)\s+)*(?:\S*/)?`

var reporters = []struct {
	runner      func() *regexp.Regexp
	flag, given string
}{
	{pattern(commandStart + `(go\s+test(?:\s+-C[ =]\S+)?)(?:\s|$)`), "-json", "-json"},
	{pattern(commandStart + `(pytest|python[\d.]*(?:\s+-\w)*\s+-m\s+pytest)(?:\s|$)`), "--junitxml=" + pytestReport,
		"--junit"},
	{pattern(commandStart + `(python[\d.]*(?:\s+-\w)*\s+-m\s+unittest(?:\s+discover)?)(?:\s|$)`), "-v", "-v"},
	{pattern(commandStart + `(node(?:\s+[\w=./@-]+)*?\s+--test)(?:\s|$)`), "--test-reporter=tap", "--test-reporter"},
}

var (
	simpleCommand = pattern(`(?:` + `"(?:[^"\\]|\\.)*"|'[^']*'|\\(?s:.)|[^;&|()\n])+`)
	quoted        = pattern(`"(?:[^"\\]|\\.)*"|'[^']*'|\|\||\d?>&\d|\d?>\s*/dev/null`)
)

// Verbose returns the test command with each runner in it made to report every
// test to ParseRun. A command that pipes or stores its output may depend on the
// format, and is returned as it is.
func Verbose(command string, checkout fs.FS) string {
	if redirects(command) {
		return command
	}
	var b strings.Builder
	done := 0
	files := &tree{fs: checkout, files: map[string]string{}}
	for _, span := range simpleCommand().FindAllStringIndex(command, -1) {
		simple := command[span[0]:span[1]]
		if fuller := throughScript(simple, command[:span[0]], files); fuller != simple {
			b.WriteString(command[done:span[0]] + fuller)
			done = span[1]
		}
		for _, r := range reporters {
			m := r.runner().FindStringSubmatchIndex(simple)
			if m != nil && !strings.Contains(simple, " "+r.given) && !strings.HasSuffix(command[:span[0]], "$(") {
				b.WriteString(command[done:span[0]+m[3]] + " " + r.flag)
				done = span[0] + m[3]
			}
		}
	}
	return b.String() + command[done:]
}

func redirects(command string) bool {
	return strings.ContainsAny(quoted().ReplaceAllString(command, ""), "|>")
}

var (
	makeTest    = pattern(`^\s*make test\s*$`)
	packageTest = pattern(`^\s*(?:\w+=\S* +)*(npm|pnpm|yarn)(?: run)? test\s*$`)
	enteredDir  = pattern(`\bcd (\S+) &&$`)
	// lastRunner matches a script that ends in a runner, which then gets the arguments.
	lastRunner = pattern(`(?:^|&&)\s*(?:(?:\w+=\S*|cross-env|npx|(?:nyc|c8)(?: +-\S+)*) +)*(jest|vitest|_?mocha|` +
		`ava)(?: [^&;]*)?$`)

	scriptFlags = map[string]string{
		"jest": "--json", "vitest": "--reporter=json", "mocha": "--reporter=tap", "_mocha": "--reporter=tap",
		"ava": "--tap",
	}
)

// throughScript reaches the runner behind `make test` or `npm test`.
func throughScript(simple, before string, files *tree) string {
	dir := "."
	if m := enteredDir().FindStringSubmatch(before); m != nil {
		dir = m[1]
	}
	bare := strings.TrimSpace(simple)
	if makeTest().MatchString(simple) {
		settings := ""
		if files.stat(path.Join(dir, "go.mod")) != nil {
			settings += `GOFLAGS="$GOFLAGS -v" `
		}
		if strings.Contains(files.read(path.Join(dir, "Makefile")), "pytest") {
			settings += `PYTEST_ADDOPTS="$PYTEST_ADDOPTS --junitxml=` + pytestReport + `" `
		}
		return strings.Replace(simple, bare, settings+bare, 1)
	}
	manager := packageTest().FindStringSubmatch(simple)
	if manager == nil {
		return simple
	}
	var manifest struct{ Scripts struct{ Test string } }
	text := strings.TrimPrefix(files.read(path.Join(dir, "package.json")), "\ufeff")
	_ = json.Unmarshal([]byte(text), &manifest) // a file that cannot be read has no script
	runner := lastRunner().FindStringSubmatch(manifest.Scripts.Test)
	if runner == nil || redirects(manifest.Scripts.Test) {
		return simple
	}
	flag := " " + scriptFlags[runner[1]]
	if manager[1] == "npm" {
		flag = " --" + flag
	}
	return strings.Replace(simple, bare, bare+flag, 1)
}

var (
	goAll      = pattern(`^(go test(?: -\S+)*) \./\.\.\.$`)
	pytestAll  = pattern(`^(\. \S+ && )?(python3? -m )?pytest( -\S+)*$`)
	pytestFile = pattern(`(^|/)(test_[^/]*|[^/]*_test)\.py$`)
	plainPath  = pattern(`^\w[\w./-]*$`)
)

// Narrow returns a command that runs only the tests in some files, or "" if command cannot be made to.
func Narrow(command string, files []string, checkout fs.FS) string {
	if len(files) == 0 || slices.ContainsFunc(files, func(name string) bool { return !plainPath().MatchString(name) }) {
		return ""
	}
	if m := goAll().FindStringSubmatch(command); m != nil {
		var packages []string
		for _, name := range files {
			if dir := "./" + path.Dir(name); strings.HasSuffix(name, "_test.go") && !slices.Contains(packages, dir) {
				packages = append(packages, dir)
			}
		}
		return withArguments(m[1], packages)
	}
	if pytestAll().MatchString(command) {
		return withArguments(command, slices.DeleteFunc(slices.Clone(files), func(name string) bool {
			return !pytestFile().MatchString(name)
		}))
	}
	fuller := throughScript(command, "", &tree{fs: checkout, files: map[string]string{}})
	if strings.HasSuffix(fuller, " "+scriptFlags["jest"]) || strings.HasSuffix(fuller, " "+scriptFlags["vitest"]) {
		return withArguments(fuller, files)
	}
	return ""
}

func withArguments(command string, arguments []string) string {
	if len(arguments) == 0 {
		return ""
	}
	return command + " " + strings.Join(arguments, " ")
}
