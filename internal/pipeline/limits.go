package pipeline

import (
	"fmt"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// roundStream has an entry for each time that a forge has sent a build back to work.
const roundStream = "rounds"

func (c *Conductor) withinLimits(tx *store.Tx, caller marker.Caller, o build.Order) error {
	if o.Mode != build.ToCode {
		return nil
	}
	today, err := c.builds.StartedToday(tx)
	if err != nil {
		return err
	}
	attempts := 0
	for _, s := range today {
		if s.Subject == subject(o) && s.State != store.Done {
			attempts++
		}
	}
	if attempts >= caller.Limits.AttemptsPerChange {
		return fmt.Errorf("limits.attempts_per_change is reached, with %s at this change today; "+
			"find the cause in the last result, "+
			"then change the task or `!resume` that session", prose.Count(attempts, "attempt"))
	}
	if o.Owners {
		return nil
	}
	return c.withinDay(tx, caller.Config)
}

// withinDay enforces limits.builds_per_day. It counts today's builds that the owner did not ask for, and each time
// that a forge has sent a build back to work.
func (c *Conductor) withinDay(tx *store.Tx, cfg *config.Config) error {
	today, err := c.builds.StartedToday(tx)
	if err != nil {
		return err
	}
	counted, err := tx.LoggedToday(roundStream)
	if err != nil {
		return err
	}
	for _, s := range today {
		b, _, err := c.builds.State(s)
		if err != nil {
			return err
		}
		if b.Mode == build.ToCode && !b.Owners {
			counted++
		}
	}
	if counted >= cfg.Limits.BuildsPerDay {
		return fmt.Errorf("limits.builds_per_day is reached, with %s today; "+
			"the owner can give the command, or raise the limit in config.yml", prose.Count(counted, "build"))
	}
	return nil
}

func (c *Conductor) countRound(tx *store.Tx, cfg *config.Config, actor string, s store.Session) error {
	err := c.withinDay(tx, cfg)
	if err == nil {
		tx.Log(store.Entry{
			Stream: roundStream, Kind: "sent back", Actor: actor, Cause: s.Origin.Cause(),
			Text: "session " + s.ID + ", from its forge",
		})
	}
	return err
}
