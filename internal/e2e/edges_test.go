package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/relay"
)

// exitsWithFailure runs a command that must exit 1, and returns its output.
func (h *hub) exitsWithFailure(args ...string) string {
	h.t.Helper()
	out, status := h.try(args...)
	equal(h.t, "exit status of "+strings.Join(args, " "), status, 1)
	return out
}

func TestABrokenEditLocksNobodyOut(t *testing.T) {
	h := newHub(t, answers()).up()
	h.add("sessions.yml", "x: [\n")
	h.add("config.yml", "limts: {}\n")
	contains(t, h.run("say", "--wait", "hello"), "warning: ", "sessions.yml", "limts", "odin: ok")
	contains(t, h.run("status"), "warning: ", "is running")
	chat := h.command(t.Context(), "chat")
	chat.Stdin = strings.NewReader("!status\n")
	screen, err := chat.CombinedOutput()
	must(t, err)
	contains(t, string(screen), "warning: ", "Spent today")

	h.add("config.yml", "x: [\n") // now nothing says where the hub is
	contains(t, h.exitsWithFailure("say", "hello"), "config.yml")
}

func TestAnAgentNamesTheKindOfItsProvider(t *testing.T) {
	h := newHub(t, func(r request) reply { return reply{Text: "by " + r.API} })
	h.add("config.yml", provider("local", "openai", h.model.URL+"/v1"))
	h.replace("handbook/docs/agents/architect.md", "agent:\n", "agent:\n  provider: openai\n")
	contains(t, h.up().owner.ask("@architect hello", "architect answer").text(), "by openai")
}

func TestStatusTellsOfASearchThatIsMissing(t *testing.T) {
	h := newHub(t, nil)
	model := modeltest.Start(t, answers())
	h.add("config.yml", "providers:\n"+provider("local", "openai", model.URL+"/v1"))
	contains(t, h.up().owner.ask("!status", "notice").text(), "research", "no WebSearch", "search_url")
	contains(t, h.run("status"), "no WebSearch")
	equal(t, "posts", h.owner.sync("escalatie").String(), "")
	h.add("config.yml", "search_url: "+model.URL+"\n")
	lacks(t, h.run("status"), "WebSearch")
}

func TestTheTerminalSaysThatNobodyAnswers(t *testing.T) {
	h := newHub(t, answers()).up()
	contains(t, h.exitsWithFailure("say", "--wait", "--channel", "escalatie", "anyone?"),
		"no agent answers in #escalatie", "@name")
	chat := h.command(t.Context(), "chat", "--channel", "escalatie")
	chat.Stdin = strings.NewReader("anyone?\n")
	screen, err := chat.Output()
	must(t, err)
	contains(t, string(screen), "no agent answers")
	equal(t, "posts", h.owner.sync("escalatie").String(), "")
	contains(t, h.run("say", "--wait", "--channel", "escalatie", "@odin you?"), "odin: ok")
}

func TestAnAgentThatGivesNoAnswerIsAFailure(t *testing.T) {
	h := newHub(t, func(r request) reply {
		if speaker(r) == "reviewer" {
			return reply{Status: 400, Error: "no good"}
		}
		return reply{Text: "ok"}
	})
	h.replace("handbook/docs/agents/bouwer.md", "## Chat facet", "## Gesprek")
	h.up()
	contains(t, h.owner.ask("@bouwer hello", "notice").text(), "bouwer is not running")
	equal(t, "model calls", h.calls(), 0)
	contains(t, h.exitsWithFailure("say", "--wait", "--channel", "bouw", "hello"), "is not running")
	contains(t, h.exitsWithFailure("say", "--wait", "@bouwer @odin hello"), "bouwer is not running", "odin: ok")
	contains(t, h.exitsWithFailure("say", "--wait", "@reviewer @odin hello"), "reviewer could not answer", "odin: ok")
}

