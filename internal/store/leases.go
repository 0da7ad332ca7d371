package store

import (
	"context"
	"time"
)

// Lease is how long a worker or a terminal counts as alive after its last renewal. A lease goes by
// the database's clock, the only one that all machines share.
const Lease = 12 * time.Second

// WorkerPrefix starts the name of every worker.
const WorkerPrefix = "worker-"

// restAfterPause is how long a worker gets no new session once its provider's pause is over.
const restAfterPause = time.Minute

// leaseClock returns SQL for the time in milliseconds, and the condition that a lease holds. Nobody could renew
// a lease while PostgreSQL was down, so all leases hold for the first moments after its start.
func leaseClock(shared bool) (now, holds string) {
	if !shared {
		now = `CAST(unixepoch('subsec') * 1000 AS BIGINT)`
		return now, `lease_until >= ` + now
	}
	now = `CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)`
	return now, `(lease_until >= ` + now + ` OR clock_timestamp() < pg_postmaster_start_time() + '` + Lease.String() + `')`
}

// RenewLease says that a worker or a terminal is alive. It does not wait for the write lock, which a machine
// that has been cut off can hold for most of a lease.
func (s *Store) RenewLease(ctx context.Context, holder string) error {
	ctx, cancel := context.WithTimeout(ctx, Lease/2)
	defer cancel()
	now, _ := leaseClock(s.shared)
	_, err := s.db.Write.ExecContext(ctx, `INSERT INTO workers (id, lease_until) VALUES ($1, `+now+` + $2)
		ON CONFLICT (id) DO UPDATE SET lease_until = excluded.lease_until`, holder, Lease.Milliseconds())
	return err
}

// EndLease says that a worker or a terminal has stopped.
func (tx *Tx) EndLease(holder string) { tx.exec(`DELETE FROM workers WHERE id = $1`, holder) }

// DropLapsedLeases removes what is kept for the workers and terminals that have gone.
func (tx *Tx) DropLapsedLeases() {
	_, holds := leaseClock(tx.shared)
	tx.exec(`DELETE FROM workers WHERE NOT (` + holds + `)`)
	tx.exec(`DELETE FROM pauses WHERE worker <> '' AND worker NOT IN (SELECT id FROM workers)`)
}

// Leaseholders lists the workers and terminals that are alive.
func (tx *Tx) Leaseholders() ([]string, error) { return tx.leaseholders(`TRUE`) }

// LiveWorkers lists the workers that are alive, the least busy first.
func (tx *Tx) LiveWorkers() ([]string, error) { return tx.leaseholders(isWorker) }

// ReadyWorkers is LiveWorkers without the workers whose last provider has just been paused.
func (tx *Tx) ReadyWorkers() ([]string, error) {
	const untroubled = ` AND id NOT IN (SELECT worker FROM pauses WHERE stalls AND until > $1)`
	return tx.leaseholders(isWorker+untroubled, tx.Now.Add(-restAfterPause).UnixMilli())
}

const isWorker = `id LIKE '` + WorkerPrefix + `%'`

func (tx *Tx) leaseholders(condition string, args ...any) ([]string, error) {
	_, holds := leaseClock(tx.shared)
	const load = `SELECT COUNT(*) FROM sessions WHERE holder = workers.id AND ended_at IS NULL AND state = 'running'`
	return all(tx, column[string],
		`SELECT id FROM workers WHERE `+holds+` AND `+condition+` ORDER BY (`+load+`), id`, args...)
}
