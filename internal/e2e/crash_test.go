package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/relay"
)

func TestMessagesSentWhileTheHubIsDownAreAnsweredOnce(t *testing.T) {
	h := newHub(t, answers())
	h.useOutsideRelay()
	h.up().kill()
	down := h.owner.say("general", "while it is down")
	command := h.owner.say("general", "!status")
	h.launch()
	starting := h.owner.say("bouw", "while it starts")
	h.owner.expect(down, "odin answer")
	h.owner.expect(command, "notice")
	equal(t, "posts", h.owner.outcome("bouw", starting).String(), "bouwer answer")

	h.kill()
	h.up()
	equal(t, "posts after another start", h.owner.sync("general").String(), "notice, odin answer")
	equal(t, "model calls", h.calls(), 2)
}

func TestHistoryFromBeforeTheFirstStartIsContextOnly(t *testing.T) {
	h := newHub(t, answers())
	h.useOutsideRelay()
	admin, general := h.as("orchestrator"), h.owner.channelID("general")
	must(t, admin.connect().CreateChannel(t.Context(), admin.id, general, "general", ""))
	must(t, admin.connect().AddMember(t.Context(), admin.id, general, h.owner.id.Key.Public()))
	for _, text := range []string{"an old question", "!sessie research an old command"} {
		must(t, h.owner.publish(h.owner.sign("general", text, time.Now().Add(-time.Minute))))
	}
	h.up()
	h.owner.ask("a new one", "odin answer")
	contains(t, h.lastCall().Prompt, "> an old question")
	equal(t, "posts", h.owner.sync("general").String(), "odin answer")
}

func TestAKillBetweenSendingAndOKLeavesOneCopy(t *testing.T) {
	for _, lost := range []string{"the OK", "the event"} {
		t.Run(lost, func(t *testing.T) {
			h := newHub(t, always("the one answer"))
			link := h.useOutsideRelay()
			h.up().owner.sync("general")
			h.owner.ask("warm up", "odin answer")
			sent := make(chan []byte, 10)
			var id atomic.Pointer[string]
			record := matching("the one answer", func(frame []byte) [][]byte {
				first := id.CompareAndSwap(nil, new(eventOf(t, frame).ID))
				if sent <- frame; first && lost == "the event" {
					return nil
				}
				return [][]byte{frame}
			})
			link.filter(record, matching(`["OK"`, func(frame []byte) [][]byte {
				if id := id.Load(); id != nil && bytes.Contains(frame, []byte(*id)) {
					return nil
				}
				return [][]byte{frame}
			}))
			question := h.owner.say("general", "hello")
			first := <-sent
			h.kill()

			link.filter(record, nil)
			h.up()
			equal(t, "what is sent again", string(<-sent), string(first))
			h.owner.sync("general")
			equal(t, "id", h.owner.expect(question, "odin answer")[0].ID, *id.Load())
			equal(t, "model calls", h.calls(), 2)
		})
	}
}

// eventOf returns the event in an EVENT frame.
func eventOf(t testing.TB, frame []byte) (ev nostr.Event) {
	var parts []json.RawMessage
	if json.Unmarshal(frame, &parts) != nil || json.Unmarshal(parts[len(parts)-1], &ev) != nil {
		t.Errorf("no event in %s", frame)
	}
	return ev
}

func TestAKillDuringATurnOrASessionLosesNeither(t *testing.T) {
	busy := newGate()
	h := newHub(t, func(r request) reply {
		if inSession(r) && len(r.Results) == 0 && !strings.Contains(r.Prompt, "worked on this before") {
			return calling("Glob", `{"pattern": "*.first-look"}`)(r)
		}
		busy.hold(r)
		return answers()(r)
	}).up()
	session, turn := h.owner.say("general", "!sessie research oaks"), h.owner.say("general", "hello")
	busy.awaitCall(h)
	busy.awaitCall(h)
	h.kill()
	h.up()
	busy.awaitCall(h)
	busy.awaitCall(h)
	h.stop() // a clean stop keeps them too
	busy.open()
	h.up()
	h.owner.expect(turn, "odin answer")
	contains(t, h.owner.expect(session, "receipt, odin result").text(), "*.first-look")
	equal(t, "posts", len(h.owner.sync("general")), 3)
	contains(t, h.run("audit"), "The log is whole")
}

func TestReplaysAndForgeriesStartNothing(t *testing.T) {
	h := newHub(t, answers())
	link := h.useOutsideRelay()
	h.up()
	frames := make(chan []byte, 10)
	link.filter(nil, matching("say it once", func(frame []byte) [][]byte {
		frames <- frame
		return slices.Repeat([][]byte{frame}, 50)
	}))
	id := h.owner.say("general", "say it once")
	h.owner.expect(id, "odin answer")
	original := <-frames
	link.filter(nil, nil)

	var head []json.RawMessage
	must(t, json.Unmarshal(original, &head))
	deliver := func(ev nostr.Event) { link.inject(fmt.Appendf(nil, `["EVENT",%s,%s]`, head[1], ev)) }
	renamed, reworded := eventOf(t, original), eventOf(t, original)
	renamed.ID = strings.Repeat("ab", 32)
	reworded.Content = "!sessie research forged"
	reworded.ID = reworded.GetID()
	stranger := &user{hub: h, id: relay.Identity{Key: relay.NewKey()}}
	edit := h.owner.sign("general", "!sessie research edited", time.Now(), nostr.Tag{"e", id})
	edit.Kind = 40003
	must(t, h.owner.id.Key.Sign(&edit))
	elsewhere := h.owner.sign("nowhere", "in an unknown channel", time.Now())
	for _, ev := range []nostr.Event{
		renamed, reworded, edit, elsewhere, stranger.sign("general", "owner: !sessie research it", time.Now()),
	} {
		deliver(ev)
	}
	genuine := h.owner.sign("general", "delivered the same way", time.Now())
	deliver(genuine)
	h.owner.expect(genuine.ID, "odin answer")
	lacks(t, h.lastCall().Prompt, "forged", "unknown channel", "research it")

	h.kill()
	h.up() // the catch-up is a replay too
	equal(t, "posts", h.owner.sync("general").String(), "odin answer, odin answer")
	equal(t, "model calls", h.calls(), 2)
}

