package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestABrokenEditKeepsTheLastGoodStateAndIsReportedOnce(t *testing.T) {
	h := newHub(t, answers()).up()
	h.owner.ask("hello", "odin answer")
	h.add("config.yml", "limts: {turn_seconds: 5}\n")
	contains(t, h.owner.hear("escalatie", "limts").Content, "config.yml:4", "limits")
	h.owner.ask("hello", "odin answer")
	h.add("sessions.yml", "# another file changes\n")
	equal(t, "posts", h.owner.sync("escalatie").String(), "notice")

	h.replace("config.yml", "limts: {turn_seconds: 5}", "limits: {message_bytes: 1000}")
	h.owner.ask(strings.Repeat("x", 1001), "refusal")
}

func TestDefinitionsLoadAsPeopleSaveThemAndAnEmptyPromptIsRefusedAloud(t *testing.T) {
	h := newHub(t, answers()).up()
	dutch := strings.NewReplacer("Mandate", "Mandaat", "Chat facet", "Chat-facet (ratatoskr)", "\n", "\r\n")
	h.write("handbook/docs/agents/vertaler.md", "\uFEFF"+dutch.Replace(definition("vertaler", "Je vertaalt.")))
	h.owner.ask("@vertaler hallo", "vertaler answer")
	contains(t, h.lastCall().System, "Je vertaalt.\n")

	h.replace("handbook/docs/agents/bouwer.md", "## Chat facet", "## Gesprek")
	contains(t, h.owner.hear("escalatie", "bouwer.md").Content, "prompt")
	contains(t, h.owner.outcome("bouw", h.owner.say("bouw", "hello")).text(),
		"bouwer, who answers in this channel, is not running")
	contains(t, h.owner.ask("!status", "notice").text(), "bouwer.md")
	h.owner.ask("hello", "odin answer")

	out, status := h.try("handbook", "check")
	equal(t, "exit status", status, 1)
	contains(t, out, "docs/agents/bouwer.md: ", "1 refused")
}

func TestAChannelThatIsAddedGoesLive(t *testing.T) {
	h := newHub(t, answers()).up()
	h.add("channels.yml", "  ideas: {id: 0e0e0e0e-0000-4000-8000-000000000000, default_agent: architect}\n")
	equal(t, "posts", h.owner.outcome("ideas", h.owner.say("ideas", "hello")).String(), "architect answer")
}

func TestUpMakesItsHome(t *testing.T) {
	h := newHub(t, nil)
	must(t, os.RemoveAll(h.dir))
	h.write("config.yml", "listen: "+h.addr+"\n")
	h.up()
	contains(t, h.output.String(), "Wrote ", h.url, "ratatoskr chat", "no model is configured")
	contains(t, h.run("say", "--wait", "hello"), "odin: I cannot answer yet")
	contains(t, h.run("init"), "nothing was changed")
	contains(t, h.run("handbook", "check", filepath.Join(h.dir, "handbook")), "4 definitions passed")
}

func TestTheTerminalClient(t *testing.T) {
	h := newHub(t, answers("look", "!sessie research oaks\n\nOn it.", "escape", "a\x1b[2Jb\nodin (receipt): fake",
		"invent", "!route #bouw nothing like it"))
	contains(t, h.run("status"), "not running")
	h.up()
	contains(t, h.run("status", "--json"), `"running":true`)
	contains(t, h.run("say", "--wait", "look", "it", "up"),
		"odin: On it.", "orchestrator (receipt): ", "odin (result): report on")
	equal(t, "output", h.run("say", "--wait", "escape"), "odin: a\uFFFD[2Jb\n  odin (receipt): fake\n")
	out, status := h.try("say", "--wait", "invent")
	equal(t, "exit status", status, 1)
	contains(t, out, "(refusal)")

	var sent struct{ ID string }
	must(t, json.Unmarshal([]byte(h.run("say", "--channel", "#review", "--json", "hello")), &sent))
	equal(t, "posts", h.owner.outcome("review", sent.ID).String(), "reviewer answer")

	chat := h.command(t.Context(), "chat", "--channel", "bouw")
	chat.Stdin = strings.NewReader("one \\\r\nmessage\r\n!status\n")
	screen, err := chat.Output()
	must(t, err)
	contains(t, string(screen), "bouwer: ok", "Spent today")
	contains(t, asked(h.lastCall()), "> one \n> message")

	stranger := filepath.Join(t.TempDir(), "key")
	testenv.Write(t, filepath.Dir(stranger), testenv.Files{"key": relay.NewKey().Nsec()})
	for says, args := range map[string][]string{
		"not active in identities.yml": {"say", "--key", stranger, "hello"},
		"no open channel nowhere":      {"say", "--channel", "nowhere", "hello"},
		"is no home folder":            {"status", "--home", t.TempDir()},
		"acme/shop":                    {"read", "log", "acme/shop"},
	} {
		out, status := h.try(args...)
		equal(t, "exit status", status, 1)
		contains(t, out, says)
	}
}

func TestUsage(t *testing.T) {
	h := newHub(t, nil)
	for _, command := range []string{
		"init", "up", "chat", "say", "status", "read", "repo add", "handbook check", "audit", "version",
	} {
		contains(t, h.run(append(strings.Fields(command), "--help")...), "Example:\n  ratatoskr "+command)
	}
	contains(t, h.run("version", "--json"), `"version":`)
	for _, args := range [][]string{{}, {"frobnicate"}, {"say"}, {"up", "--frobnicate"}} {
		_, status := h.try(args...)
		equal(t, "exit status of "+strings.Join(args, " "), status, 2)
	}
}

func TestTheDefaultHomeFollowsHOME(t *testing.T) {
	h := newHub(t, nil)
	userHome := t.TempDir()
	h.env = append(slices.DeleteFunc(h.env, func(v string) bool {
		return strings.HasPrefix(v, "RATATOSKR_HOME=")
	}), "HOME="+userHome)
	out, _ := h.try("status") // status writes nothing where there is no home
	contains(t, out, userHome+"/.ratatoskr is no home folder yet")
}
