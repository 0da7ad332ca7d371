package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// greeter is a project whose toolchain is the shell, so that a build takes no time.
var greeter = testenv.Files{
	"AGENTS.md":      "Write in the shell.\n",
	".gitignore":     "*.local\n",
	"greet.sh":       "echo hello\n",
	"tests/greet.sh": "[ \"$(sh greet.sh)\" = hello ]\n",
}

const (
	greeterTest = "sh tests/greet.sh"
	dispatch    = "!dispatch shop Say goodbye too"
)

// saying is a todo for a script that prints its own name.
func saying(word string, after ...string) plan.Todo {
	return plan.Todo{
		ID: word, Title: "Add " + word, Instructions: "Make " + word + ".sh print its name.", After: after,
		Files: []string{word + ".sh"}, Checks: []string{fmt.Sprintf(`[ "$(sh %s.sh)" = %[1]s ]`, word)},
	}
}

func planOf(todos ...plan.Todo) plan.Plan { return plan.Plan{Summary: "More words.", Todos: todos} }

// byeAnd is the plan to say bye, which may also change other files.
func byeAnd(files ...string) plan.Plan {
	todo := saying("bye")
	todo.Files = append(todo.Files, files...)
	return planOf(todo)
}

func toolCall[T any](name string, input T) modeltest.Call {
	data, err := json.Marshal(input)
	if err != nil {
		panic(err)
	}
	return modeltest.Call{Name: name, Input: string(data)}
}

func making(calls ...modeltest.Call) script {
	return func(request) reply { return reply{Calls: calls} }
}

func bash(command string) modeltest.Call {
	return toolCall("Bash", map[string]string{"command": command})
}

func write(path, content string) modeltest.Call {
	return toolCall("Write", map[string]string{"file_path": path, "content": content})
}

var (
	handIn   = modeltest.Call{Name: "SubmitWork", Input: `{"summary": "All done, and every test passes."}`}
	writeBye = write("bye.sh", "echo bye\n")
	approval = modeltest.Call{Name: "SubmitVerdict", Input: `{"verdict": "approve", "findings": []}`}
)

func rejection(why string) modeltest.Call {
	return modeltest.Call{
		Name:  "SubmitVerdict",
		Input: fmt.Sprintf(`{"verdict": "reject", "findings": [{"severity": "blocker", "text": %q}]}`, why),
	}
}

func planning(p plan.Plan) script { return making(toolCall("SubmitPlan", p)) }

func briefing(size string, p *plan.Plan) script {
	return making(toolCall("SubmitBrief", struct {
		Size     string     `json:"size"`
		Goal     string     `json:"goal"`
		Criteria []string   `json:"criteria"`
		Plan     *plan.Plan `json:"plan,omitempty"`
	}{size, "Say goodbye", []string{"bye.sh prints bye"}, p}))
}

// honest does a todo that saying made, and no rework.
func honest(r request) reply {
	_, rest, found := strings.Cut(r.Prompt, "# Your todo\n> Add ")
	if !found {
		return reply{Calls: []modeltest.Call{handIn}}
	}
	word := strings.Fields(rest)[0]
	return reply{Calls: []modeltest.Call{write(word+".sh", "echo "+word+"\n"), handIn}}
}

// when is yes for a prompt that holds text, and else no.
func when(text string, yes, no script) script {
	return func(r request) reply {
		if strings.Contains(r.Prompt, text) {
			return yes(r)
		}
		return no(r)
	}
}

// roleOf tells a run by the form that it must hand in, and by its question.
func roleOf(r request) string {
	for _, role := range [][3]string{
		{"scout", "SubmitBrief"}, {"adviser", "SubmitRisks"}, {"planner", "SubmitPlan"},
		{"tester", "SubmitWork", "Untested hunks:"}, {"executor", "SubmitWork"},
		{"reviewer", "SubmitVerdict", "\nJudge the quality"}, {"oracle", "SubmitVerdict", "\nJudge scope"},
		{"security", "SubmitVerdict", " Judge its security"}, {"auditor", "SubmitVerdict", "\nJudge whether"},
		{"momus", "SubmitVerdict"},
	} {
		if slices.Contains(r.Tools, role[1]) && strings.Contains(r.Prompt, role[2]) {
			return role[0]
		}
	}
	return "chat"
}

// crew scripts roles. Those that it leaves out are honest, and approve anything.
type crew map[string]script

func (c crew) script(r request) reply {
	role := roleOf(r)
	for _, cast := range []crew{c, {
		"scout": briefing("standard", nil), "planner": planning(byeAnd()), "executor": honest, "chat": always("Noted."),
		"tester":  making(handIn), // the executor to whom untested hunks go back
		"adviser": making(modeltest.Call{Name: "SubmitRisks", Input: `{"risks": ["It may be rude."]}`}),
	}} {
		if s, ok := cast[role]; ok {
			return s(r)
		}
	}
	return reply{Calls: []modeltest.Call{approval}}
}

// runsOf lists the first request of each of a role's runs.
func (h *hub) runsOf(role string) []request {
	return slices.DeleteFunc(h.model.Requests(), func(r request) bool { return roleOf(r) != role || len(r.Results) > 0 })
}

// cast names the role of each run, in order. Reviewers that run side by side are sorted by name.
func (h *hub) cast() string {
	var names []string
	wave := 0 // where the reviewers at the end of names begin
	for _, r := range h.model.Requests() {
		if len(r.Results) > 0 {
			continue
		}
		role := roleOf(r)
		names = append(names, role)
		if !slices.Contains([]string{"auditor", "oracle", "reviewer", "security"}, role) {
			wave = len(names)
		}
		slices.Sort(names[wave:])
	}
	return strings.Join(names, " ")
}

// listGreeter lists a greeter, with more files, that merges as `merge` says.
func (h *hub) listGreeter(merge string, more testenv.Files) origin {
	testenv.Long(h.t)
	files := testenv.Files{}
	for _, set := range []testenv.Files{greeter, more} {
		maps.Copy(files, set)
	}
	o := h.listShop(greeterTest, files)
	h.replace("config.yml", ", test:", ", merge: "+merge+", test:")
	return o
}

// build says something in #general, and returns the first result that follows.
func (h *hub) build(text, outcome string) post {
	h.t.Helper()
	return h.result(h.owner.say("general", text), 1, outcome)
}

// result returns the nth result that follows from a message.
func (h *hub) result(id string, n int, outcome string) post {
	h.t.Helper()
	result := h.nth(id, "result", n)
	if result.tag("outcome") != outcome {
		h.t.Fatalf("the outcome is %s, want %s:\n%s", result.tag("outcome"), outcome, result.Content)
	}
	return result
}

func (h *hub) nth(id, kind string, n int) post {
	h.t.Helper()
	var seen []string
	match := func(p post) bool { return p.follows(id) && p.kind() == kind }
	return h.owner.await("general", fmt.Sprintf("%s number %d", kind, n), func(p post) bool {
		if match(p) && !slices.Contains(seen, p.ID) {
			seen = append(seen, p.ID)
		}
		return len(seen) >= n
	}).where(match)[n-1]
}

func (h *hub) yes(request post) { h.owner.ask("!yes "+request.tag("approval"), "receipt") }

func (o origin) untouched() {
	o.t.Helper()
	equal(o.t, "commits on main", o.git("rev-list", "--count", "main"), "1")
}

func (o origin) changed() string {
	return strings.Join(strings.Fields(o.git("show", "--name-only", "--no-renames", "--format=", "main")), " ")
}
