package store

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Cost is model use, kept apart by what its price means.
type Cost struct {
	USD            float64 `json:"usd"`
	NotionalUSD    float64 `json:"notional_usd"`    // on a subscription
	UnpricedTokens int64   `json:"unpriced_tokens"` // of models with no known price
}

func (c Cost) String() string {
	var parts []string
	if c.USD > 0 || c == (Cost{}) {
		parts = append(parts, prose.Dollars(c.USD))
	}
	if c.NotionalUSD > 0 {
		parts = append(parts, prose.Dollars(c.NotionalUSD)+" notional")
	}
	if c.UnpricedTokens > 0 {
		parts = append(parts, fmt.Sprintf("%d tokens at an unknown price", c.UnpricedTokens))
	}
	return strings.Join(parts, " and ")
}

// AddSpend logs e as a "spend" entry and adds c to the sums for today, by the
// hub's clock and time zone. Session is empty for chat.
func (tx *Tx) AddSpend(e Entry, session string, c Cost) {
	data, err := json.Marshal(c)
	tx.fail(err)
	e.Kind, e.Data = "spend", string(data)
	tx.Log(e)
	tx.exec(`INSERT INTO spend (day, agent, session, usd, notional_usd, unpriced_tokens) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (day, agent, session) DO UPDATE SET usd = spend.usd + $4,
		notional_usd = spend.notional_usd + $5, unpriced_tokens = spend.unpriced_tokens + $6`,
		tx.Now.Format(time.DateOnly), e.Actor, session, c.USD, c.NotionalUSD, c.UnpricedTokens)
}

const selectCost = `SELECT COALESCE(SUM(usd), 0), COALESCE(SUM(notional_usd), 0),
	COALESCE(SUM(unpriced_tokens), 0) FROM spend `

func costFields(c *Cost) []any { return []any{&c.USD, &c.NotionalUSD, &c.UnpricedTokens} }

// SpentToday sums today's use.
func (tx *Tx) SpentToday() (Cost, error) { return tx.SpentOnDay(tx.Now) }

// SpentOn sums a session's use.
func (tx *Tx) SpentOn(session string) (Cost, error) {
	return one(tx, costFields, selectCost+`WHERE session = $1`, session)
}

// SpentOnWork sums the use of a session and of those that resumed it.
func (tx *Tx) SpentOnWork(work string) (Cost, error) {
	return one(tx, costFields, selectCost+`WHERE session IN (SELECT id FROM sessions WHERE work = $1)`, work)
}

// DailySpend is what one agent spent on one day.
type DailySpend struct {
	Day, Agent string
	Cost
}

// SpendSince lists the spending from a day on, the latest day first.
func (tx *Tx) SpendSince(day string) ([]DailySpend, error) {
	fields := func(s *DailySpend) []any { return append([]any{&s.Day, &s.Agent}, costFields(&s.Cost)...) }
	return all(tx, fields, `SELECT day, agent, SUM(usd), SUM(notional_usd), SUM(unpriced_tokens) FROM spend
		WHERE day >= $1 GROUP BY day, agent ORDER BY day DESC, agent`, day)
}

// SpentOnDay sums the use on the day of t.
func (tx *Tx) SpentOnDay(t time.Time) (Cost, error) {
	return one(tx, costFields, selectCost+`WHERE day = $1`, t.Format(time.DateOnly))
}

// SpentEver sums all use.
func (tx *Tx) SpentEver() (Cost, error) { return one(tx, costFields, selectCost) }
