package store

import "time"

// Pause is a provider's trouble. It stays on record past Until, up to the
// provider's next success, so that one spell of trouble is announced once.
type Pause struct {
	Worker   string // the worker that has the trouble; empty for the hub
	Provider string
	Settings string // a digest: the pause does not hold for other settings
	Reason   string
	Until    time.Time
	Stalls   bool // no other provider was left to try
	Strikes  int  // failures in a row
}

// Pauses lists the providers whose last call failed on the named worker, or on the hub if worker is empty.
func (tx *Tx) Pauses(worker string) ([]Pause, error) {
	fields := func(p *Pause) []any {
		return []any{&p.Worker, &p.Provider, &p.Settings, &p.Reason, millis{&p.Until}, &p.Strikes, &p.Stalls}
	}
	return all(tx, fields, `SELECT worker, provider, settings, reason, until, strikes, stalls FROM pauses
		WHERE worker = $1 ORDER BY provider`, worker)
}

// SavePause records a provider's trouble.
func (tx *Tx) SavePause(p Pause) {
	tx.exec(`INSERT INTO pauses (worker, provider, settings, reason, until, strikes, stalls)
		VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (worker, provider) DO UPDATE SET settings = $3, reason = $4, until = $5, strikes = $6, stalls = $7`,
		p.Worker, p.Provider, p.Settings, p.Reason, p.Until.UnixMilli(), p.Strikes, p.Stalls)
}

// EndPause records that a provider's trouble is over, on a worker or the hub.
func (tx *Tx) EndPause(worker, provider string) {
	tx.exec(`DELETE FROM pauses WHERE worker = $1 AND provider = $2`, worker, provider)
}