func TestStatusTellsOfFaultsInTheSetUp(t *testing.T) {
	h := newHub(t, answers())
	contains(t, h.run("status", "--json"), `"problems":[]`)
	h.replace("handbook/docs/agents/bouwer.md", "## Chat facet", "## Gesprek")
	h.write("handbook/docs/agents/scout.md", definition("scout", "You look."))
	out := h.run("status")
	contains(t, out, "Problem: bouwer does not start")
	lacks(t, out+h.read("identities.yml"), "scout")
	if _, err := os.Stat(filepath.Join(h.dir, "keys", "scout")); err == nil {
		t.Error("status made a key")
	}
	h.up().owner.hear("escalatie", "bouwer.md")
	contains(t, h.run("status", "--json"), `"problems":["bouwer does not start`)
}

func TestAnAmbiguousNoIsRefused(t *testing.T) {
	h := newHub(t, nil).up()
	first, review := h.owner.request("!close channel review")
	second, bouw := h.owner.request("!close channel bouw")
	one, other := review.tag("approval"), bouw.tag("approval")
	for _, between := range []string{" ", ","} {
		contains(t, h.owner.ask("!no "+one+between+other, "refusal").text(), "one `!no` for each")
	}
	h.owner.ask("!no `"+one+"`: 2024 was better", "receipt")
	contains(t, h.owner.outcome("general", first).last().Content, "). 2024 was better")

	for _, slip := range []string{"faf3c", one + "0", "x" + other[1:]} {
		contains(t, h.owner.ask("!no "+slip+" wrong one", "refusal").text(), "is unknown", "`!no <code> [reason]`")
	}
	h.owner.ask("!no decade old channel", "receipt")
	contains(t, h.owner.outcome("general", second).last().Content, "decade old channel")
}

func TestAuditMissesNoSessionAndTrustsOnlyOwners(t *testing.T) {
	h := newHub(t, answers()).up()
	closing, _ := h.owner.request("!close channel review")
	h.owner.ask("!yes", "receipt")
	h.owner.outcome("general", closing)
	stream := "session/" + h.owner.ask("!sessie research oaks", "receipt, odin result").last().tag("session")
	h.stop()

	old, fresh := h.owner.id.Key, relay.NewKey()
	rekey := strings.NewReplacer(old.Public(), fresh.Public(), old.Npub(), fresh.Npub())
	h.write("identities.yml", rekey.Replace(h.read("identities.yml")))
	h.add("identities.yml", "  earlier: {rol: mens, status: revoked, npub: "+old.Npub()+"}\n")
	contains(t, h.exitsWithFailure("audit"), "is not the owner's", "former_owner: true")
	h.replace("identities.yml", "earlier: {", "earlier: {former_owner: true, ")
	contains(t, h.run("audit"), "1 signed approval")

	for _, c := range []struct{ which, says string }{
		{` AND kind = 'done'`, "has ended as done"},
		{``, "start of session"},
	} {
		_, err := h.database("state.db").Exec(`DELETE FROM log WHERE stream = $1`+c.which, stream)
		must(t, err)
		contains(t, h.exitsWithFailure("audit"), c.says)
	}
}

func TestClosingARolePassesItsChannelsOnAndCanBeResumed(t *testing.T) {
	h := newHub(t, answers()).up()
	h.owner.ask("!channel ideas reviewer,architect Ideas", "receipt, odin result")
	h.add("handbook/docs/agents/reviewer.md", "\nAn edit that the merge would overwrite.\n")
	id, request := h.owner.request("!close role reviewer")
	contains(t, request.Content, "In #review, odin will answer", "In #ideas, architect will answer")
	h.owner.ask("!yes", "receipt")
	result := h.owner.outcome("general", id).last()
	equal(t, "outcome", result.tag("outcome"), "failed")
	contains(t, result.Content, "reviewer is closed", "!resume "+result.tag("session"))
	equal(t, "in #review", h.isMember("reviewer", "review"), false)
	for channel, want := range map[string]string{"review": "odin answer", "ideas": "architect answer"} {
		equal(t, "posts", h.owner.outcome(channel, h.owner.say(channel, "hello")).String(), want)
	}

	h.handbookGit("checkout", "--", "docs/agents/reviewer.md")
	result = h.owner.outcome("general", h.owner.say("general", "!resume "+result.tag("session"))).last()
	equal(t, "outcome", result.tag("outcome"), "done")
	contains(t, h.read("handbook/docs/agents/reviewer.md"), "status: inactief")
	lacks(t, h.run("status"), "Problem")
}
