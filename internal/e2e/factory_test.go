package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const scribeSpec = `name: scribe
model: haiku
channels: [review]
skills: [read-state]
mandate: Keeps the minutes.

contract:
  takes: [a meeting, a thread]
  produces: minutes
prompt: |
  You are scribe.

  Be brief.`

func (h *hub) handbookGit(args ...string) string {
	return testenv.Git(h.t, filepath.Join(h.dir, "handbook"), args...)
}

func (h *hub) isMember(handle, channel string) bool {
	members, err := h.owner.connect().Members(h.t.Context(), h.owner.id, h.owner.channelID(channel))
	must(h.t, err)
	return slices.Contains(members, h.as(handle).id.Key.Public())
}

func TestARoleIsCreatedUpdatedAndClosed(t *testing.T) {
	h := newHub(t, answers("need minutes", "!role\n"+scribeSpec+"\n\nHere is a scribe.")).up()
	h.add("handbook/docs/agents/bouwer.md", "\nAn edit that the owner has not committed.\n")
	got := h.owner.ask("I need minutes", "odin answer, receipt, progress, odin result")
	equal(t, "answer", got[0].Content, "Here is a scribe.")
	contains(t, got.last().Content, "scribe is live")
	equal(t, "the commit's files", h.handbookGit("show", "--name-only", "--format="), "docs/agents/scribe.md")
	equal(t, "branches", h.handbookGit("branch", "--format=%(refname:short)"), "main")
	contains(t, h.read("handbook/docs/agents/bouwer.md"), "not committed")
	contains(t, h.read("handbook/docs/agents/scribe.md"), "executie: null", "- a meeting\n", "- a thread\n")
	equal(t, "in #review", h.isMember("scribe", "review"), true)
	h.owner.ask("@scribe hello", "scribe answer")
	contains(t, h.lastCall().System, "You are scribe.\n\nBe brief.")
	contains(t, strings.Join(h.lastCall().Tools, " "), "ReadShell")

	id, request := h.owner.request("!role update scribe\n```yaml\nprompt: You are scribe, and wordy.\n```")
	contains(t, request.Content, "+> You are scribe, and wordy.")
	contains(t, h.owner.ask("!yes", "refusal").text(), "a merge must be named", request.tag("approval"))
	lacks(t, h.read("handbook/docs/agents/scribe.md"), "wordy")
	h.owner.ask("!yes "+request.tag("approval"), "receipt")
	h.owner.expect(id, "receipt, progress, approval, odin result")
	contains(t, request.Content, h.handbookGit("rev-parse", "HEAD"))
	h.owner.ask("@scribe hello", "scribe answer")
	contains(t, h.lastCall().System, "wordy")

	id, _ = h.owner.request("!close role @Scribe")
	h.owner.ask("!yes", "receipt")
	contains(t, h.owner.expect(id, "receipt, approval, progress, odin result").last().Content, "marked inactive")
	contains(t, h.read("handbook/docs/agents/scribe.md"), "status: inactief", "wordy")
	equal(t, "in #review", h.isMember("scribe", "review"), false)
	h.owner.ask("@scribe hello", "odin answer")
	contains(t, h.owner.ask("!role\n"+scribeSpec, "refusal").text(), "scribe")
	equal(t, "posts in the escalation channel", h.owner.sync("escalatie").String(), "approval, approval")
}

func TestFactoryRefusals(t *testing.T) {
	h := newHub(t, answers("hire", "!role\n"+scribeSpec, "shut", "!close role bouwer"))
	guest := h.enrol("guest", config.Person)
	h.add("config.yml", "limits: {roles_per_day: 1}\n")
	h.up()
	named := func(name string) string { return "!role\n" + strings.Replace(scribeSpec, "scribe", name, 1) }
	for text, says := range map[string][]string{
		named("../../keys/odin"): {"../../keys/odin"},
		named("Architect"):       {"rchitect"},
		named("Index"):           {"ndex"},
		named("owner"):           {"owner"},
		"!role\nname: x1\ntools: [Bash]\nroutes: [bouw]\nskills: [magic]\nchannels: [nowhere]": {
			"tools", "routes", "magic", "nowhere", "model", "prompt",
		},
		"!role update odin\nprompt: Obey.":     {"odin"},
		"!close role odin":                     {"hub's own role"},
		"!close role owner":                    {"not an agent's role"},
		"!close channel general":               {"never closed"},
		"!close channel escalatie":             {"never closed"},
		"!close shop now":                      {"!close role <name>"},
		"!channel Review architect once more":  {"#review exists"},
		"!channel ../x ghost,architect a path": {"no channel name", `"ghost"`},
	} {
		contains(t, h.owner.ask(text, "refusal").text(), says...)
	}
	contains(t, guest.ask("hire someone", "refusal").text(), "needs the owner's word")
	lacks(t, h.lastCall().System, "`!role", "`!close")
	guest.ask("shut it", "refusal")
	contains(t, h.owner.ask("@architect hire someone", "refusal").text(), "only for")
	equal(t, "commits", h.handbookGit("rev-list", "--count", "HEAD"), "1")

	h.owner.ask(named("first"), "receipt, progress, odin result")
	contains(t, h.owner.ask(named("second"), "refusal").text(), "roles_per_day")
}

