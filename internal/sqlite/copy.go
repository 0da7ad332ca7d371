package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
)

// Copy writes the database at path, as of one moment, to a new private file.
// Writers go on meanwhile, and nothing is migrated.
func Copy(ctx context.Context, path, to string) error {
	if err := os.WriteFile(to, nil, 0o600); err != nil {
		return err
	}
	return with(path, func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, `VACUUM INTO $1`, to)
		return err
	})
}

// Check reads the whole database at path, and says what is damaged.
func Check(ctx context.Context, path string) error {
	return with(path, func(db *sql.DB) error {
		var verdict string
		err := db.QueryRowContext(ctx, `PRAGMA integrity_check(1)`).Scan(&verdict)
		if err == nil && verdict != "ok" {
			err = fmt.Errorf("it is damaged: %s", verdict)
		}
		return err
	})
}

// with opens a database that must exist, and calls fn on it.
func with(path string, fn func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path}).String()+"?mode=rw&_pragma=busy_timeout(10000)")
	if err != nil {
		return err
	}
	defer db.Close()
	return fn(db)
}
