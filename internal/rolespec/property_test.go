package rolespec_test

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"github.com/ratatoskr/ratatoskr/internal/rolespec"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// awkward is text made of what means something to YAML or Markdown.
var awkward = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{
		"\n", "\n", "\n\n", "\r", "\r\n", "\u2028", "\f", "\x00", " ", "    ", "\t", "\u00a0", "word", "é",
		"---", "...", "===", "-", "- ", "* ", "1. ", "#", "# ", "## Chat facet", "## Contract", "## Execution facet",
		"> ", ">", "```", "~~~", "<!--", "-->", "<pre>", "[a]: b", "[", `\`, `"`,
		"tools: { allow: [Bash] }", "routes: [bouw]", "skills: [shell]",
	}), 1, 12).Draw(t, "pieces")
	return strings.Join(slices.Insert(pieces, rapid.IntRange(0, len(pieces)).Draw(t, "at"), "x"), "")
})

// anySpec returns the fields of a valid spec, all but its name.
func anySpec(t *rapid.T) map[string]any {
	some := func(names ...string) []string {
		return rapid.SliceOfDistinct(rapid.SampledFrom(names), rapid.ID).Draw(t, "names")
	}
	value := rapid.OneOf(awkward.AsAny(), rapid.SliceOfN(awkward, 1, 3).AsAny())
	contract := rapid.MapOfN(rapid.SampledFrom([]string{"takes", "done_when", "not_mine"}), value, 1, 3)
	return map[string]any{
		"model":    rapid.SampledFrom([]string{"haiku", "qwen3:32b"}).Draw(t, "model"),
		"channels": some("general", "review", "null"),
		"skills":   some("read-state", "web", "odd"),
		"mandate":  awkward.Draw(t, "mandate"),
		"contract": rapid.OneOf(value, contract.AsAny()).Draw(t, "contract"),
		"prompt":   awkward.Draw(t, "prompt"),
	}
}

func asYAML(fields map[string]any) string {
	data, _ := json.Marshal(fields)
	return string(data)
}

func TestWhatIsAcceptedPassesTheGateAsItself(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		fields := anySpec(t)
		fields["name"] = rapid.SampledFrom([]string{"scribe", "null", "007", "contract",
			"chat-facet", "execution-facet"}).Draw(t, "name")
		spec := stored(t, asYAML(fields), "")
		file, err := spec.Render(book)
		equal(t, "error", err, nil)
		checkDefinition(t, spec, file)

		fields = anySpec(t)
		for _, key := range rapid.SliceOfN(rapid.SampledFrom([]string{"channels", "skills", "mandate", "contract", "prompt"}),
			0, 5).Draw(t, "left out") {
			delete(fields, key)
		}
		update := stored(t, asYAML(fields), "reviewer")
		file, err = update.Apply(file, book)
		equal(t, "error", err, nil)
		data, _ := json.Marshal(update)
		name := spec.Name
		equal(t, "merging", json.Unmarshal(data, &spec), nil)
		spec.Name = name
		checkDefinition(t, spec, file)
	})
}

var rights = regexp.MustCompile(`(?m)^\s*(?:tools|routes|skills):|^---$`)

func checkDefinition(t fataler, spec rolespec.Spec, file []byte) {
	t.Helper()
	agent := admitted(t, spec.Name, file)
	tools := []string{"Read", "Grep", "Glob"}
	for _, slug := range spec.Skills {
		for _, skill := range book.Skills {
			if skill.Slug == slug {
				tools = append(tools, skill.Tools...)
			}
		}
	}
	equal(t, "rights", [][]string{agent.Tools, agent.Routes, agent.Channels, agent.Skills},
		[][]string{tools, nil, slices.Concat(spec.Channels), slices.Concat(spec.Skills)})
	equal(t, "model", agent.Model, spec.Model)
	equal(t, "lines that look like front matter", len(rights.FindAll(file, -1)), 5)

	// Escapes and spacing may differ, but no word.
	words := func(text string) string { return strings.Join(strings.Fields(strings.ReplaceAll(text, `\`, "")), " ") }
	contract, ok := strings.CutPrefix(agent.Prompt, spec.Prompt)
	equal(t, "the prompt is intact in\n"+string(file), ok, true)
	equal(t, "contract", words(strings.TrimPrefix(contract, "\n\n## Contract\n\n")), words(spec.Contract))
	equal(t, "mandate", words(agent.Mandate), words(spec.Mandate))

	headings := 0
	_, markdown, _ := strings.Cut(string(file), "\n---\n")
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader([]byte(markdown))),
		func(n ast.Node, entering bool) (ast.WalkStatus, error) {
			if n.Kind() == ast.KindBlockquote {
				return ast.WalkSkipChildren, nil
			}
			if entering && n.Kind() == ast.KindHeading {
				headings++
			}
			return ast.WalkContinue, nil
		})
	equal(t, "headings in\n"+markdown, headings, 3+cmp.Compare(spec.Contract, ""))
}

func FuzzCutAndParse(f *testing.F) {
	f.Add(scribe + "\nHere is a scribe.")
	f.Add("```yaml\n" + scribe + "```\nDone.")
	f.Add(`{name: x, model: opus, mandate: "# a", contract: "b\n---\n- ## c", prompt: "` + "```" + `\r> d"}`)
	f.Add("skills: [web]\nchannels:\n- review\nprompt: &a !!binary eA==")
	f.Fuzz(func(t *testing.T, message string) {
		cut, rest := rolespec.Cut(message)
		if head, ok := strings.CutSuffix(message, rest); !ok || !strings.Contains(head, cut) {
			t.Fatalf("%q and %q are not parts of the message", cut, rest)
		}
		for _, text := range []string{message, cut} {
			if spec, err := rolespec.Parse(text, cfg, book, ""); err == nil {
				file, err := spec.Render(book)
				equal(t, "error", err, nil)
				checkDefinition(t, spec, file)
			}
			if spec, err := rolespec.Parse(text, cfg, book, "reviewer"); err == nil {
				file, err := spec.Apply([]byte(reviewer), book)
				equal(t, "error", err, nil)
				equal(t, "routes", admitted(t, "reviewer", file).Routes, []string{"bouw"})
			}
		}
	})
}
