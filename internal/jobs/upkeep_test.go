package jobs

import (
	"context"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

func finishing(context.Context, *Runner, *Job, *string) Next { return Done("It is done.") }

func upkeepOf(r *Runner, s store.Session) *process {
	return &process{Runner: r, queue: queueOf(s), running: map[ticket]context.CancelFunc{}}
}

func reread(t *testing.T, r *Runner, s store.Session) store.Session {
	return await(t, r, s, func(store.Session) bool { return true })
}

func TestAStopInterruptsAStep(t *testing.T) {
	r, s := start(t, func(ctx context.Context, r *Runner, job *Job, _ *string) Next {
		must(t, r.store.Update(ctx, func(tx *store.Tx) error { return r.Stop(tx, job.Session, "the owner") }))
		<-ctx.Done()
		return Again()
	})
	endsIn(t, r, s, "Stopped by the owner")
}

func TestASessionThatIsStoppedBeforeItsJobStartsStillEnds(t *testing.T) {
	r, s := start(t, finishing)
	must(t, r.store.Update(t.Context(), func(tx *store.Tx) error { return r.Stop(tx, s, "the owner") }))
	var waiting int
	must(t, r.store.Pool().QueryRow(`SELECT COUNT(*) FROM river_job WHERE state = 'available'`).Scan(&waiting))
	if waiting != 1 {
		t.Errorf("%d jobs wait, and not the one that records the outcome", waiting)
	}
	endsIn(t, r, s, "Stopped by the owner")
}

func TestUpkeepInterruptsAJobWhoseCancellationWasLost(t *testing.T) {
	r, s := start(t, finishing)
	p, interrupted := upkeepOf(r, s), ""
	p.track(ticketOf(s), func() { interrupted += "present " })
	p.track(ticket{s.ID, s.Epoch - 1}, func() { interrupted += "void " })
	must(t, p.upkeep(t.Context()))
	if interrupted != "void " {
		t.Errorf("interrupted: %s", interrupted)
	}
}

func TestUpkeepReplacesAJobThatWasFetchedAndNeverArrived(t *testing.T) {
	r, s := start(t, finishing)
	execute(t, r, `UPDATE river_job SET state = 'running'`)
	p := upkeepOf(r, s)
	for _, want := range []int64{s.Epoch, s.Epoch + 1, s.Epoch + 1} {
		must(t, p.upkeep(t.Context()))
		if got := reread(t, r, s).Epoch; got != want {
			t.Fatalf("the epoch is %d, want %d", got, want)
		}
	}
}

func TestASessionWhoseTerminalHasGoneWaitsAndCanGoOn(t *testing.T) {
	r, s := start(t, finishing)
	for _, step := range []struct {
		statement string
		want      store.State
	}{
		{`SELECT 'a new session has no lease yet'`, store.Running},
		{`UPDATE sessions SET created_at = 0; INSERT INTO workers VALUES ('terminal-` + s.ID + `', 1e15)`, store.Running},
		{`UPDATE workers SET lease_until = 0`, store.Waiting},
	} {
		execute(t, r, step.statement)
		must(t, ParkAbandoned(t.Context(), r.store))
		s = reread(t, r, s)
		if s.State != step.want {
			t.Fatalf("after %s it is %s", step.statement, s.State)
		}
	}
	if !strings.Contains(s.Note, "ratatoskr sessions resume "+s.ID) {
		t.Errorf("its note is %q", s.Note)
	}
	endsIn(t, r, s, "It is done.")
}
