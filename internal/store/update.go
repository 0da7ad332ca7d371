package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"
)

// maxBatch bounds how many updates wait for one commit.
const maxBatch = 64

// writer runs updates one at a time. Those that queue up behind one another
// share a commit, since that costs more than all of their statements.
type writer struct {
	pool
	queued atomic.Int32
	turn   sync.Mutex
	open   *batch // guarded by turn; left open only for an update that is queued
}

// batch is the SQL transaction of one or more updates.
type batch struct {
	sql     *sql.Tx
	updates int           // how many updates the batch holds
	err     error         // if set, all of the updates are undone
	ended   chan struct{} // closed when the batch is on disk, or undone
}

// Update runs fn and commits, unless fn or one of its writes failed. It returns
// only when all that fn wrote and saw is on disk.
func (s *Store) Update(ctx context.Context, fn func(*Tx) error) error {
	defer s.commits.Add(1)
	tx := s.newTx(ctx, &s.write.pool)
	b, err := s.write.run(tx, fn)
	if b == nil {
		return markUnreachable(err)
	}
	<-b.ended
	err = cmp.Or(b.err, err)
	if err == nil && tx.drafted {
		select {
		case s.drafted <- struct{}{}:
		default:
		}
	}
	tx.prepare()
	return markUnreachable(err)
}

// run adds an update to the open batch, and ends the batch unless another update is queued.
func (w *writer) run(tx *Tx, fn func(*Tx) error) (*batch, error) {
	w.queued.Add(1)
	w.turn.Lock()
	defer w.turn.Unlock()
	w.queued.Add(-1)
	if w.open == nil {
		sqlTx, err := w.db.BeginTx(tx.ctx, nil)
		if err != nil {
			return nil, err
		}
		w.open = &batch{sql: sqlTx, ended: make(chan struct{})}
	}
	b := w.open
	defer func() {
		if b.err != nil || b.updates == 0 || b.updates == maxBatch || w.queued.Load() == 0 {
			w.open = nil
			b.end()
		}
	}()
	return b, b.add(tx, fn)
}

// add keeps all of fn's writes or, if it fails or panics, none.
func (b *batch) add(tx *Tx, fn func(*Tx) error) error {
	tx.sql = b.sql
	first, before := b.updates == 0, b.updates
	switch {
	case first && tx.shared:
		tx.exec(`SELECT pg_advisory_xact_lock($1)`, writeLock)
	case !first: // the first update needs no savepoint: it is undone with the batch
		if _, b.err = b.sql.ExecContext(tx.ctx, `SAVEPOINT member`); b.err != nil {
			return b.err
		}
		defer func() {
			if b.updates > before {
				return
			}
			// A full disk may have undone more than this update.
			if _, err := b.sql.ExecContext(tx.ctx, `ROLLBACK TO SAVEPOINT member`); err != nil {
				b.err = errors.Join(tx.err, err)
			}
		}()
	}
	if err := tx.run(fn); err != nil {
		return err
	}
	if !first {
		tx.exec(`RELEASE SAVEPOINT member`)
		if tx.err != nil {
			return tx.err
		}
	}
	b.updates++
	return nil
}

func (b *batch) end() {
	defer close(b.ended)
	if b.err == nil && b.updates > 0 {
		b.err = b.sql.Commit()
	}
	_ = b.sql.Rollback() // this fails after a commit, and after a failure the first error is the one to report
}
