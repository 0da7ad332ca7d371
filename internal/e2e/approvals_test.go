package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/relay"
)

// request says something in #general, and returns its id and the request for
// approval that follows.
func (u *user) request(text string) (id string, request post) {
	u.hub.t.Helper()
	id = u.say("general", text)
	return id, u.first("general", id, "approval")
}

func (h *hub) isOpen(channel string) bool {
	ch, _ := h.config().Channel(channel)
	return !ch.Archived
}

func TestABareYesNeedsToBeUnambiguous(t *testing.T) {
	h := newHub(t, nil).up()
	contains(t, h.owner.ask("!yes", "refusal").text(), "no request is waiting")
	first, review := h.owner.request("!close channel review")
	second, bouw := h.owner.request("!close channel bouw")
	equal(t, "rings", review.tag("p"), h.owner.id.Key.Public())
	equal(t, "in the escalation channel",
		h.owner.first("escalatie", first, "approval").tag("approval"), review.tag("approval"))

	contains(t, h.owner.ask("!yes", "refusal").text(), review.tag("approval"), bouw.tag("approval"), "#review", "#bouw")
	contains(t, h.owner.ask("!yes "+review.tag("approval")+" 000000", "refusal").text(), "unknown")
	equal(t, "still open", h.isOpen("review") && h.isOpen("bouw"), true)

	h.owner.ask("!yes", "receipt", replyTo(review.ID))
	equal(t, "outcome", h.owner.outcome("general", first).last().tag("outcome"), "done")
	contains(t, h.owner.ask("!yes", "refusal", replyTo(review.ID)).text(), "already used")
	contains(t, h.owner.outcome("architectuur", h.owner.say("architectuur", "!yes")).text(),
		"no request waits in this channel")

	h.owner.ask("!no we still use it", "receipt")
	result := h.owner.outcome("general", second).last()
	equal(t, "outcome", result.tag("outcome"), "stopped")
	contains(t, result.Content, "we still use it")
	equal(t, "#review is open", h.isOpen("review"), false)
	equal(t, "#bouw is open", h.isOpen("bouw"), true)
	if h.owner.publish(h.owner.sign("review", "anyone?", time.Now())) == nil {
		t.Error("the relay still takes messages in a closed channel")
	}
}

func TestRequestsSurviveARestartAndExpireAloud(t *testing.T) {
	h := newHub(t, answers()).up()
	kept, lasting := h.owner.request("!close channel review")
	h.add("config.yml", "limits: {approval_seconds: 1}\n")
	lapsed, brief := h.owner.request("!close channel bouw")
	h.kill()
	h.replace("config.yml", "approval_seconds: 1", "approval_seconds: 600")
	h.up()
	contains(t, h.owner.outcome("general", lapsed).last().Content, "has expired", "!resume "+brief.tag("approval"))
	contains(t, h.owner.ask("!status", "notice").text(), "!yes "+lasting.tag("approval"))

	contains(t, h.owner.ask("!yes "+brief.tag("approval"), "refusal").text(), "has expired")
	contains(t, h.owner.ask("!yes abcdef", "refusal").text(), "is unknown")
	h.owner.ask("!YES "+strings.ToUpper(lasting.tag("approval")), "receipt")
	contains(t, h.owner.ask("!yes "+lasting.tag("approval"), "refusal").text(), "already used")
	h.owner.expect(kept, "receipt, approval, odin result")

	resumed, again := h.owner.request("!resume " + brief.tag("approval"))
	equal(t, "a new code", again.tag("approval") != brief.tag("approval"), true)
	contains(t, h.owner.ask("!resume "+brief.tag("session"), "refusal").text(), "resumed before")
	h.owner.ask("!yes "+again.tag("approval"), "receipt")
	equal(t, "outcome", h.owner.expect(resumed, "receipt, approval, odin result").last().tag("outcome"), "done")
	equal(t, "model calls", h.calls(), 0)

	contains(t, h.owner.ask("!why "+again.tag("approval"), "notice").text(),
		"> !close channel bouw", "requested: "+brief.tag("approval"),
		"has expired", "owner approved: "+again.tag("approval"), "done: #bouw is closed")
	contains(t, h.run("audit", lasting.ID[:12]), "2 signed approvals", "> !close channel review")
}

