package coordinate

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Event is one entry of a mission's stream.
type Event struct {
	Logged
	At    time.Time       `json:"at"`
	Kind  string          `json:"kind"`
	Actor string          `json:"actor"`
	Text  string          `json:"text"`
	Data  json.RawMessage `json:"data"`
}

func (e Event) String() string {
	return fmt.Sprintf("#%d %s %s %s by %s: %s", e.Seq, e.Hash[:12], e.At.Format(time.RFC3339), e.Kind, e.Actor, e.Text)
}

func events(entries []store.Entry) []Event {
	list := make([]Event, len(entries))
	for i, e := range entries {
		list[i] = Event{logged(e), e.At.UTC(), e.Kind, e.Actor, e.Text, json.RawMessage(e.Data)}
		var rec record
		if e.Kind == kindFinding && json.Unmarshal(list[i].Data, &rec) == nil {
			list[i].Text += ": " + prose.Line(rec.Summary, 200)
		}
	}
	return list
}

// Audit is a mission's whole stream, with its chain verified.
type Audit struct {
	store.Mission
	Events []Event `json:"events"`
}

// String is a Markdown page.
func (a Audit) String() string {
	last := a.Events[len(a.Events)-1]
	return fmt.Sprintf("# Audit of `%s`\n\nThe chain of `%s` is whole. It ends at entry %d, whose hash is `%s`.\n\n%s",
		a.ID, last.Stream, last.Seq, last.Hash, prose.Fenced("text", strings.TrimPrefix(bullets(a.Events), "\n")))
}

// Audit fails if an entry of the mission was changed, or one before the last is missing.
func (d Client) Audit(ctx context.Context, mission string) (Audit, error) {
	return store.Get(ctx, d.Store, func(tx *store.Tx) (a Audit, err error) {
		if a.Mission, err = findMission(tx, mission); err != nil {
			return a, err
		}
		entries, err := tx.MissionLog(mission)
		a.Events = events(entries)
		if err == nil && len(entries) == 0 {
			err = fmt.Errorf("log entry 1 of %s is missing", store.MissionStream(mission))
		}
		return a, err
	})
}

// Inspection is all that is known of a mission.
type Inspection struct {
	Brief     Brief     `json:"brief"` // with no list cut short
	Ledger    Ledger    `json:"ledger"`
	Packet    Packet    `json:"approval_packet"`
	Decisions []Event   `json:"decisions"` // reviews, promotions, retractions and handoffs
	Handoffs  []Verdict `json:"handoffs"`
}

func (i Inspection) String() string {
	return strings.Join([]string{
		i.Brief.String(),
		i.Ledger.String(),
		prose.Count(len(i.Decisions), "decision") + bullets(i.Decisions),
		prose.Count(len(i.Handoffs), "handoff") + bullets(i.Handoffs),
		i.Packet.String(),
	}, "\n\n")
}

// Inspect writes nothing.
func (d Client) Inspect(ctx context.Context, mission string) (Inspection, error) {
	return read(ctx, d, mission, func(v *view) (i Inspection, err error) {
		if i.Brief, err = v.brief(math.MaxInt); err != nil {
			return i, err
		}
		i.Brief.Conflicts = append([]Conflict{}, v.conflicts...)
		if i.Ledger, err = v.ledger(); err != nil {
			return i, err
		}
		if i.Packet, err = v.packet(); err != nil {
			return i, err
		}
		entries, err := v.tx.MissionLog(mission)
		if err != nil {
			return i, err
		}
		i.Handoffs, err = verify(entries)
		i.Decisions = slices.DeleteFunc(events(entries), func(e Event) bool {
			return !slices.Contains([]string{kindReview, kindPromotion, kindRetraction, kindHandoff}, e.Kind)
		})
		return i, err
	})
}
