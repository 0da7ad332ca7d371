package relay

import (
	"crypto/sha256"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// recent remembers at least the last recentIDs texts, and at most twice as many.
type recent struct {
	young, old map[fingerprint]struct{}
}

const recentIDs = 2 * wire.MaxPage

type fingerprint = [sha256.Size]byte

func (r *recent) has(text string) bool {
	key := sha256.Sum256([]byte(text))
	_, young := r.young[key]
	_, old := r.old[key]
	return young || old
}

func (r *recent) add(text string) {
	if r.young == nil || len(r.young) == recentIDs {
		r.young, r.old = map[fingerprint]struct{}{}, r.young
	}
	r.young[sha256.Sum256([]byte(text))] = struct{}{}
}
