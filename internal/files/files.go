// Package files moves pictures and files between people and the store: by Blossom, in the
// imeta tags of messages, and to a browser.
//
// Only members put or get a file. A file's type is what its bytes show, and nothing but a picture
// is served under that type, so no file ever becomes a page.
package files

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// URL is where a hub at base serves a file by Blossom.
func URL(base string, f store.File) string {
	extension := ""
	if f.IsPicture() {
		extension = "." + strings.TrimPrefix(f.Type, "image/")
	}
	return base + "/" + f.Hash + extension
}

// Tag describes a file in a message, as NIP-92 has it.
func Tag(base string, f store.File) nostr.Tag {
	kind, _, _ := strings.Cut(f.Type, ";")
	return nostr.Tag{
		"imeta", "url " + URL(base, f), "m " + kind, "x " + f.Hash,
		"size " + strconv.Itoa(f.Size), "filename " + Name(f.Name),
	}
}

// Name makes a file's name fit for one line.
func Name(name string) string { return cmp.Or(prose.Line(strings.ToValidUTF8(name, ""), 100), "file") }

// reference is what an imeta tag says of a file.
type reference struct {
	address *url.URL // nil if the tag has no address
	hash    string   // empty if it is not stated
	name    string
}

func references(ev *nostr.Event) (all []reference) {
	for _, tag := range ev.Tags {
		if len(tag) == 0 || tag[0] != "imeta" {
			continue
		}
		field := func(name string) string {
			for _, entry := range tag[1:] {
				if value, ok := strings.CutPrefix(entry, name+" "); ok {
					return strings.TrimSpace(value)
				}
			}
			return ""
		}
		r := reference{hash: strings.ToLower(field("x")), name: field("filename")}
		if address, err := url.Parse(field("url")); err == nil && address.Host != "" {
			r.address, r.name, r.hash = address, cmp.Or(r.name, path.Base(address.Path)), cmp.Or(r.hash, hashIn(address.Path))
		}
		r.name = Name(r.name)
		all = append(all, r)
	}
	return all
}

// hashIn returns the hash that the path of a Blossom address ends in, or "".
func hashIn(address string) string {
	if hash, _, _ := strings.Cut(path.Base(address), "."); nostr.IsValid32ByteHex(hash) {
		return hash
	}
	return ""
}

// Read takes all of a file, and refuses one past the limit without reading on.
func Read(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, store.MaxFileBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > store.MaxFileBytes:
		return nil, store.ErrFileTooLarge
	case len(data) == 0:
		return nil, errEmpty
	}
	return data, nil
}

var errEmpty = errors.New("the file is empty")

// Status is the HTTP status for an upload or a download that has failed with err.
func Status(err error) int {
	switch {
	case errors.Is(err, errEmpty):
		return http.StatusBadRequest
	case errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, store.ErrFileTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, store.ErrFilesFull):
		return http.StatusInsufficientStorage
	}
	return http.StatusInternalServerError
}

// Serve writes a stored file: a picture to be shown, and any other file to be saved under name.
func Serve(w http.ResponseWriter, r *http.Request, st *store.Store, hash, name string) error {
	var f store.File
	data, err := store.Get(r.Context(), st, func(tx *store.Tx) (_ []byte, err error) {
		if f, err = tx.File(hash); err != nil {
			return nil, err
		}
		return tx.FileData(hash)
	})
	if err != nil {
		return err
	}
	header := w.Header()
	header.Set("Content-Type", f.Type)
	if !f.IsPicture() {
		header.Set("Content-Type", "application/octet-stream")
		header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": Name(name)}))
	}
	header.Set("Content-Length", strconv.Itoa(len(data)))
	header.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "private, max-age=3600")
	_, _ = w.Write(data) // fails only when the client has gone
	return nil
}
