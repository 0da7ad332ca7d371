package store

// Bundle is one commit of a session's work, without its ancestors, in git's format.
type Bundle struct {
	Commit string
	Data   []byte
}

// SaveBundle keeps a commit where any machine can get it.
func (tx *Tx) SaveBundle(work string, b Bundle) {
	tx.exec(`INSERT INTO bundles (work, commit_id, data) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		work, b.Commit, b.Data)
}

// Bundles returns the commits of some work, each after its ancestors.
func (tx *Tx) Bundles(work string) ([]Bundle, error) {
	return all(tx, func(b *Bundle) []any { return []any{&b.Commit, &b.Data} },
		`SELECT commit_id, data FROM bundles WHERE work = $1 ORDER BY seq`, work)
}

// DropBundles forgets the commits of work that a forge now has.
func (tx *Tx) DropBundles(work string) { tx.exec(`DELETE FROM bundles WHERE work = $1`, work) }
