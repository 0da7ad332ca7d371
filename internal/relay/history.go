package relay

import (
	"context"
	"math"

	"github.com/nbd-wtf/go-nostr"
)

// likelyCap is the smallest page that relays are known to stop at.
const likelyCap = 100

// history pages back through one channel. A relay caps its pages at a size that
// it does not state, so a short page alone does not mean the end.
type history struct {
	longest int             // the longest page seen: the cap is no lower
	warned  nostr.Timestamp // the newest crowded second that is in the log
}

// complete extends the first page for a filter with all older ones, back to
// filter.Since. Pages overlap, so the result has repeats.
func (h *history) complete(
	ctx context.Context, conn *conn, filter nostr.Filter, page []*nostr.Event,
) ([]*nostr.Event, error) {
	var (
		all     []*nostr.Event
		crowded nostr.Timestamp // the newest second that filled a page by itself
		since   = *filter.Since
		until   = nostr.Timestamp(math.MaxInt64)
	)
	for {
		all = append(all, page...)
		h.longest = max(h.longest, len(page))
		oldest, ok := oldestBetween(page, since, until)
		if !ok || oldest == until && len(page) < h.longest {
			break
		}
		// The next page repeats the oldest second, which this page may have cut in two.
		// If this page holds only that second, the only way on is to skip past it.
		if oldest == until {
			crowded = max(crowded, oldest)
			oldest--
		}
		until = oldest
		if until < since {
			break
		}
		filter.Until = new(until)
		var err error
		if page, err = conn.query(ctx, filter); err != nil {
			return nil, err
		}
	}
	// A few messages in one second also look like a full page, when they are all there is.
	if crowded > h.warned && (h.longest >= likelyCap || distinct(all) > h.longest) {
		h.warned = crowded
		conn.log.Warn("one second fills a whole page of the relay's history; messages of that second may have been missed",
			"channel", filter.Tags["h"][0], "second", crowded.Time())
	}
	return all, nil
}

// oldestBetween ignores what the filter excluded, so that paging ends even on a
// relay that ignores the filter.
func oldestBetween(page []*nostr.Event, since, until nostr.Timestamp) (oldest nostr.Timestamp, ok bool) {
	oldest = until
	for _, ev := range page {
		if since <= ev.CreatedAt && ev.CreatedAt <= oldest {
			oldest, ok = ev.CreatedAt, true
		}
	}
	return oldest, ok
}

func distinct(events []*nostr.Event) int {
	ids := map[string]bool{}
	for _, ev := range events {
		ids[ev.ID] = true
	}
	return len(ids)
}
