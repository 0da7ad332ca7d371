package store

import (
	"crypto/sha256"
	"database/sql/driver"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// The bounds on files.
const (
	MaxFileBytes  = 10 << 20
	MaxFiles      = 8 // of one message
	maxTotalBytes = 2 << 30
)

// The refusals of SaveFile.
var (
	ErrFileTooLarge = fmt.Errorf("a file has at most %d MiB; send a smaller one", MaxFileBytes>>20)
	ErrFilesFull    = fmt.Errorf("the hub holds %d GiB of files, which is its limit; "+
		"a shorter retention.transcript_days in config.yml makes room", maxTotalBytes>>30)
)

// File is a picture or another file that goes with a message.
type File struct {
	Name string `json:"name"`
	Hash string `json:"hash,omitempty"`
	Type string `json:"type,omitempty"` // as its bytes show, whatever its sender says
	Size int    `json:"size,omitempty"`
	// Problem is why the hub could not get the file. Such a file has no Hash.
	Problem string `json:"problem,omitempty"`
}

// IsPicture reports whether browsers and models can be shown f. SVG does not count, because it can hold script.
func (f File) IsPicture() bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, f.Type)
}

// IsText reports whether f is text of any kind.
func (f File) IsText() bool { return strings.HasPrefix(f.Type, "text/") }

// SaveFile keeps data, and returns it as a File with no name.
func (tx *Tx) SaveFile(data []byte) (File, error) {
	if len(data) > MaxFileBytes {
		return File{}, ErrFileTooLarge
	}
	sum := sha256.Sum256(data)
	f := File{Hash: hex.EncodeToString(sum[:]), Type: http.DetectContentType(data), Size: len(data)}
	if tx.exec(`UPDATE files SET stored_at = $2 WHERE hash = $1`, f.Hash, tx.Now.UnixMilli()) == 1 {
		return f, nil
	}
	total, err := one(tx, column[int64], `SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM files`)
	if err != nil {
		return File{}, err
	}
	if total+int64(f.Size) > maxTotalBytes {
		return File{}, ErrFilesFull
	}
	tx.exec(`INSERT INTO files (hash, type, size, stored_at, data) VALUES ($1, $2, $3, $4, $5)`,
		f.Hash, f.Type, f.Size, tx.Now.UnixMilli(), data)
	return f, tx.err
}

// File looks a file up by its hash. The name is in the message that has it.
func (tx *Tx) File(hash string) (File, error) {
	fields := func(f *File) []any { return []any{&f.Hash, &f.Type, &f.Size} }
	return one(tx, fields, `SELECT hash, type, size FROM files WHERE hash = $1`, hash)
}

// FileData returns a file's bytes.
func (tx *Tx) FileData(hash string) ([]byte, error) {
	return one(tx, column[[]byte], `SELECT data FROM files WHERE hash = $1`, hash)
}

// DropFilesBefore removes the files that were last stored before t.
func (tx *Tx) DropFilesBefore(t time.Time) {
	tx.exec(`DELETE FROM files WHERE stored_at < $1`, t.UnixMilli())
}

// dropUnused removes each of files that no message has any more.
func (tx *Tx) dropUnused(files []File) {
	for _, f := range files {
		tx.exec(`DELETE FROM files WHERE hash = $1
			AND NOT EXISTS (SELECT 1 FROM messages WHERE files <> '' AND files LIKE $2)`, f.Hash, "%"+f.Hash+"%")
	}
}

func passedTopic(work string) string { return "files/" + work }

// PassFiles lets the files of the messages that caused o reach some work, which those messages correct or answer.
func (tx *Tx) PassFiles(o Origin, work string) {
	causes, err := tx.Causes(o)
	tx.fail(err)
	for _, m := range causes {
		if len(m.Files) > 0 {
			tx.Once(passedTopic(work), m.ID)
		}
	}
}

// recentForFiles is how far back a request may still mean a picture, as "yes, fix that" does.
const recentForFiles = 10

// MessagesWithFiles returns, newest first, the messages whose files belong to a session or,
// if session is empty, to a turn at o: the causes, what the causes reply to, what the same
// person sent just before, and what PassFiles has added.
func (tx *Tx) MessagesWithFiles(o Origin, session string) ([]Message, error) {
	if some, err := one(tx, column[bool], `SELECT EXISTS (SELECT 1 FROM messages WHERE files <> '')`); !some {
		return nil, err
	}
	var ids []string
	if session != "" {
		s, err := tx.Session(session)
		if err == nil {
			ids, err = tx.Said(passedTopic(s.Work))
		}
		if err == nil {
			s, err = tx.Session(s.Work) // a later session was caused by its `!resume`
		}
		if err != nil {
			return nil, err
		}
		o = s.Origin
	}
	causes, err := tx.Causes(o)
	if err != nil || len(causes) == 0 {
		return nil, err
	}
	found, err := all(tx, messageFields, selectMessage+`WHERE channel = $1 AND thread = $2 AND seq < $3 AND `+
		isConversation+` ORDER BY seq DESC LIMIT $4 + 0`, o.Channel, o.Thread, causes[0].Seq, recentForFiles)
	if err != nil {
		return nil, err
	}
	ids = append(ids, o.Thread)
	found = slices.DeleteFunc(found, func(m Message) bool { return m.Author != o.Person })
	for _, m := range causes {
		found, ids = append(found, m), append(ids, m.Quotes...)
	}
	for _, id := range ids {
		named, err := all(tx, messageFields, selectMessage+`WHERE id = $1 AND ($2 <> id OR channel = $3)`,
			id, o.Thread, o.Channel)
		if err != nil {
			return nil, err
		}
		found = append(found, named...)
	}
	found = slices.DeleteFunc(found, func(m Message) bool { return len(m.Files) == 0 })
	slices.SortFunc(found, func(a, b Message) int { return int(b.Seq - a.Seq) })
	return slices.CompactFunc(found, func(a, b Message) bool { return a.ID == b.ID }), nil
}

// attached tells a model which files a message has.
func (m Message) attached() (text string) {
	for _, f := range m.Files {
		text += fmt.Sprintf("[with the file %q]\n", prose.Line(f.Name, 100))
	}
	return text
}

// fileList stores a message's files in a text column, which is empty for none.
type fileList struct{ list *[]File }

func (f fileList) Value() (driver.Value, error) {
	if len(*f.list) == 0 {
		return "", nil
	}
	return jsonOf(f.list).Value()
}

func (f fileList) Scan(src any) error {
	if src == "" {
		return nil
	}
	return jsonOf(f.list).Scan(src)
}
