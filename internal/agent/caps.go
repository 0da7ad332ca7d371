package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Today is where the day's spending stands against the caps that hold on some provider.
type Today struct {
	// Caps has the cap that is nearest to its limit first. It is empty on a subscription, unless the owner has set a cap.
	Caps []Cap `json:"caps"`
	// Held says why no provider serves sessions, and whether the chat is refused
	// too. It is empty while some provider serves sessions.
	Held string `json:"held,omitempty"`
}

// ReadToday works out Today with the same budget code that each run is held to.
func ReadToday(tx *store.Tx, cfg *config.Config) (Today, error) {
	spent, err := tx.SpentToday()
	today := Today{Caps: []Cap{}}
	providers := Providers(cfg)
	if len(providers) == 0 {
		providers = make([]config.Provider, 1)
	}
	var chat, sessions []error
	for _, p := range providers {
		b := budget{limits: cfg.Limits, provider: p}
		for _, c := range b.caps(b.day(1), spent) {
			if !slices.Contains(today.Caps, c) && (c.Spent > 0 || !c.InTokens()) {
				today.Caps = append(today.Caps, c)
			}
		}
		chat, sessions = append(chat, b.under(b.day(1), spent)), append(sessions, b.under(b.day(sessionShare), spent))
	}
	slices.SortStableFunc(today.Caps, func(a, b Cap) int { return cmp.Compare(b.Spent/b.Limit, a.Spent/a.Limit) })
	switch {
	case !slices.Contains(chat, nil):
		today.Held = "Until midnight the chat is refused and sessions wait: " + chat[0].Error() + "."
	case !slices.Contains(sessions, nil):
		today.Held = "Sessions wait until midnight: " + sessions[0].Error() + "."
	}
	return today, err
}

func (t Today) String() string {
	if len(t.Caps) == 0 {
		return "No daily cap holds on a subscription, unless limits.usd_per_day is set."
	}
	var caps []string
	for _, c := range t.Caps {
		caps = append(caps, c.String())
	}
	text := "The daily cap is " + strings.Join(caps, ", and ")
	if t.Held != "" {
		return text + ". " + t.Held
	}
	return text + "."
}