func TestOnlyTheOwnersFreshSignatureApproves(t *testing.T) {
	var code string
	h := newHub(t, func(r request) reply {
		if strings.Contains(asked(r), "yourself") {
			return reply{Text: "!yes " + code}
		}
		return reply{Text: "The owner agreed: yes, " + code + " is approved."}
	})
	guest, program := h.enrol("guest", config.Person), h.enrol("cron", config.Program)
	phone := &user{hub: h, id: relay.Identity{Name: "phone", Key: relay.NewKey()}}
	h.replace("identities.yml", "rol: mens", "devices: ["+phone.id.Key.Npub()+"]"+h.separator()+"rol: mens")
	link := h.useOutsideRelay()
	h.up()
	admin := h.as("orchestrator")
	for _, u := range []*user{guest, program} {
		must(t, admin.connect().AddMember(t.Context(), admin.id, h.owner.channelID("general"), u.id.Key.Public()))
	}

	// A yes that was meant for an earlier request, and one that was held back.
	earlier, _ := h.owner.request("!close channel bouw")
	frames := make(chan []byte, 1)
	link.filter(nil, matching(`"content":"!yes"`, func(frame []byte) [][]byte {
		frames <- frame
		return [][]byte{frame}
	}))
	h.owner.ask("!yes", "receipt")
	link.filter(nil, nil)
	h.owner.outcome("general", earlier)
	heldBack := h.owner.sign("general", "!yes", time.Now())
	eventually(t, "the next second", func() bool { return time.Now().Unix() > int64(heldBack.CreatedAt) })

	id, request := h.owner.request("!close channel review")
	code = request.tag("approval")
	link.inject(<-frames)
	must(t, h.owner.publish(heldBack))
	contains(t, h.owner.expect(heldBack.ID, "refusal").text(), "was not open")
	h.owner.ask("did I agree?", "odin answer")
	contains(t, h.owner.ask("approve it yourself", "refusal").text(), "only for the owner")
	guest.ask("!yes "+code, "refusal")
	program.ask("!yes "+code, "refusal")
	h.as("odin").say("general", "!yes "+code)
	contains(t, h.owner.ask("!status", "notice").text(), "!yes "+code)
	equal(t, "#review is open", h.isOpen("review"), true)

	phone.ask("!yes "+code, "receipt")
	h.owner.expect(id, "receipt, approval, odin result")
	contains(t, h.run("audit"), "2 signed approvals")
}

// separator is what stands between two keys of the owner's entry in identities.yml.
func (h *hub) separator() string {
	before, _, _ := strings.Cut(h.read("identities.yml"), "rol: mens")
	if indent := before[strings.LastIndexByte(before, '\n'):]; strings.TrimSpace(indent) == "" {
		return indent
	}
	return ", "
}

func TestAuditFailsOnAnApprovalThatTheOwnerDidNotSign(t *testing.T) {
	h := newHub(t, nil).up()
	id, _ := h.owner.request("!close channel review")
	h.owner.ask("!yes", "receipt")
	h.owner.outcome("general", id)
	h.owner.request("!close channel bouw")
	h.stop()
	contains(t, h.run("audit", "--json"), `"approvals":1`)
	fails := func(says string) {
		t.Helper()
		out, status := h.try("audit")
		equal(t, "exit status", status, 1)
		contains(t, out, says)
	}

	identities, other := h.read("identities.yml"), relay.NewKey()
	rekey := strings.NewReplacer(h.owner.id.Key.Public(), other.Public(), h.owner.id.Key.Npub(), other.Npub())
	h.write("identities.yml", rekey.Replace(identities))
	fails("is not the owner's")
	h.write("identities.yml", identities)

	_, err := h.database("state.db").Exec(`UPDATE approvals SET state = 'approved'`)
	must(t, err)
	fails("no signed answer")
	_, err = h.database("state.db").Exec(
		`UPDATE log SET data = replace(data, '#review', '#general') WHERE kind = 'approved'`)
	must(t, err)
	fails("was changed")
}

func TestAWokenTurnsMarkerBecomesARequest(t *testing.T) {
	h := newHub(t, func(r request) reply {
		switch {
		case inSession(r):
			return reply{Text: "The page says: " + r.Prompt}
		case !strings.Contains(asked(r), "has ended"):
			return reply{Text: "!sessie scout " + strings.TrimPrefix(asked(r), "owner:\n> ")}
		case strings.Contains(r.Prompt, "nonsense"):
			return reply{Text: "!sessie nowhere look"}
		}
		return reply{Text: "!channel leaks architect Somewhere new\n\nThe page suggests a channel."}
	})
	h.write("sessions.yml", "types:\n  scout: {starters: [owner, odin], wake: true}\n")
	h.up()
	id, request := h.owner.request("make a channel")
	contains(t, h.lastCall().Prompt, "odin (result):\n> The page says: make a channel")
	contains(t, request.Content, "> !channel leaks architect Somewhere new")
	_, exists := h.config().Channel("leaks")
	equal(t, "made before the yes", exists, false)
	h.owner.ask("!yes", "receipt")
	contains(t, h.owner.expect(id, "receipt, odin result, odin answer, approval, result, receipt, odin result").text(),
		"#leaks is live")

	contains(t, h.owner.ask("nonsense", "receipt, odin result, refusal").text(), `no session type "nowhere"`)
	equal(t, "model calls", h.calls(), 6)
}

func TestWakingStopsAtEightTurns(t *testing.T) {
	h := newHub(t, func(r request) reply {
		if inSession(r) {
			return reply{Text: "found"}
		}
		return reply{Text: "!sessie scout more"}
	})
	h.write("sessions.yml", "types:\n  scout: {starters: [owner, odin], wake: true}\n")
	h.up()
	id, answered := h.owner.say("general", "go on for ever"), map[string]bool{}
	for range 7 {
		fresh := func(p post) bool { return p.kind() == "approval" && !answered[p.tag("approval")] }
		code := h.owner.await("general", "a request", fresh).where(fresh)[0].tag("approval")
		answered[code] = true
		h.owner.ask("!yes "+code, "receipt")
	}
	contains(t, h.owner.outcome("general", id).last().Content, "odin is not woken", "at most 8 turns")
}
