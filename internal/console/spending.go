package console

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const daysShown = 30

type spendingView struct {
	Today, Total store.Cost
	Cap          float64
	Days, Agents bars
}

// bars is sums that are drawn to one scale.
type bars struct {
	Rows []bar
	Most float64
}

type bar struct {
	Name  string
	Cost  store.Cost
	Parts []store.DailySpend // of a day
}

// Length leaves out tokens with no price, which have no place on a scale of dollars.
func (b bar) Length() float64 { return b.Cost.USD + b.Cost.NotionalUSD }

func plus(a, b store.Cost) store.Cost {
	return store.Cost{USD: a.USD + b.USD, NotionalUSD: a.NotionalUSD + b.NotionalUSD, UnpricedTokens: a.UnpricedTokens + b.UnpricedTokens}
}

func (b *bars) add(name string, cost store.Cost) *bar {
	i := slices.IndexFunc(b.Rows, func(row bar) bool { return row.Name == name })
	if i < 0 {
		i, b.Rows = len(b.Rows), append(b.Rows, bar{Name: name})
	}
	row := &b.Rows[i]
	row.Cost = plus(row.Cost, cost)
	b.Most = max(b.Most, row.Length())
	return row
}

func (c *console) spending(r *http.Request, state *home.State) (page, error) {
	now := time.Now()
	spends, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) ([]store.DailySpend, error) {
		return tx.SpendSince(now.AddDate(0, 0, 1-daysShown).Format(time.DateOnly))
	})
	v := spendingView{Cap: state.Limits.USDPerDay}
	for _, s := range spends {
		day := v.Days.add(s.Day, s.Cost)
		day.Parts = append(day.Parts, s)
		v.Agents.add(s.Agent, s.Cost)
		if v.Total = plus(v.Total, s.Cost); s.Day == now.Format(time.DateOnly) {
			v.Today = day.Cost
		}
	}
	slices.SortStableFunc(v.Agents.Rows, func(a, b bar) int { return cmp.Compare(b.Length(), a.Length()) })
	return page{Title: "Spending", Section: "spending", Template: "spending", Data: v}, err
}
