package coordinate

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// ToolName is the name of the tool with which the hub's agents report.
const ToolName = "ReportFinding"

const keysShown = 40

// reportSpec is made at its first use, to keep it out of the start of every command.
var reportSpec = sync.OnceValue(func() tools.Spec[Report] { return tools.Define[Report](ToolName) })

// Tool returns ReportFinding, whose description lists the keys in use. The same
// report twice is one finding.
func (r Reporter) Tool(ctx context.Context, st *store.Store) (tools.Tool, error) {
	keys, err := Client{Store: st}.Keys(ctx, r.Mission)
	description := "Report one fact that later agents should know, with evidence. " +
		"They are told it only if the owner accepts it."
	if len(keys) > 0 {
		description += fmt.Sprintf(" Claim keys in use, to reuse for the same question: %q.", keys)
	}
	return reportSpec().Bind(description, func(ctx context.Context, report Report) (string, error) {
		f, err := r.submit(ctx, st, report)
		if err != nil {
			return "", err
		}
		text := "Recorded " + f.String()
		if len(f.Evidence) == 0 {
			text += "\nWithout evidence it cannot become memory."
		}
		return text, nil
	}), err
}

// Keys returns the claim keys most lately used in a mission or promoted in its repository.
func (d Client) Keys(ctx context.Context, mission string) ([]string, error) {
	return store.Get(ctx, d.Store, func(tx *store.Tx) ([]string, error) {
		m, err := findMission(tx, mission)
		if err != nil {
			return nil, err
		}
		return tx.ClaimKeys(m, keysShown)
	})
}

func (r Reporter) submit(ctx context.Context, st *store.Store, report Report) (f Finding, err error) {
	var auto bool
	files := only(r.Base)
	rec, err := store.Get(ctx, st, func(tx *store.Tx) (record, error) {
		m, err := findWorker(tx, r.Mission, r.Worker)
		if err != nil {
			return record{}, err
		}
		rec, err := r.check(tx, report)
		row := r.index(rec)
		auto = err == nil && m.AutoPromote && row.Backing == store.Proven
		if auto {
			files.check(m.Repo, &row, true) // so that the files are read before the write lock is taken
			_, err = load(tx, m.ID, files)
		}
		return rec, err
	})
	if err != nil {
		return f, err
	}
	err = st.Update(ctx, func(tx *store.Tx) error {
		f, err = r.add(tx, rec, "")
		if err == nil && auto && f.Status == store.FindingPending {
			f, err = promoteByPolicy(tx, r.Cause, f, files)
		}
		return err
	})
	return f, err
}

// promoteByPolicy leaves f pending unless it passes every rule for promotion.
func promoteByPolicy(tx *store.Tx, cause string, f Finding, files *checker) (Finding, error) {
	v, err := load(tx, f.Mission, files)
	if err != nil {
		return f, err
	}
	it, err := v.find(f.ID)
	if err != nil || it.obstacle() != "" {
		return f, err
	}
	const rationale = "the hub ran a cited command, and it passed"
	return sole(v.decide(By{"(automatic)", cause}, []Decision{
		{FindingID: f.ID, Status: store.FindingAccepted, Promote: true, Rationale: rationale},
	}))
}

// Blocker records a review's blocker or an audit's gap, once however often it is
// called, and returns the finding's id. Unlike a report it is never sent back:
// a long text is cut, and evidence that does not hold is left out.
func (r Reporter) Blocker(tx *store.Tx, text string, evidence ...Citation) (string, error) {
	report := Report{Claim: Claim{Summary: prose.Head(strings.TrimSpace(prose.Scrub(text, r.Secrets)), maxText)}}
	for _, c := range head(evidence, maxCitations) {
		if _, err := r.examine(tx, c); err == nil {
			report.Evidence = append(report.Evidence, c)
		}
	}
	rec, err := r.check(tx, report)
	if err != nil {
		return "", err
	}
	f, err := r.add(tx, rec, "")
	return f.ID, err
}
