package server

import (
	"encoding/json"
	"net/http"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// info is the NIP-11 document.
type info struct {
	Name        string     `json:"name"`
	Description string     `json:"description"`
	PubKey      string     `json:"pubkey"` // where older NIP-29 clients look for Self
	Self        string     `json:"self"`
	NIPs        []int      `json:"supported_nips"`
	Limitation  limitation `json:"limitation"`
}

type limitation struct {
	Frame            int  `json:"max_message_length"`
	Subscriptions    int  `json:"max_subscriptions"`
	SubscriptionID   int  `json:"max_subid_length"`
	Filters          int  `json:"max_filters"`
	Page             int  `json:"max_limit"`
	Tags             int  `json:"max_event_tags"`
	Past             int  `json:"created_at_lower_limit"`
	Future           int  `json:"created_at_upper_limit"`
	AuthRequired     bool `json:"auth_required"`
	RestrictedWrites bool `json:"restricted_writes"`
}

func (s *Server) serveInfo(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Access-Control-Allow-Headers", "*")
	w.Header().Set("Access-Control-Allow-Methods", "GET")
	w.Header().Set("Vary", "Accept")
	// A browser downloads the NIP's own type instead of showing it.
	w.Header().Set("Content-Type", "application/json")
	if accept := r.Header.Get("Accept"); accept == "application/nostr+json" {
		w.Header().Set("Content-Type", accept)
	}
	_ = json.NewEncoder(w).Encode(info{ // fails only when the client has gone
		Name:        "Ratatoskr",
		Description: "A members-only relay. Connect with a Nostr client that supports NIP-29 groups.",
		PubKey:      s.store.key.Public(),
		Self:        s.store.key.Public(),
		NIPs:        []int{1, 9, 11, 29, 42},
		Limitation: limitation{
			Frame:            wire.MaxFrame,
			Subscriptions:    maxSubscriptions,
			SubscriptionID:   maxSubscriptionID,
			Filters:          wire.MaxFilters,
			Page:             wire.MaxPage,
			Tags:             maxTags,
			Past:             maxClockSkew,
			Future:           maxClockSkew,
			AuthRequired:     true,
			RestrictedWrites: true,
		},
	})
}
