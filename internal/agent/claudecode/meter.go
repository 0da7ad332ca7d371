package claudecode

import (
	"cmp"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

// rounding is a difference in dollars that only floating point makes.
const rounding = 1e-9

// meter reports a run's cost. The program states dollars only at the end, too
// late for a cap, so each reply is priced here and the end adds what is missing.
type meter struct {
	prices   map[string]config.Price
	notional bool
	spent    func(model.Usage) error

	id     string // the model of the latest reply
	open   tokens // of the reply that is arriving
	told   model.Usage
	capped error // the first error from spent
}

// count takes in running totals of the reply that is arriving.
func (m *meter) count(t tokens) {
	m.open = tokens{
		Input:      max(m.open.Input, t.Input),
		CacheRead:  max(m.open.CacheRead, t.CacheRead),
		CacheWrite: max(m.open.CacheWrite, t.CacheWrite),
		Output:     max(m.open.Output, t.Output),
	}
}

// flush reports the reply that was arriving, whole or not.
func (m *meter) flush() {
	m.tell(model.Tokens(m.open).ClaudeCost(m.id, m.prices))
	m.open = tokens{}
}

// settle reports what the result's totals hold beyond what has been told: side
// calls such as searches, and the price of a model that only the program knows.
func (m *meter) settle(result *event) {
	m.flush()
	rest := model.Usage{
		Model: m.id, Input: -m.told.Input, Output: -m.told.Output,
		USD: result.TotalCostUSD - m.told.USD, Billing: model.Metered,
	}
	for id, u := range result.ModelUsage {
		own := model.Tokens{
			Input: u.InputTokens, CacheRead: u.CacheReadInputTokens, CacheWrite: u.CacheCreationInputTokens,
			Output: u.OutputTokens, Searches: u.WebSearchRequests,
		}.OwnClaudeCost(id, m.prices)
		rest.Input += own.Input
		rest.Output += own.Output
		// The owner's price replaces the program's, and a price that the program guessed is dropped.
		if own.Billing == model.Metered || u.CostBasis == "unknown" {
			rest.USD += own.USD - u.CostUSD
		}
		if own.Billing == model.Unpriced && u.CostBasis == "unknown" {
			rest.Billing = model.Unpriced
		}
	}
	rest.Input, rest.Output = max(rest.Input, 0), max(rest.Output, 0)
	if rest.USD < rounding {
		rest.USD = 0
	} else {
		rest.Billing = model.Metered
	}
	m.tell(rest)
}

func (m *meter) tell(u model.Usage) {
	if u.Input == 0 && u.Output == 0 && u.USD == 0 {
		return
	}
	if m.notional {
		u.Billing = model.Notional
	}
	m.told.Input += u.Input
	m.told.Output += u.Output
	m.told.USD += u.USD
	m.capped = cmp.Or(m.capped, m.spent(u))
}
