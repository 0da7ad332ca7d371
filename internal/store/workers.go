package store

import "time"

// Lease is how long a worker counts as alive after it last said so. It goes by
// the database's clock, the only one that all machines share.
const Lease = 12 * time.Second

const databaseNow = `CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)`

// RenewLease says that a worker is alive. Only a shared store has workers.
func (tx *Tx) RenewLease(worker string) {
	tx.exec(`DELETE FROM workers WHERE lease_until < ` + databaseNow)
	tx.exec(`INSERT INTO workers (id, lease_until) VALUES ($1, `+databaseNow+` + $2)
		ON CONFLICT (id) DO UPDATE SET lease_until = excluded.lease_until`, worker, Lease.Milliseconds())
}

// EndLease says that a worker has stopped.
func (tx *Tx) EndLease(worker string) { tx.exec(`DELETE FROM workers WHERE id = $1`, worker) }

// LiveWorkers lists the workers that hold a lease, the least busy first.
func (tx *Tx) LiveWorkers() ([]string, error) {
	if !tx.shared {
		return nil, nil
	}
	return all(tx, column[string], `SELECT id FROM workers WHERE lease_until >= `+databaseNow+`
		ORDER BY (SELECT COUNT(*) FROM sessions WHERE holder = workers.id AND ended_at IS NULL AND state = 'running'), id`)
}