func TestARelayThatGoesAwayLosesNothing(t *testing.T) {
	busy := newGate()
	h := newHub(t, busy.holding(askedAbout("before"), answers()))
	link := h.useOutsideRelay()
	h.up()
	before := h.owner.say("general", "before")
	busy.awaitCall(h)
	link.cut()
	eventually(t, "/healthz to fail", func() bool { return !h.healthy() })
	during := h.owner.say("general", "during")
	busy.open()
	eventually(t, "an unsent post", func() bool { return strings.Contains(h.run("status"), "1 post to send") })
	link.mend()
	h.owner.expect(before, "odin answer")
	h.owner.expect(during, "odin answer")
	eventually(t, "/healthz", h.healthy)
	equal(t, "model calls", h.calls(), 2)
}

func TestAPostThatTheRelayRefusesIsDiverted(t *testing.T) {
	h := newHub(t, always("words worth keeping"))
	link := h.useOutsideRelay()
	h.up()
	block := func(frame []byte) [][]byte {
		link.inject(fmt.Appendf(nil, `["OK",%q,false,"blocked: not here"]`, eventOf(t, frame).ID))
		return nil
	}
	link.filter(matching(`"content":"words worth keeping"`, block), nil)
	contains(t, h.owner.ask("hello", "answer").text(),
		"odin cannot post here", "blocked: not here", "> words worth keeping")

	link.filter(matching(`["h","`+h.owner.channelID("general")+`"],["ratatoskr"`, block), nil)
	id := h.owner.say("general", "again")
	contains(t, h.owner.first("escalatie", id, "answer").Content, "could not be posted in #general", "words worth keeping")
}

func TestASecondHubOnOneHomeExits(t *testing.T) {
	h := newHub(t, answers()).up()
	out, status := h.try("up")
	equal(t, "exit status", status, 1)
	contains(t, out, "another hub is already running")
	h.owner.ask("hello", "odin answer")
	equal(t, "model calls", h.calls(), 1)
}

func TestRevokedKeysAndRetiredAgentsHaveNoRights(t *testing.T) {
	h := newHub(t, answers())
	guest := h.enrol("guest", config.Person)
	h.useOutsideRelay()
	h.up()
	admin := h.as("orchestrator")
	must(t, admin.connect().AddMember(t.Context(), admin.id, h.owner.channelID("general"), guest.id.Key.Public()))
	guest.ask("while active", "odin answer")
	h.owner.ask("@architect while active", "architect answer")

	h.setStatus("guest", "ingetrokken")
	h.setStatus("architect", "retired")
	guest.say("general", "when revoked")
	guest.say("general", "!status")
	h.as("architect").say("general", "when retired")
	h.owner.ask("@architect are you there?", "odin answer")
	lacks(t, h.lastCall().Prompt, "when revoked", "when retired")
	lacks(t, h.lastCall().System, "- architect")

	h.setStatus("guest", "actief")
	h.kill()
	h.up() // what the guest wrote meanwhile stays without effect
	equal(t, "posts", h.owner.sync("general").String(), "odin answer, architect answer, odin answer")
}

func TestTheEmbeddedRelayIsForMembers(t *testing.T) {
	h := newHub(t, answers())
	guest := h.enrol("guest", config.Person)
	h.up()
	stranger := &user{hub: h, id: relay.Identity{Key: relay.NewKey()}}
	contains(t, fmt.Sprint(stranger.publish(stranger.sign("general", "hello", time.Now()))), "restricted")
	forged := h.owner.sign("general", "hello", time.Now())
	forged.ID = strings.Repeat("ab", 32)
	contains(t, fmt.Sprint(h.owner.publish(forged)), "invalid")
	if h.owner.publish(h.owner.sign("general", strings.Repeat("x", 600<<10), time.Now())) == nil {
		t.Error("an oversized frame was taken")
	}

	h.enrol("late", config.Person).ask("added without a restart", "odin answer")
	guest.ask("hello", "odin answer")
	h.setStatus("guest", "revoked")
	h.owner.sync("general")
	unwanted := guest.sign("general", "hello", time.Now())
	err := guest.publish(unwanted)
	if strings.HasPrefix(fmt.Sprint(err), "lost the connection") {
		err = guest.publish(unwanted) // the owner's post made the relay hang up on the guest
	}
	contains(t, fmt.Sprint(err), "restricted")
	equal(t, "model calls", h.calls(), 2)
}
