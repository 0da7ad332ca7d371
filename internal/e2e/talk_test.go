package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip19"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// event signs one of any kind.
func (u *user) event(kind int, text string, tags ...nostr.Tag) nostr.Event {
	ev := nostr.Event{Kind: kind, CreatedAt: nostr.Now(), Content: text, Tags: tags}
	must(u.hub.t, u.id.Key.Sign(&ev))
	return ev
}

// amend deletes or edits a message, with no tag for its channel.
func (u *user) amend(kind int, id, text string) {
	must(u.hub.t, u.publish(u.event(kind, text, nostr.Tag{"e", id})))
}

func quoting(id string) nostr.Tag { return nostr.Tag{"q", id} }

func TestStopEndsTheTurnThatIsRunning(t *testing.T) {
	busy := newGate()
	h := newHub(t, busy.holding(askedAbout("look into"), answers("look into", "!sessie research it")))
	guest := h.enrol("guest", config.Person)
	h.up()
	running := h.owner.say("general", "look into it")
	busy.awaitCall(h)
	queued, guests := h.owner.say("general", "and this"), guest.say("bouw", "!stop all")
	equal(t, "what a guest may stop", guest.outcome("bouw", guests).String(), "refusal")

	contains(t, h.owner.ask("@odin !stop", "receipt").text(), "Stopped 2 turns of odin.")
	for _, id := range []string{running, queued} {
		equal(t, "outcome", h.owner.expect(id, "notice")[0].tag("outcome"), "stopped")
	}
	h.owner.ask("hello", "odin answer") // the lane is free, though the gate is still shut
	equal(t, "model calls", h.calls(), 2)
	lacks(t, h.owner.sync("general").text(), "Session ")
}

func TestDeletionsAndEdits(t *testing.T) {
	busy := newGate()
	h := newHub(t, busy.holding(askedAbout("slow"), answers())).up()
	typo, secret := h.owner.say("general", "the port is 80"), h.owner.say("general", "my secret")
	h.owner.expect(secret, "odin answer")
	first := h.owner.say("general", "slow one")
	busy.awaitCall(h)
	h.owner.amend(nostr.KindDeletion, h.owner.say("general", "never mind"), "")
	h.owner.amend(nostr.KindDeletion, secret, "")
	h.owner.amend(wire.KindEdit, typo, "!sessie research the port is 8080")
	next := h.owner.say("general", "go on")
	h.owner.amend(nostr.KindDeletion, first, "") // which ends its turn

	h.owner.expect(next, "odin answer")
	contains(t, h.lastCall().Prompt, "owner (edited):\n> !sessie research the port is 8080")
	lacks(t, h.lastCall().Prompt, "is 80\n", "my secret", "slow one", "never mind")
	lacks(t, h.owner.sync("general").text(), "Session ")
	contains(t, h.owner.ask("!why "+secret, "notice").text(), "[deleted]")
	page, _ := h.visitor().expect(http.StatusOK, "GET /console/chat/general")
	contains(t, page, "This message was deleted.", ">edited<", "the port is 8080")
	lacks(t, page, "my secret", "never mind")
}

func TestAThreadGoesOnWithTheAgentThatWasAsked(t *testing.T) {
	h := newHub(t, answers("which database", "SQLite will do.")).up()
	root := h.owner.say("general", "@architect which database?")
	h.owner.expect(root, "architect answer")
	h.owner.ask("why?", "architect answer", replyTo(root))
	contains(t, h.lastCall().Prompt, "> SQLite will do.")

	odins := h.owner.ask("hello", "odin answer")[0]
	h.owner.ask("请@reviewer看看", "reviewer answer", replyTo(odins.ID))
	h.owner.ask("why?", "reviewer answer", replyTo(odins.ID), nostr.Tag{"p", odins.PubKey})

	for _, text := range []string{"what does @architekt think?", "@nobody hello"} {
		contains(t, h.owner.ask(text, "notice").text(), "no such agent", "architect, bouwer")
	}
	h.owner.ask("is @Override needed, or `@Reviewer`?", "odin answer")
}

func TestAQuotedMessageIsShownToThoseWhoMaySeeIt(t *testing.T) {
	h := newHub(t, answers())
	guest := h.enrol("guest", config.Person)
	h.up()
	old := h.owner.say("escalatie", "the port is 8080")
	h.owner.sync("escalatie")
	guest.ask("which port?", "odin answer", quoting(old))
	lacks(t, h.lastCall().Prompt, "8080")
	thread := h.owner.ask("which port?", "odin answer", quoting(old))[0]
	contains(t, h.lastCall().Prompt, "> the port is 8080")
	h.owner.ask("and here?", "odin answer", replyTo(thread.ID), quoting(old))
	contains(t, h.lastCall().Prompt, "> the port is 8080")
	contains(t, h.lastCall().System, "Today is ", time.Now().Format("2006"))
}

func TestAYesAsAClientSendsItApprovesAndIsAudited(t *testing.T) {
	h := newHub(t, func(r request) reply {
		switch {
		case inSession(r):
			return reply{Text: "found it"}
		case strings.Contains(asked(r), "has ended"):
			return reply{Text: "!sessie research\n```\nFirst this.\n\nThen that.\n```\nGoing on."}
		}
		return reply{Text: "!sessie waking it"}
	})
	h.add("sessions.yml", "  waking: {model: haiku, starters: [odin, owner], wake: true, tools: [Read]}\n")
	h.up()
	id := h.owner.say("general", "look into it")
	request := h.owner.first("general", id, "approval")
	woken := h.lastCall()
	contains(t, woken.Prompt, "not to be done again\nowner:\n> look into it")
	lacks(t, asked(woken), "look into it")

	link, err := nip19.EncodeEvent(request.ID, nil, "")
	must(t, err)
	h.owner.ask("nostr:"+link+"\n！Yes.", "receipt", quoting(request.ID))
	equal(t, "odin's answer", h.owner.outcome("general", id).ofKind("answer").text(), "Going on.\n")
	contains(t, h.lastCall().Prompt, "First this.\n\nThen that.")
	contains(t, h.lastCall().System, "Today is ")
	contains(t, h.run("audit"), "1 signed approval")
}

func TestTheEmbeddedRelaySaysWhyItTakesNoDirectMessage(t *testing.T) {
	h := newHub(t, nil).up()
	to := nostr.Tag{"p", h.as("odin").id.Key.Public()}
	for _, kind := range []int{nostr.KindEncryptedDirectMessage, wire.KindGiftWrap, wire.KindOpenDirect} {
		err := h.owner.publish(h.owner.event(kind, "hello", to))
		if err == nil || !strings.Contains(err.Error(), "no direct messages") {
			t.Errorf("kind %d: %v", kind, err)
		}
	}
}
