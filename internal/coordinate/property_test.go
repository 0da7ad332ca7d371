package coordinate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// modelled is a finding as the rules in the manual describe it, with no index and no hash.
type modelled struct {
	id, mission, key, value string
	path, content           string // empty without evidence
	status                  store.Review
	superseded              bool
	promoted                int
}

type model struct {
	files    repo
	findings []*modelled
}

func (m *model) stale(f *modelled) bool {
	return f.superseded || f.path != "" && m.files[f.path] != f.content && m.files[f.path] != "unreadable"
}

func (m *model) fresh(f *modelled) bool { return !f.superseded && m.files[f.path] == f.content }

func (m *model) promotable(f *modelled) bool {
	return f.status == store.FindingAccepted && f.path != "" && m.fresh(f) &&
		!slices.ContainsFunc(m.findings, func(g *modelled) bool {
			return g.status != store.FindingRejected && !m.stale(g) && g.key == f.key && g.value != f.value
		})
}

// told reports whether f is memory: no later promotion that may still hold has another value.
func (m *model) told(f *modelled) bool {
	latest := f
	for _, g := range m.findings {
		if !m.stale(g) && g.key == f.key && g.promoted > latest.promoted {
			latest = g
		}
	}
	return f.promoted > 0 && m.fresh(f) && latest.value == f.value
}

// memory is the ids that may be told in a mission or, with none, in the repository.
func (m *model) memory(mission string) (ids []string) {
	for _, f := range m.findings {
		if m.told(f) && (mission == "" || f.mission == mission) {
			ids = append(ids, f.id)
		}
	}
	return slices.Sorted(slices.Values(ids))
}

func TestWhateverHappensMemoryIsWhatIsAcceptedPromotedFreshAndBacked(t *testing.T) {
	t.Parallel()
	st, undo := openStore(t), errors.New("undo")
	for _, id := range []string{"m1", "m2"} {
		must(t, st.Update(t.Context(), func(tx *store.Tx) error {
			return Join(tx, owner, store.Mission{ID: id, Objective: "Look.", Repo: "shop"}, store.Worker{ID: "w"})
		}))
	}
	var remembered int
	testenv.Property(t, func(t *rapid.T) {
		// A case is one transaction that never commits, so it does not wait for the disk.
		err := st.Update(t.Context(), func(tx *store.Tx) error {
			remembered += play(t, tx)
			return undo
		})
		equal(t, "error", err, undo)
	})
	equal(t, "the cases reach memory", remembered > 0, true)
}

// play returns how many findings are memory at the end.
func play(t *rapid.T, tx *store.Tx) int {
	m := &model{files: repo{"a": "1", "b": "1"}}
	pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "") }
	open := func(mission string) *view {
		v, err := load(tx, mission, only(m.files.read))
		must(t, err)
		return v
	}
	find := func(f *modelled) (*view, *item) {
		v := open(f.mission)
		it, err := v.find(f.id)
		must(t, err)
		return v, it
	}
	for step := range rapid.IntRange(2, 12).Draw(t, "steps") {
		action := pick("accept", "report", "edit", "review", "promote", "accept", "report", "retract", "supersede")
		if len(m.findings) == 0 || action == "report" {
			f := &modelled{
				mission: pick("m1", "m2"), key: pick("k", "l"), value: pick("x", "y"),
				path: pick("a", "b", ""), status: store.FindingPending,
			}
			r := Reporter{Mission: f.mission, Worker: "w", Files: m.files.read}
			key, value := pick(f.key, " "+strings.ToUpper(f.key)), pick(f.value, strings.ToUpper(f.value))
			rec, err := r.check(tx, claim(key, value, strings.Fields(f.path)...))
			f.content = m.files[f.path]
			equal(t, "reported", err == nil, f.path == "" || f.content == "1" || f.content == "2")
			if err == nil {
				stored, err := r.add(tx, rec, fmt.Sprint(step))
				must(t, err)
				f.id, m.findings = stored.ID, append(m.findings, f)
			}
			continue
		}
		f := rapid.SampledFrom(m.findings).Draw(t, "finding")
		switch action {
		case "edit":
			path := pick("a", "b")
			m.files[path] = pick("2", "1", "unreadable", "")
			if m.files[path] == "" {
				delete(m.files, path)
			}
		case "review", "supersede":
			status := pick("accepted", "rejected", "deferred", "conflicted", "pending")
			d := Decision{FindingID: f.id, Status: store.Review(status)}
			if action == "supersede" {
				d.SupersededBy, f.superseded = "another", true
			}
			_, err := open(f.mission).decide(owner, []Decision{d})
			must(t, err)
			f.status = d.Status
			if f.status != store.FindingAccepted {
				f.promoted = 0
			}
		case "retract":
			v, it := find(f)
			equal(t, "retracted", v.retract(owner, it, "") == nil, f.promoted > 0)
			f.promoted = 0
		default:
			before := *f
			var err error
			if action == "accept" {
				f.status = store.FindingAccepted
				_, err = Accept(tx, owner, f.id, m.files.read)
			} else {
				v, it := find(f)
				err = v.promote(owner, it)
			}
			already := m.told(f)
			// Two contents of one file are in conflict only while it cannot be read, and then neither is fresh.
			equal(t, fmt.Sprint("promoted, with the error ", err), err == nil, already || m.promotable(f))
			if err != nil {
				*f = before
			} else if !already {
				f.promoted = step + 1
			}
		}
	}
	for _, mission := range []string{"m1", "m2"} {
		recalled, err := recall(tx, mission, open(mission).items, 0)
		must(t, err)
		var ids []string
		for _, f := range recalled.Findings {
			ids = append(ids, f.ID)
		}
		slices.Sort(ids)
		equal(t, "checkout", fmt.Sprint(ids), fmt.Sprint(m.memory(mission)))
	}
	prompt, err := Memory(tx, "shop", m.files.read, 10_000)
	must(t, err)
	memory := m.memory("")
	for _, f := range m.findings {
		if slices.Contains(memory, f.id) {
			says(t, fold(prompt), f.key+" = "+f.value)
		} else {
			equal(t, "told", strings.Contains(prompt, f.id), false)
		}
	}
	return len(memory)
}
