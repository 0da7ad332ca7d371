package store

import "time"

// PassKind is what a pass to the console is good for.
type PassKind string

// A link is exchanged, once, for a cookie.
const (
	LinkPass   PassKind = "link"
	CookiePass PassKind = "cookie"
)

// Pass is a way into the console, known by the digest of its secret.
type Pass struct {
	Digest  string
	Kind    PassKind
	Host    string // the name under which it reaches the console
	Expires time.Time
}

// AddPass stores p, and forgets the passes that have expired.
func (tx *Tx) AddPass(p Pass) {
	tx.exec(`DELETE FROM console_passes WHERE expires_at <= $1`, tx.Now.UnixMilli())
	tx.exec(`INSERT INTO console_passes (digest, kind, host, expires_at) VALUES ($1, $2, $3, $4)`,
		p.Digest, p.Kind, p.Host, p.Expires.UnixMilli())
}

// HasPass reports whether a pass is good now.
func (tx *Tx) HasPass(kind PassKind, digest string) (bool, error) {
	return one(tx, column[bool],
		`SELECT EXISTS (SELECT 1 FROM console_passes WHERE digest = $1 AND kind = $2 AND expires_at > $3)`,
		digest, kind, tx.Now.UnixMilli())
}

// HasPassFor reports whether a pass that is good now was made for a host.
func (tx *Tx) HasPassFor(host string) (bool, error) {
	return one(tx, column[bool], `SELECT EXISTS (SELECT 1 FROM console_passes WHERE host = $1 AND expires_at > $2)`,
		host, tx.Now.UnixMilli())
}

// TakePass removes a pass, and reports whether it was good.
func (tx *Tx) TakePass(kind PassKind, digest string) bool {
	return tx.exec(`DELETE FROM console_passes WHERE digest = $1 AND kind = $2 AND expires_at > $3`,
		digest, kind, tx.Now.UnixMilli()) == 1
}

// RevokePasses removes every pass, and with them the browsers' notifications.
func (tx *Tx) RevokePasses() {
	tx.exec(`DELETE FROM console_passes`)
	tx.exec(`DELETE FROM subscriptions`)
}
