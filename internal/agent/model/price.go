package model

import (
	"cmp"
	"regexp"

	"github.com/ratatoskr/ratatoskr/config"
)

// Tokens counts what is billed for one model call. No token is counted twice.
type Tokens struct {
	Input      int64
	CacheRead  int64
	CacheWrite int64
	Output     int64
	Searches   int64
}

// rate is in US dollars for a million tokens.
type rate struct{ input, output, cacheRead float64 }

const (
	cacheWriteFactor = 1.25 // of the input rate, for the five-minute cache
	cacheReadFactor  = 0.1  // of the input rate, where the owner sets a Claude's price without `cached`
	usdPerSearch     = 0.01
)

// listPrice holds Anthropic's prices as Claude Code 2.1.358 reports them.
func listPrice(id string, prompt int64) (rate, bool) {
	switch dateSuffix.ReplaceAllString(id, "") {
	case "claude-haiku-5-5":
		if prompt > 100_000 {
			return rate{0.5, 2.5, 0.05}, true
		}
		return rate{0.1, 0.5, 0.01}, true
	case "claude-haiku-4-5":
		return rate{1, 5, 0.1}, true
	case "claude-sonnet-5-6", "claude-sonnet-5-5":
		return rate{2, 10, 0.1}, true
	case "claude-sonnet-5":
		return rate{2, 10, 0.2}, true
	case "claude-sonnet-4-6":
		return rate{3, 15, 0.3}, true
	case "claude-opus-5-6", "claude-opus-5-5":
		return rate{4, 20, 0.2}, true
	case "claude-opus-5", "claude-opus-4-8", "claude-opus-4-7", "claude-opus-4-6", "claude-opus-4-5":
		return rate{5, 25, 0.5}, true
	case "claude-fable-5-2", "claude-mythos-5-2":
		return rate{8, 40, 0.2}, true
	case "claude-fable-5-1", "claude-mythos-5-1":
		return rate{10, 50, 0.25}, true
	case "claude-fable-5", "claude-mythos-5":
		return rate{10, 50, 1}, true
	}
	return rate{}, false
}

var dateSuffix = regexp.MustCompile(`-\d{8}$`)

// HasListPrice reports whether id is one of Anthropic's models that this version knows.
func HasListPrice(id string) bool {
	_, known := listPrice(id, 0)
	return known
}

// Cost prices t for the model id at the owner's price, or else not at all. With no price for
// cached tokens they are charged in full.
func (t Tokens) Cost(id string, prices map[string]config.Price) Usage {
	return t.atOwners(id, prices, 1)
}

// OwnClaudeCost is Cost with the discount that Anthropic gives on cached tokens.
func (t Tokens) OwnClaudeCost(id string, prices map[string]config.Price) Usage {
	return t.atOwners(id, prices, cacheReadFactor)
}

// ClaudeCost is OwnClaudeCost with Anthropic's list prices to fall back on.
func (t Tokens) ClaudeCost(id string, prices map[string]config.Price) Usage {
	usage := t.OwnClaudeCost(id, prices)
	if usage.Billing == Unpriced {
		r, ok := listPrice(id, usage.Input)
		return t.at(id, r, ok)
	}
	return usage
}

func (t Tokens) atOwners(id string, prices map[string]config.Price, cachedShare float64) Usage {
	p, ok := prices[id]
	return t.at(id, rate{p.Input, p.Output, *cmp.Or(p.Cached, new(p.Input*cachedShare))}, ok)
}

func (t Tokens) at(id string, r rate, known bool) Usage {
	usage := Usage{Model: id, Input: t.Input + t.CacheRead + t.CacheWrite, Output: t.Output, Billing: Unpriced}
	if known {
		micro := r.input*(float64(t.Input)+cacheWriteFactor*float64(t.CacheWrite)) +
			r.cacheRead*float64(t.CacheRead) + r.output*float64(t.Output)
		usage.USD, usage.Billing = micro/1e6+usdPerSearch*float64(t.Searches), Metered
	}
	return usage
}
