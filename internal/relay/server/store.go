package server

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
	"github.com/ratatoskr/ratatoskr/internal/sqlite"
)

//go:embed migrations/*.sql
var migrations embed.FS

// store is the relay's file. Its methods take no context: each is short, and a
// commit that is abandoned halfway could be stored without being announced.
type store struct {
	db  *sqlite.DB
	key relay.Key

	addEvent, addTerm, selectBody *sql.Stmt
}

// record is a verified event and where it belongs.
type record struct {
	*nostr.Event
	body    json.RawMessage
	channel string
	seq     int64 // zero until it is stored
}

func newRecord(ev *nostr.Event, channel string) *record {
	return &record{Event: ev, body: wire.EncodeEvent(ev), channel: channel}
}

func openStore(ctx context.Context, path string) (*store, error) {
	dir, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	db, err := sqlite.Open(ctx, path, dir)
	if err != nil {
		return nil, err
	}
	s := &store{db: db}
	if err := s.prepare(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func (s *store) prepare() (err error) {
	if _, err = s.db.Write.Exec(`INSERT OR IGNORE INTO relay_key VALUES (1, ?)`, relay.NewKey().Hex()); err != nil {
		return err
	}
	var secret string
	if err = s.db.Write.QueryRow(`SELECT secret FROM relay_key`).Scan(&secret); err != nil {
		return err
	}
	var errs [4]error
	s.key, errs[0] = relay.ParseKey(secret)
	s.addEvent, errs[1] = s.db.Write.Prepare(
		`INSERT INTO events (id, channel, kind, created_at, body) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`)
	s.addTerm, errs[2] = s.db.Write.Prepare(`INSERT INTO terms VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`)
	s.selectBody, errs[3] = s.db.Read.Prepare(`SELECT body FROM events WHERE seq = ?`)
	return errors.Join(errs[:]...)
}

// commit adds and erases records, all or none, and sets the added ones' seq.
// It returns errHaveIt if an added record is stored already.
func (s *store) commit(add, erase []*record) error {
	tx, err := s.db.Write.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails only after Commit, or beside an earlier error
	for _, r := range add {
		if err := s.add(tx, r); err != nil {
			return err
		}
	}
	for _, r := range erase {
		if err := s.erase(tx, r); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (s *store) add(tx *sql.Tx, r *record) error {
	result, err := tx.Stmt(s.addEvent).Exec(r.ID, r.channel, r.Kind, r.CreatedAt, []byte(r.body))
	if err != nil {
		return err
	}
	if added, err := result.RowsAffected(); err != nil || added == 0 {
		return cmp.Or[error](err, errHaveIt)
	}
	if r.seq, err = result.LastInsertId(); err != nil {
		return err
	}
	addTerm := tx.Stmt(s.addTerm)
	for _, term := range termsOf(r.Event) {
		if _, err := addTerm.Exec(term, r.channel, r.Kind, r.CreatedAt, r.seq); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) erase(tx *sql.Tx, r *record) error {
	if _, err := tx.Exec(`UPDATE events SET body = NULL WHERE seq = ?`, r.seq); err != nil {
		return err
	}
	_, err := tx.Exec(`DELETE FROM terms WHERE term IN (SELECT value FROM json_each(?)) `+
		`AND channel = ? AND kind = ? AND created_at = ? AND seq = ?`,
		list(termsOf(r.Event)), r.channel, r.Kind, r.CreatedAt, r.seq)
	return err
}

// has reports whether an event was ever stored.
func (s *store) has(id string) (have bool, err error) {
	err = s.db.Read.QueryRow(`SELECT EXISTS (SELECT 1 FROM events WHERE id = ?)`, id).Scan(&have)
	return have, err
}

// body returns an event as it is sent, or nil if it has been erased.
func (s *store) body(seq int64) (json.RawMessage, error) {
	var body []byte
	err := s.selectBody.QueryRow(seq).Scan(&body)
	return body, err
}

// head returns the seq of the last event stored.
func (s *store) head() (seq int64, err error) {
	err = s.db.Read.QueryRow(`SELECT coalesce(max(seq), 0) FROM events`).Scan(&seq)
	return seq, err
}

// channels returns the id of every channel, found by the relay's signature on
// its description.
func (s *store) channels() ([]string, error) {
	rows, err := s.db.Read.Query(`SELECT channel FROM terms WHERE term = ? AND kind = ?`,
		term(author, s.key.Public()), nostr.KindSimpleGroupMetadata)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var ids []string
	for rows.Next() {
		var id string
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}
