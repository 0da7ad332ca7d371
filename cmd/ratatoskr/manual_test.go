package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// These tests hold README.md and docs/ to the code. docs/extending.md says how
// a page must write a command, a key or a message for them to find it.

var sourceTree = os.DirFS("../..")

func TestTheManualAgreesWithTheCode(t *testing.T) {
	for _, fault := range readProduct(t).faultsIn(readManual(t)) {
		t.Error(fault)
	}
}

func TestMistakesInTheManualAreFound(t *testing.T) {
	mistakes := []struct{ add, drop, want string }{
		{add: "`ratatoskr repo remove shop`", want: "no command `ratatoskr repo remove shop`"},
		{add: "`sessions purge`", want: "no command `sessions purge`"},
		{add: "| Command |\n|---|\n| `launch` |", want: "no command `launch`"},
		{add: "```sh\nratatoskr status --wait\n```", want: "status has no flag --wait"},
		{add: "`--loud`", want: "no flag --loud"},
		{add: "`!schedule delete morning`", want: "no marker `!schedule delete`"},
		{add: "`usd_per_week`", want: "no key usd_per_week"},
		{add: "`limits.wild_guess`", want: "no key wild_guess"},
		{add: "| Key |\n|---|\n| `colour` |", want: "no key colour"},
		{add: "```yaml\nlimits: {merge: auto}\n```", want: "limits.merge: unknown key"},
		{add: "```yaml channels.yml\nchannels: {a: {id: a, colour: red}}\n```", want: "colour: unknown key"},
		{add: "[a](nowhere.md)", want: "no file for the link nowhere.md"},
		{add: "[a](chat.md#nowhere)", want: "no heading for the link chat.md#nowhere"},
		{add: "| Message |\n|---|\n| `the … has left the tree` |", want: `no message has "has left the tree"`},
		{drop: "roles eject", want: "lacks the command roles eject"},
		{drop: "--accept-broken-log", want: "lacks the flag --accept-broken-log"},
		{drop: "!mission", want: "lacks the marker !mission"},
		{drop: "turns_per_minute", want: "lacks the key turns_per_minute"},
		{drop: "(glossary.md)", want: "lacks the page docs/glossary.md"},
	}
	manual := readManual(t)
	for _, mistake := range mistakes {
		for name, text := range manual {
			manual[name] = strings.ReplaceAll(text, mistake.drop, "")
		}
		manual["docs/README.md"] += "\n" + mistake.add + "\n"
	}
	faults := strings.Join(readProduct(t).faultsIn(manual), "\n")
	for _, mistake := range mistakes {
		if !strings.Contains(faults, mistake.want) {
			t.Errorf("no fault says %q", mistake.want)
		}
	}
}

// product is what the manual is held to.
type product struct {
	t       *testing.T
	cli     *kong.Node
	table   *marker.Table
	markers []string        // the words of each, such as "!repo add"
	keys    map[string]bool // of the home's files and of a definition
	source  string          // all Go but the tests, with split strings joined
	files   testenv.Files   // the YAML files that a home needs
}

var (
	yamlTag     = regexp.MustCompile("[` ](?:yaml|also):\"(\\w+)")
	splitString = regexp.MustCompile(`" ?\+\s+"`)
	markerWords = regexp.MustCompile(`(?:^|[\s"'])(![a-z]+(?: [a-z]+\b)?)`)
)

func readProduct(t *testing.T) product {
	p := product{t: t, keys: map[string]bool{}, files: testenv.Files{}}
	p.cli = kong.Must(&commands{}).Model.Node

	var source strings.Builder
	for name, text := range filesUnder(t, ".", ".go") {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		source.WriteString(text)
		if dir := path.Dir(name); dir == "config" || dir == "handbook" {
			for _, key := range firstGroups(yamlTag, text) {
				p.keys[key] = true
			}
		}
	}
	p.source = splitString.ReplaceAllString(source.String(), "")

	dir := t.TempDir()
	t.Setenv("HOME", t.TempDir())
	_, err := home.Init(t.Context(), dir, newNpub())
	mustWork(t, err)
	// Some markers are offered only when there is a repository or a schedule.
	testenv.Write(t, dir, testenv.Files{"config.yml": "repos: {shop: {url: shop}}\n" +
		"schedules: {morning: {cron: '@daily', channel: general, command: '!digest'}}"})
	for _, name := range []string{"identities.yml", "channels.yml", "sessions.yml"} {
		text, err := os.ReadFile(path.Join(dir, name))
		mustWork(t, err)
		p.files[name] = string(text)
	}
	h, err := openHub(t.Context(), homeDir(dir), slog.New(slog.DiscardHandler))
	mustWork(t, err)
	t.Cleanup(h.close)
	p.table = h.table
	state := h.home.State()
	owner := marker.Caller{State: state, Actor: state.Owner, Origin: store.Origin{Person: state.Owner}}
	odin := marker.Caller{State: state, Actor: state.Hub(), Origin: owner.Origin, Turn: store.Asked}
	for _, offer := range slices.Concat(h.table.Offers(owner), h.table.Offers(odin)) {
		p.markers = append(p.markers, firstGroups(markerWords, offer.Usage)[0])
	}
	return p
}

