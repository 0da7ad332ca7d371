// Package sqlite opens a SQLite file the one way that the hub's store and the
// embedded relay both need: private, durable and migrated.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// DB is a file in WAL mode. Write has one connection, so writers queue in
// process and a commit is on disk when it returns. Read never waits for them.
type DB struct {
	Write, Read *sql.DB
}

// Open creates or opens the file and applies the goose migrations at the top
// of migrations. It refuses a file that a newer version has migrated.
func Open(ctx context.Context, path string, migrations fs.FS) (*DB, error) {
	// A command may open the file while a starting hub migrates it.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	// SQLite would create the file readable by all, and copies its mode to the WAL.
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return nil, err
		}
	}
	// Each connection keeps a page cache, here 512 KiB; the system's file cache does the rest.
	dsn := (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(10000)&_pragma=cache_size(-512)"
	// What a savepoint may have to undo stays in memory, and out of the system's temporary folder.
	const forWriting = "&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=temp_store(memory)&_txlock=immediate"
	write, err := sql.Open("sqlite", dsn+forWriting)
	if err != nil {
		return nil, err
	}
	write.SetMaxOpenConns(1)
	read, err := sql.Open("sqlite", dsn+"&_pragma=query_only(1)")
	if err != nil {
		return nil, errors.Join(err, write.Close())
	}
	// Opening a connection costs as much as a turn, so a busy hub keeps them all open.
	read.SetMaxOpenConns(4)
	read.SetMaxIdleConns(4)
	read.SetConnMaxIdleTime(2 * time.Second)
	db := &DB{Write: write, Read: read}
	provider, err := goose.NewProvider(goose.DialectSQLite3, write, migrations, goose.WithDisableGlobalRegistry(true))
	if err == nil {
		err = Migrate(ctx, provider)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	return db, nil
}

// Migrate brings a database up to date, unless a newer version has migrated it.
func Migrate(ctx context.Context, p *goose.Provider) error {
	have, want, err := p.GetVersions(ctx)
	if err != nil {
		return err
	}
	if have > want {
		return fmt.Errorf("a newer Ratatoskr wrote it (schema %d, this one knows %d): upgrade Ratatoskr", have, want)
	}
	if have < want {
		_, err = p.Up(ctx)
	}
	return err
}

// IsFull reports whether err is a write for which the disk had no room.
func IsFull(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && e.Code() == sqlite3.SQLITE_FULL
}

// Close closes both pools.
func (db *DB) Close() error {
	return errors.Join(db.Read.Close(), db.Write.Close())
}
