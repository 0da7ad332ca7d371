package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Tx is a transaction. Like a bufio.Writer it remembers the first failed write:
// later calls do nothing, reads return that error, and nothing commits.
type Tx struct {
	Now time.Time // when it began

	ctx        context.Context
	sql        *sql.Tx
	pool       *pool
	shared     bool
	unprepared []string
	err        error
	drafted    bool
}

// pool is connections and the statements prepared on them. Parsing a statement
// costs SQLite more than running it. (It parses one anew for each value of a bare
// parameter in LIMIT, which is why those have "+ 0".)
type pool struct {
	db       *sql.DB
	prepared sync.Map // from query to *sql.Stmt
}

func (s *Store) newTx(ctx context.Context, p *pool) *Tx {
	// Transactions are short, and one that records a paid answer must not be
	// lost to a shutdown or a timeout.
	return &Tx{ctx: context.WithoutCancel(ctx), pool: p, shared: s.shared}
}

// run returns fn's error, or that of its first failed write.
func (tx *Tx) run(fn func(*Tx) error) error {
	tx.Now = time.Now()
	err := fn(tx)
	return cmp.Or(err, tx.err)
}

// prepare keeps the queries that tx was the first to meet. It needs a connection
// of its own, so it runs when tx has ended. One that fails just stays unprepared.
func (tx *Tx) prepare() {
	for _, query := range tx.unprepared {
		stmt, err := tx.pool.db.PrepareContext(tx.ctx, query)
		if err != nil {
			continue
		}
		if _, twice := tx.pool.prepared.LoadOrStore(query, stmt); twice {
			stmt.Close()
		}
	}
}

// statement returns query, ready to run in this transaction.
func (tx *Tx) statement(query string) (*sql.Stmt, error) {
	if tx.err != nil {
		return nil, tx.err
	}
	if stmt, ok := tx.pool.prepared.Load(query); ok {
		return tx.sql.StmtContext(tx.ctx, stmt.(*sql.Stmt)), nil
	}
	if !slices.Contains(tx.unprepared, query) {
		tx.unprepared = append(tx.unprepared, query)
	}
	return tx.sql.PrepareContext(tx.ctx, query)
}

// Try runs fn and, if it fails or panics, undoes what it wrote.
func (tx *Tx) Try(fn func() error) error {
	tx.exec(`SAVEPOINT try`)
	keep := false
	defer func() {
		if !keep {
			tx.exec(`ROLLBACK TO SAVEPOINT try`)
		}
		tx.exec(`RELEASE SAVEPOINT try`)
	}()
	err := fn()
	keep = err == nil
	return err
}

// Join lets the job queue write in this transaction.
func (tx *Tx) Join(write func(context.Context, *sql.Tx) error) {
	if tx.err == nil {
		tx.err = write(tx.ctx, tx.sql)
	}
}

// exec returns the number of rows that the statement changed.
func (tx *Tx) exec(query string, args ...any) int64 {
	stmt, err := tx.statement(query)
	if err != nil {
		tx.fail(err)
		return 0
	}
	defer stmt.Close()
	result, err := stmt.ExecContext(tx.ctx, asText(args)...)
	var n int64
	if err == nil {
		n, err = result.RowsAffected()
	}
	tx.fail(err)
	return n
}

// storable returns text as PostgreSQL takes it: valid UTF-8, with no NUL. SQLite
// gets the same, so that a store can move.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func asText(args []any) []any {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = storable(text)
		}
	}
	return args
}

func (tx *Tx) fail(err error) {
	if tx.err == nil && err != nil {
		tx.err = fmt.Errorf("store: %w", err)
	}
}

// each visits the rows of a query; fields says where a row's columns go.
func each[T any](tx *Tx, fields func(*T) []any, visit func(T) error, query string, args ...any) error {
	stmt, err := tx.statement(query)
	if err != nil {
		return err
	}
	defer stmt.Close()
	rows, err := stmt.QueryContext(tx.ctx, asText(args)...)
	if err != nil {
		return fmt.Errorf("store: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return fmt.Errorf("store: %w", err)
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

func all[T any](tx *Tx, fields func(*T) []any, query string, args ...any) (list []T, err error) {
	err = each(tx, fields, func(row T) error {
		list = append(list, row)
		return nil
	}, query, args...)
	return list, err
}

func one[T any](tx *Tx, fields func(*T) []any, query string, args ...any) (row T, err error) {
	list, err := all(tx, fields, query, args...)
	if err != nil {
		return row, err
	}
	if len(list) == 0 {
		return row, ErrNotFound
	}
	return list[0], nil
}
