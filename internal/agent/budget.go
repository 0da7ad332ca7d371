package agent

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/claudecode"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// sessionShare is how much of the day's cap sessions may use. The rest is kept
// for chat, so that the owner can always reach the hub.
const sessionShare = 0.8

// CapError says that a spending cap is reached.
type CapError struct {
	Daily  bool   // the day's cap, which lifts at midnight; otherwise the session's cap
	Limit  string // the cap, such as "$10.00"
	Times  int    // how many times over the session has spent its cap
	reason string
}

func (e *CapError) Error() string { return e.reason }

// budget holds one run on one provider to the caps. The caps are checked before each model
// call, so spending exceeds a cap by at most the calls then in flight.
type budget struct {
	limits   config.Limits
	task     Task
	provider config.Provider
}

// ceiling is one of the two caps.
type ceiling struct {
	period string // as in the keys usd_per_day and tokens_per_day
	usd    float64
	tokens int64
	set    bool    // the owner has set the cap, so it also holds for a subscription
	share  float64 // the fraction or multiple of the cap that applies
}

func (b budget) day(share float64) ceiling {
	return ceiling{"day", b.limits.USDPerDay, b.limits.TokensPerDay, b.limits.DayCapSet, share}
}

func (b budget) check(tx *store.Tx) error {
	day := b.day(1)
	if b.task.Session != "" {
		day.share = sessionShare
		spent, err := tx.SpentOn(b.task.Session)
		if err != nil {
			return err
		}
		times, err := tx.Allowances(b.task.Session)
		if err != nil {
			return err
		}
		own := ceiling{"session", b.limits.USDPerSession, b.limits.TokensPerSession, b.limits.SessionCapSet, float64(times)}
		if err := b.under(own, spent); err != nil {
			return err
		}
	}
	spent, err := tx.SpentToday()
	if err != nil {
		return err
	}
	return b.under(day, spent)
}

// Cap is one limit on spending, and what counts against it.
type Cap struct {
	Key   string  `json:"key"` // under limits in config.yml
	Spent float64 `json:"spent"`
	Limit float64 `json:"limit"`
}

// InTokens reports whether c is the cap on models with no known price.
func (c Cap) InTokens() bool { return strings.HasPrefix(c.Key, "tokens") }

// Amount spells an amount in c's unit.
func (c Cap) Amount(n float64) string {
	if c.InTokens() {
		return fmt.Sprintf("%.0f tokens", n)
	}
	return prose.Dollars(n)
}

func (c Cap) String() string {
	if c.InTokens() {
		return c.Amount(c.Limit) + " at an unknown price"
	}
	return c.Amount(c.Limit)
}

// caps returns the limits of a ceiling, in dollars and in tokens, that hold on the budget's provider.
func (b budget) caps(c ceiling, spent store.Cost) (caps []Cap) {
	subscription := b.provider.Kind.IsProgram() && os.Getenv(b.provider.APIKeyEnv) == "" &&
		(b.provider.Kind != config.ClaudeCode || !claudecode.OnCloud())
	if c.set {
		spent.USD += spent.NotionalUSD
	}
	if c.set || !subscription {
		caps = append(caps, Cap{"usd_per_" + c.period, spent.USD, c.usd})
	}
	if !subscription {
		caps = append(caps, Cap{"tokens_per_" + c.period, float64(spent.UnpricedTokens), float64(c.tokens)})
	}
	return caps
}

func (b budget) under(c ceiling, spent store.Cost) error {
	for _, reached := range b.caps(c, spent) {
		if reached.Spent < reached.Limit*c.share {
			continue
		}
		limit := reached.Amount(reached.Limit)
		reason := fmt.Sprintf("the cap of %s for one %s is reached", limit, c.period)
		if c.share < 1 {
			reason = fmt.Sprintf("the last fifth of the daily cap of %s is kept for chat", limit)
		}
		return &CapError{
			Daily: c.period == "day", Limit: limit, Times: int(c.share),
			reason: fmt.Sprintf("%s; the owner can raise limits.%s in config.yml", reason, reached.Key),
		}
	}
	return nil
}

// spend records u, and returns a *CapError if the run may not call the model again.
func (b budget) spend(ctx context.Context, st *store.Store, u model.Usage) error {
	entry := store.Entry{
		Stream: b.task.Origin.Stream(), Actor: b.task.Agent, Cause: b.task.Origin.Cause(),
		Text: fmt.Sprintf("%s %s: %d tokens in, %d out", b.provider.Name, u.Model, u.Input, u.Output),
	}
	if b.task.Session != "" {
		entry.Stream = store.Session{ID: b.task.Session}.Stream()
	}
	var verdict error
	err := st.Update(ctx, func(tx *store.Tx) error {
		tx.AddSpend(entry, b.task.Session, cost(u))
		verdict = b.check(tx)
		return nil
	})
	if err != nil {
		return err
	}
	return verdict
}

func cost(u model.Usage) store.Cost {
	switch u.Billing {
	case model.Notional:
		return store.Cost{NotionalUSD: u.USD}
	case model.Unpriced:
		return store.Cost{UnpricedTokens: u.Input + u.Output}
	default:
		return store.Cost{USD: u.USD}
	}
}