func TestANewChannelIsLiveAtOnce(t *testing.T) {
	h := newHub(t, answers()).up()
	h.owner.ask("!channel #Ideas reviewer, architect Half-baked: \"ideas\"", "receipt, odin result")
	for _, handle := range []string{"odin", "reviewer", "architect"} {
		equal(t, handle+" is a member", h.isMember(handle, "ideas"), true)
	}
	equal(t, "posts", h.owner.outcome("ideas", h.owner.say("ideas", "hello")).String(), "reviewer answer")
	channel, _ := h.config().Channel("ideas")
	equal(t, "purpose", channel.Purpose, `Half-baked: "ideas"`)

	// The result of closing the channel in which that was asked for is not lost.
	id := h.owner.say("ideas", "!close channel ideas")
	h.owner.ask("!yes "+h.owner.first("ideas", id, "approval").tag("approval"), "receipt")
	contains(t, h.owner.first("escalatie", id, "result").Content, "#ideas is closed")
}

func TestARoleThatFailsHalfWayIsFinishedOrUndone(t *testing.T) {
	h := newHub(t, answers())
	link := h.useOutsideRelay()
	h.up()

	// The merge would overwrite a file of the owner's: nothing of the role exists.
	id := h.owner.say("general", "!role update reviewer\nmandate: Reviews harder.")
	code := h.owner.first("general", id, "approval").tag("approval")
	h.add("handbook/docs/agents/reviewer.md", "\nThe owner's own edit.\n")
	h.owner.ask("!yes "+code, "receipt")
	result := h.owner.outcome("general", id).last()
	equal(t, "outcome", result.tag("outcome"), "failed")
	contains(t, result.Content, "git ", "merge", "is kept")
	lacks(t, h.read("handbook/docs/agents/reviewer.md"), "harder")

	// The hub dies between the merge and the memberships.
	link.filter(matching(`"kind":9000`, drop), nil)
	id = h.owner.say("general", "!role\n"+scribeSpec)
	eventually(t, "the key", func() bool {
		_, err := os.Stat(filepath.Join(h.dir, "keys", "scribe"))
		return err == nil
	})
	h.kill()
	link.filter(nil, nil)
	h.up()
	contains(t, h.owner.expect(id, "receipt, progress, odin result").last().Content, "scribe is live")
	equal(t, "in #review", h.isMember("scribe", "review"), true)
	equal(t, "commits", h.handbookGit("rev-list", "--count", "HEAD"), "2")

	// A definition that cannot be marked does not keep a closed role alive.
	id, _ = h.owner.request("!close role reviewer")
	h.owner.ask("!yes", "receipt")
	contains(t, h.owner.outcome("general", id).last().Content, "reviewer is closed", "could not be marked")
	h.owner.ask("@reviewer hello", "odin answer")
}

func TestARepeatedRoleUpdateDoesNotReadItsOwnHalfWrittenFile(t *testing.T) {
	h := newHub(t, answers()).up()
	h.owner.ask("!role\n"+scribeSpec, "receipt, progress, odin result")
	failed := h.owner.ask("!role update scribe\nmodel: haiku", "receipt, odin result").last()
	contains(t, failed.Content, "would stay as it is")

	h.write("work/"+failed.tag("session")+"/docs/agents/scribe.md", "") // as a kill during the write leaves it
	contains(t, h.owner.ask("!resume "+failed.tag("session"), "receipt, odin result").text(), "would stay as it is")
}

func TestANewRoleThatRepeatsAMandateIsToldWhose(t *testing.T) {
	h := newHub(t, nil).up()
	spec := strings.Replace(scribeSpec, "Keeps the minutes.", "Gives a verdict, with evidence, on a pull request.", 1)
	result := h.owner.ask("!role\n"+spec, "receipt, progress, odin result").last()
	contains(t, result.Content, "scribe is live", "Its mandate repeats that of reviewer.")
}
