// Package store is the hub's memory: messages, the queues of turns and posts,
// sessions, spending, and the hash-chained log of every decision.
//
// All access is through a transaction. A decision and all that follows from it
// commit together, so a crash leaves either the cause, to be handled again, or
// its whole outcome.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ratatoskr/ratatoskr/internal/sqlite"
)

//go:embed migrations/*.sql migrations/postgres/*.sql
var migrations embed.FS

// ErrNotFound is the error of a lookup by id that finds nothing.
var ErrNotFound = errors.New("not found")

// The names of the store in a home that uses SQLite.
const (
	SQLiteFile = "state.db"
	MovedFile  = SQLiteFile + ".moved" // the file's name once it has been copied to PostgreSQL
)

// Store is an open store.
type Store struct {
	db      *sqlite.DB
	shared  bool
	claim   *sql.Conn // holds hubLock
	listen  *pgxpool.Pool
	read    pool
	write   writer
	drafted chan struct{}
	commits atomic.Int64
}

// Open opens or creates the store of a home folder: in that folder or, with the
// address of a database, in PostgreSQL.
func Open(ctx context.Context, home, database string) (*Store, error) {
	dir, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	s, file := &Store{shared: database != "", drafted: make(chan struct{}, 1)}, filepath.Join(home, SQLiteFile)
	if _, statErr := os.Stat(file); s.shared && home != "" && statErr == nil {
		return nil, fmt.Errorf("config.yml names a database, and %s may hold history that the database lacks; "+
			"copy the history with `ratatoskr move <address>`, or remove the file if it is a copy", file)
	}
	if s.shared {
		err = s.openPostgres(ctx, database, dir)
	} else {
		s.db, err = sqlite.Open(ctx, file, dir)
	}
	if err != nil {
		return nil, err
	}
	s.read.db, s.write.db = s.db.Read, s.db.Write
	return s, nil
}

// Close closes the store.
func (s *Store) Close() error {
	if s.claim != nil {
		s.claim.Close()
	}
	if s.listen != nil {
		s.listen.Close()
	}
	return s.db.Close()
}

// Pool is the writing connection, for the job queue that shares it.
func (s *Store) Pool() *sql.DB { return s.db.Write }

// Drafted receives after a commit that left unsigned posts behind.
func (s *Store) Drafted() <-chan struct{} { return s.drafted }

// Commits counts the updates so far. It stands still while the hub is idle.
func (s *Store) Commits() int64 { return s.commits.Load() }

// View runs fn on a consistent snapshot.
func (s *Store) View(ctx context.Context, fn func(*Tx) error) error {
	tx := s.newTx(ctx, &s.read)
	var err error
	if tx.sql, err = s.read.db.BeginTx(tx.ctx, nil); err != nil {
		return markUnreachable(err)
	}
	defer tx.prepare()
	defer tx.sql.Rollback() //nolint:errcheck // it has written nothing
	return markUnreachable(tx.run(fn))
}

// Get is View for a single result.
func Get[T any](ctx context.Context, s *Store, fn func(*Tx) (T, error)) (result T, err error) {
	err = s.View(ctx, func(tx *Tx) error {
		result, err = fn(tx)
		return err
	})
	return result, err
}
