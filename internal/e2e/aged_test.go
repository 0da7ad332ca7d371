package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"
)

// These tests need hours to pass, so they set back the times in a stopped hub's store.

func (h *hub) database(file string) *sql.DB {
	db, err := sql.Open("sqlite", filepath.Join(h.dir, file)+"?_pragma=busy_timeout(10000)")
	must(h.t, err)
	h.t.Cleanup(func() { db.Close() })
	return db
}

func TestACommandOverADayOldIsNotRun(t *testing.T) {
	h := newHub(t, answers())
	link := h.useOutsideRelay()
	h.up().stop()
	_, err := h.database("state.db").Exec(`UPDATE channels SET since = since - 3*86400`)
	must(t, err)

	long := time.Now().Add(-25 * time.Hour)
	command := h.owner.sign("general", "!sessie research stale", long)
	question := h.owner.sign("general", "still there?", long)
	link.filter(matching(`"#h":["`+h.owner.channelID("general"), func(frame []byte) [][]byte {
		var head []json.RawMessage
		_ = json.Unmarshal(frame, &head) // the hub's own frame
		for _, ev := range []nostr.Event{command, question} {
			link.inject(fmt.Appendf(nil, `["EVENT",%s,%s]`, head[1], ev))
		}
		return [][]byte{frame}
	}), nil)
	h.up()
	contains(t, h.owner.expect(command.ID, "refusal").text(), "over 24 hours old")
	h.owner.expect(question.ID, "odin answer")
}

func TestAPostTooOldForTheRelayIsSignedAnew(t *testing.T) {
	h := newHub(t, always("a late answer"))
	link := h.useOutsideRelay()
	link.filter(matching("a late answer", drop), nil)
	h.up()
	id := h.owner.say("general", "hello")
	db := h.database("state.db")
	var stored []byte
	eventually(t, "the outbox", func() bool { return db.QueryRow(`SELECT event FROM outbox`).Scan(&stored) == nil })
	h.kill()

	var ev nostr.Event
	must(t, json.Unmarshal(stored, &ev))
	oldID := ev.ID
	ev.CreatedAt -= 3600
	must(t, h.as("odin").id.Key.Sign(&ev))
	aged, err := json.Marshal(&ev)
	must(t, err)
	_, err = db.Exec(`UPDATE outbox SET event = $1`, string(aged))
	must(t, err)
	_, err = db.Exec(`UPDATE messages SET id = $1 WHERE id = $2`, ev.ID, oldID)
	must(t, err)

	link.filter(nil, nil)
	h.up()
	answer := h.owner.expect(id, "odin answer")[0]
	equal(t, "text", answer.Content, "a late answer")
	equal(t, "signed anew", answer.CreatedAt > ev.CreatedAt, true)
	equal(t, "posts", h.owner.sync("general").String(), "odin answer")
}

func TestAuditFailsOnAChangedOrMissingEntry(t *testing.T) {
	h := newHub(t, answers()).up()
	h.owner.ask("hello", "odin answer")
	h.stop()
	contains(t, h.run("audit"), "The log is whole")
	for _, c := range []struct{ statement, says string }{
		{`UPDATE log SET actor = 'someone' WHERE seq = 2`, "was changed"},
		{`DELETE FROM log WHERE seq = 1`, "is missing"},
	} {
		_, err := h.database("state.db").Exec(c.statement)
		must(t, err)
		out, status := h.try("audit")
		equal(t, "exit status", status, 1)
		contains(t, out, c.says)
	}
}