func newNpub() string { return relay.NewKey().Npub() }

// proofreader is one reading of the manual.
type proofreader struct {
	product
	pages  map[string]page
	page   string          // the one being read
	named  map[string]bool // what the manual has, such as "the marker !yes"
	faults []string
}

func (a *proofreader) fail(format string, args ...any) {
	a.faults = append(a.faults, a.page+": "+fmt.Sprintf(format, args...))
}

func (p product) faultsIn(manual map[string]string) []string {
	pages := map[string]page{}
	for name, text := range manual {
		pages[name] = parsePage(text)
	}
	a := &proofreader{product: p, pages: pages, named: map[string]bool{}}
	for name, page := range pages {
		a.page = name
		a.readCommands(page)
		a.readMarkers(page)
		a.readKeys(page)
		a.readExamples(page)
		a.readMessages(page)
		a.readLinks(page)
	}
	for _, thing := range p.needs(pages) {
		if !a.named[thing] {
			a.faults = append(a.faults, "the manual lacks "+thing)
		}
	}
	slices.Sort(a.faults)
	return slices.Compact(a.faults)
}

// needs lists all that the manual must name.
func (p product) needs(pages map[string]page) (things []string) {
	for _, command := range p.cli.Leaves(true) {
		things = append(things, "the command "+command.Path())
		for _, flag := range flagsOf(command) {
			things = append(things, flagName(flag, command))
		}
	}
	for _, name := range p.markers {
		things = append(things, "the marker "+name)
	}
	for key := range p.keys {
		things = append(things, "the key "+key)
	}
	for name := range pages {
		if path.Base(name) != "README.md" {
			things = append(things, "the page "+name)
		}
	}
	return things
}

func flagsOf(command *kong.Node) (flags []string) {
	for _, flag := range slices.Concat(command.AllFlags(true)...) {
		flags = append(flags, "--"+flag.Name)
	}
	return flags
}

// flagName tells apart the flags of different commands, but for those that commands.md gives once for all.
func flagName(flag string, command *kong.Node) string {
	if flag == "--json" || slices.Contains(flagsOf(command.Parent), flag) {
		return "the flag " + flag
	}
	return "the flag " + flag + " of " + command.Path()
}

var (
	invocation  = regexp.MustCompile(`(?:^|\$ |\$\(|-- |cmd/)ratatoskr ([^#]*)`)
	shellQuoted = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	flagWord    = regexp.MustCompile(`(?:^|[\s\[])(--[a-z][a-z-]*)`)
	plainWord   = regexp.MustCompile(`^[a-z][a-z-]*$`)
)

// readCommands counts a flag as documented when it is on a page that names its command.
func (a *proofreader) readCommands(p page) {
	groups := []*kong.Node{a.cli} // a page may leave out the words of a group that was named before it
	var commands []*kong.Node
	for _, s := range p.snippets {
		line, from := s.text, groups
		switch full, words := firstGroups(invocation, line), strings.Fields(line); {
		case full != nil:
			line, from = full[0], groups[:1]
		case s.column == "Command" && !strings.HasPrefix(line, "!"):
		case s.inline && len(words) > 1 && plainWord.MatchString(words[0]) && findCommand(groups, words[:1]) != nil:
		default:
			continue
		}
		command := findCommand(from, strings.Fields(line))
		if command == nil {
			a.fail("there is no command `%s`", s.text)
			continue
		}
		a.named["the command "+command.Path()] = true
		commands = append(commands, command)
		if command.Leaf() {
			groups = append(groups, command.Parent)
		} else {
			groups = append(groups, command)
		}
		for _, flag := range firstGroups(flagWord, shellQuoted.ReplaceAllString(line, "")) {
			if !slices.Contains(flagsOf(command), flag) {
				a.fail("%s has no flag %s", command.Path(), flag)
			}
		}
	}
	for _, s := range p.snippets {
		for _, flag := range firstGroups(flagWord, s.text) {
			for _, command := range commands {
				if command.Parent != nil {
					a.named[flagName(flag, command)] = true
				}
			}
			has := func(command *kong.Node) bool { return slices.Contains(flagsOf(command), flag) }
			if s.inline && strings.HasPrefix(s.text, "--") && !slices.ContainsFunc(a.cli.Leaves(true), has) {
				a.fail("there is no flag %s", flag)
			}
		}
	}
}

