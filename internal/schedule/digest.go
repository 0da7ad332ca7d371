package schedule

import (
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

func digestRow() marker.Row {
	return marker.Row{Usage: "!digest", Help: "Tells what waits for you.", Who: marker.Owner, Run: digest}
}

// digest rings the owner only when something waits.
func digest(tx *store.Tx, c marker.Call) error {
	var waiting []string
	for _, part := range []func(*store.Tx, marker.Call) ([]string, error){requests, failures, findings, faults} {
		items, err := part(tx, c)
		if err != nil {
			return err
		}
		waiting = append(waiting, items...)
	}
	text := "Nothing waits for you."
	if len(waiting) > 0 {
		text = "This waits for you:\n- " + strings.Join(waiting, "\n- ")
	}
	open, err := tx.OpenSessions()
	if err != nil {
		return err
	}
	for _, s := range open {
		if s.Kind == store.PlanKind {
			text += fmt.Sprintf("\n\nSession %s (%s) is under way. %s", s.ID, s.Title, s.Note)
		}
	}
	spent, err := tx.SpentOnDay(tx.Now.AddDate(0, 0, -1))
	text += fmt.Sprintf("\n\nUnder way: %s. Spent yesterday: %s.", prose.Count(len(open), "session"), spent)
	post := c.Say(store.Notice, text)
	post.Ring = len(waiting) > 0
	tx.Post(post)
	return err
}

// requests lists the open requests. It offers no `!yes` to copy, because one line cannot show all that would happen.
func requests(tx *store.Tx, c marker.Call) (items []string, err error) {
	pending, err := tx.PendingApprovals()
	for _, a := range pending {
		where := "at a terminal"
		if channel, ok := c.ChannelByID(a.Channel); ok {
			where = "in #" + channel.Name
		}
		items = append(items, fmt.Sprintf("Approval %s %s, until %s: %s",
			a.Code, where, a.Expires.Format(timeForm), prose.Line(a.Action, 200)))
	}
	return items, err
}

func failures(tx *store.Tx, _ marker.Call) (items []string, err error) {
	failed, err := tx.FailedSince(tx.Now.AddDate(0, 0, -1))
	for _, s := range failed {
		resumed, err := jobs.WasResumed(tx, s.ID)
		if err != nil {
			return nil, err
		}
		if !resumed {
			items = append(items, fmt.Sprintf("Session %s (%s) failed; see `!why %[1]s`, or `!resume %[1]s`.", s.ID, s.Title))
		}
	}
	return items, err
}

func findings(tx *store.Tx, _ marker.Call) ([]string, error) {
	_, n, err := tx.OpenFindings("", 1)
	if err != nil || n == 0 {
		return nil, err
	}
	return []string{prose.Count(n, "finding") +
		" to accept or reject; `ratatoskr coordinate brief` shows a mission's."}, nil
}

func faults(tx *store.Tx, c marker.Call) (items []string, err error) {
	troubles, err := agent.Troubles(tx, c.Config)
	if err != nil {
		return nil, err
	}
	for _, pause := range troubles {
		items = append(items, pause.Reason)
	}
	for _, problem := range c.Problems {
		items = append(items, "Problem: "+prose.Line(problem, 300))
	}
	schedules, err := List(tx, c.Config)
	for _, s := range schedules {
		if s.Off {
			items = append(items, "The schedule "+s.String())
		}
	}
	return items, err
}
