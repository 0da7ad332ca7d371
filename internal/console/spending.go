package console

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const daysShown = 30

type spendingView struct {
	Today, Total store.Cost
	Standing     agent.Today
	Days, Agents bars
}

// unpriced reports whether there was use, and all of it at an unknown price.
func unpriced(c store.Cost) bool { return c.UnpricedTokens > 0 && c.USD+c.NotionalUSD == 0 }

// bars is sums that are drawn to one scale.
type bars struct {
	Rows     []bar
	InTokens bool
}

type bar struct {
	Name  string
	Cost  store.Cost
	Parts []store.DailySpend // of a day
}

// Length leaves tokens with no price off a scale of dollars, where they have no place.
func (b bars) Length(c store.Cost) float64 {
	if b.InTokens {
		return float64(c.UnpricedTokens)
	}
	return c.USD + c.NotionalUSD
}

// Most is the length of the longest bar.
func (b bars) Most() (most float64) {
	for _, row := range b.Rows {
		most = max(most, b.Length(row.Cost))
	}
	return most
}

// Label does not repeat in each row that the price is unknown, when no row has a price.
func (b bars) Label(c store.Cost) string {
	if b.InTokens {
		return prose.Count(int(c.UnpricedTokens), "token")
	}
	return c.String()
}

func plus(a, b store.Cost) store.Cost {
	return store.Cost{
		USD:            a.USD + b.USD,
		NotionalUSD:    a.NotionalUSD + b.NotionalUSD,
		UnpricedTokens: a.UnpricedTokens + b.UnpricedTokens,
	}
}

func (b *bars) add(name string, cost store.Cost) *bar {
	i := slices.IndexFunc(b.Rows, func(row bar) bool { return row.Name == name })
	if i < 0 {
		i, b.Rows = len(b.Rows), append(b.Rows, bar{Name: name})
	}
	row := &b.Rows[i]
	row.Cost = plus(row.Cost, cost)
	return row
}

func (c *console) spending(r *http.Request, state *home.State) (page, error) {
	now := time.Now()
	var v spendingView
	spends, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (_ []store.DailySpend, err error) {
		if v.Standing, err = agent.ReadToday(tx, state.Config); err != nil {
			return nil, err
		}
		return tx.SpendSince(now.AddDate(0, 0, 1-daysShown).Format(time.DateOnly))
	})
	for _, s := range spends {
		day := v.Days.add(s.Day, s.Cost)
		day.Parts = append(day.Parts, s)
		v.Agents.add(s.Agent, s.Cost)
		v.Total = plus(v.Total, s.Cost)
		if s.Day == now.Format(time.DateOnly) {
			v.Today = day.Cost
		}
	}
	v.Days.InTokens, v.Agents.InTokens = unpriced(v.Total), unpriced(v.Total)
	slices.SortStableFunc(v.Agents.Rows, func(a, b bar) int {
		return cmp.Compare(v.Agents.Length(b.Cost), v.Agents.Length(a.Cost))
	})
	return page{Title: "Spending", Section: "spending", Template: "spending", Data: v}, err
}