// findCommand follows the words down from the latest group that has them.
func findCommand(groups []*kong.Node, words []string) *kong.Node {
	for _, node := range slices.Backward(groups) {
		for _, word := range words {
			if node == nil || node.Leaf() || !plainWord.MatchString(word) {
				break
			}
			children := node.Children
			node = nil
			if i := slices.IndexFunc(children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
				node = children[i]
			}
		}
		if node != nil {
			return node
		}
	}
	return nil
}

func (a *proofreader) readMarkers(p page) {
	for _, s := range p.snippets {
		for _, written := range firstGroups(markerWords, s.text) {
			exists := false
			for _, name := range a.markers {
				whole := strings.HasPrefix(written+" ", name+" ")
				a.named["the marker "+name] = a.named["the marker "+name] || whole
				exists = exists || whole || strings.HasPrefix(name, written+" ")
			}
			if !exists && !a.isAlias(written) {
				a.fail("there is no marker `%s`", written)
			}
		}
	}
}

func (a *proofreader) isAlias(written string) bool {
	command := a.table.Read(written + " some arguments").Command
	return command != nil && command.Fault == nil
}

var (
	dottedName = regexp.MustCompile(`^([a-z_.]+)(?::|$)`)
	keyInYAML  = regexp.MustCompile(`(\w+):`)
)

// postgresKeys look like ours.
var postgresKeys = []string{"listen_addresses", "max_connections"}

// readKeys holds a table of keys to the keys. Elsewhere a name that resembles a key
// may be a field of JSON or a metric, so the code only has to have it.
func (a *proofreader) readKeys(p page) {
	for _, s := range p.snippets {
		for _, key := range firstGroups(keyInYAML, s.text) {
			a.named["the key "+key] = true
		}
		name := firstGroups(dottedName, s.text)
		if !s.inline || name == nil {
			continue
		}
		parts := strings.Split(name[0], ".")
		for _, key := range parts {
			a.named["the key "+key] = true
		}
		key := parts[len(parts)-1]
		switch {
		case a.keys[key], slices.Contains(postgresKeys, key):
		case strings.HasPrefix(s.column, "Key"), a.resemblesKey(name[0]) && !a.inSource(key):
			a.fail("there is no key %s", key)
		}
	}
}

// resemblesKey reports whether a name has several words, and a key starts with the first.
func (p product) resemblesKey(name string) bool {
	first := name[:max(0, strings.IndexAny(name, "._"))]
	for key := range p.keys {
		if key == first || strings.HasPrefix(key, first+"_") {
			return strings.Contains(name, "_") && !strings.Contains(name, "__")
		}
	}
	return false
}

// readExamples loads each YAML example in place of the file that its fence names, or else of config.yml.
// An example of config.yml may be a fragment, so only an unknown key counts against it. In the other
// files an unknown key is a warning, which only a home that loads has.
func (a *proofreader) readExamples(p page) {
	for _, example := range p.yaml {
		dir := a.t.TempDir()
		text := regexp.MustCompile("npub1…").ReplaceAllStringFunc(example.text, func(string) string { return newNpub() })
		testenv.Write(a.t, dir, a.files)
		testenv.Write(a.t, dir, testenv.Files{cmp.Or(example.file, "config.yml"): text})
		cfg, err := config.Load(dir)
		complaints := strings.Split(fmt.Sprint(err), "\n")
		if err == nil {
			complaints = cfg.Warnings
		}
		for _, complaint := range complaints {
			if strings.Contains(complaint, "unknown key") || err != nil && example.file != "" {
				a.fail("%s", complaint)
			}
		}
	}
}

// readMessages finds each quoted message in the code. A "…" stands for a part that varies.
func (a *proofreader) readMessages(p page) {
	for _, s := range p.snippets {
		for part := range strings.SplitSeq(s.text, "…") {
			part = strings.TrimSpace(part)
			if s.column == "Message" && !a.inSource(part) {
				a.fail("no message has %q", part)
			}
		}
	}
}

func (p product) inSource(text string) bool { return strings.Contains(p.source, text) }

func (a *proofreader) readLinks(p page) {
	for _, link := range p.links {
		if strings.Contains(link, "://") {
			continue
		}
		file, anchor, _ := strings.Cut(link, "#")
		target := path.Join(path.Dir(a.page), cmp.Or(file, path.Base(a.page)))
		if _, err := fs.Stat(sourceTree, target); err != nil {
			a.fail("there is no file for the link %s", link)
		} else if anchor != "" && !slices.Contains(a.pages[target].anchors, anchor) {
			a.fail("there is no heading for the link %s", link)
		}
		if a.page == "docs/README.md" {
			a.named["the page "+target] = true
		}
	}
}
