package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// CopyTo copies all of a SQLite store into a shared store that is empty, in one
// transaction, and returns the number of rows. The job queue is left behind: a hub
// that starts gives every open session a new job. The full-text index is left behind too, since
// PostgreSQL builds its own.
func (s *Store) CopyTo(ctx context.Context, to *Store) (rows int64, err error) {
	conn, err := to.db.Write.Conn(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	err = s.View(ctx, func(from *Tx) error {
		tables, err := all(from, column[string], `SELECT name FROM pragma_table_list WHERE type = 'table'
			AND name NOT LIKE 'river%' AND name NOT LIKE 'goose%' AND name NOT LIKE 'sqlite%'`)
		if err != nil {
			return err
		}
		return conn.Raw(func(driverConn any) error {
			return pgx.BeginFunc(ctx, driverConn.(*stdlib.Conn).Conn(), func(tx pgx.Tx) error {
				for _, table := range tables {
					n, err := copyTable(ctx, from, tx, table)
					rows += n
					if err != nil {
						return fmt.Errorf("the table %s: %w", table, err)
					}
				}
				// The commits of the work so far are in no bundle.
				_, err := tx.Exec(ctx, `UPDATE sessions SET portable = FALSE`)
				return err
			})
		})
	})
	return rows, err
}

func copyTable(ctx context.Context, from *Tx, to pgx.Tx, table string) (int64, error) {
	var used bool
	if err := to.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM `+table+`)`).Scan(&used); err != nil || used {
		return 0, cmp.Or(err, errors.New("it must be empty; name a new database"))
	}
	type field struct {
		name, kind string
		key        int
	}
	fields, err := all(from, func(f *field) []any { return []any{&f.name, &f.kind, &f.key} },
		`SELECT name, type, pk FROM pragma_table_info($1)`, table)
	if err != nil {
		return 0, err
	}
	names, values, into := make([]string, len(fields)), make([]any, len(fields)), make([]any, len(fields))
	for i, f := range fields {
		names[i], into[i] = f.name, &values[i]
		if f.kind == "BOOLEAN" { // SQLite stores a boolean as a number
			values[i] = new(bool)
			into[i] = values[i]
		}
	}
	source, err := from.sql.QueryContext(ctx, `SELECT `+strings.Join(names, ", ")+` FROM `+table)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	n, err := to.CopyFrom(ctx, pgx.Identifier{table}, names, pgx.CopyFromFunc(func() ([]any, error) {
		if !source.Next() {
			return nil, source.Err()
		}
		return values, source.Scan(into...)
	}))
	if f := fields[0]; err == nil && f.kind == "INTEGER" && f.key == 1 {
		_, err = to.Exec(ctx, `SELECT setval(pg_get_serial_sequence($1, $2), MAX(`+f.name+`)) FROM `+table, table, f.name)
	}
	return n, err
}
