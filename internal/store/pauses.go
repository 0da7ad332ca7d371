package store

import "time"

// Pause is a provider's trouble. It stays on record past Until, up to the
// provider's next success, so that one spell of trouble is announced once.
type Pause struct {
	Provider string
	Settings string // a digest: the pause does not hold for other settings
	Reason   string
	Until    time.Time
	Strikes  int // failures in a row
}

// Pauses lists the providers whose last call failed.
func (tx *Tx) Pauses() ([]Pause, error) {
	fields := func(p *Pause) []any { return []any{&p.Provider, &p.Settings, &p.Reason, millis{&p.Until}, &p.Strikes} }
	return all(tx, fields, `SELECT provider, settings, reason, until, strikes FROM pauses ORDER BY provider`)
}

// SavePause records a provider's trouble.
func (tx *Tx) SavePause(p Pause) {
	tx.exec(`INSERT INTO pauses (provider, settings, reason, until, strikes) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (provider) DO UPDATE SET settings = $2, reason = $3, until = $4, strikes = $5`,
		p.Provider, p.Settings, p.Reason, p.Until.UnixMilli(), p.Strikes)
}

// EndPause records that a provider's trouble is over.
func (tx *Tx) EndPause(provider string) {
	tx.exec(`DELETE FROM pauses WHERE provider = $1`, provider)
}
