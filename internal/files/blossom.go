package files

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const (
	kindAuthorization = 24242
	maxClockSkew      = 900 // seconds, as on the relay
)

// Blossom serves PUT /upload and GET /<sha256> to the active identities of a home.
type Blossom struct {
	Home  *home.Home
	Store *store.Store
}

// descriptor is Blossom's answer to an upload.
type descriptor struct {
	URL      string `json:"url"`
	Hash     string `json:"sha256"`
	Size     int    `json:"size"`
	Type     string `json:"type"`
	Uploaded int64  `json:"uploaded"`
}

func (b Blossom) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	hash := hashIn(r.URL.Path)
	if hash == "" && r.URL.Path != "/upload" {
		http.NotFound(w, r)
		return
	}
	// Any origin may ask: a page has no rights without a member's signature.
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, *")
	w.Header().Set("Access-Control-Allow-Methods", "GET, HEAD, PUT")
	w.Header().Set("Access-Control-Expose-Headers", "X-Reason")
	status, err := b.serve(w, r, hash)
	if err != nil {
		w.Header().Set("X-Reason", prose.Line(err.Error(), 300))
		http.Error(w, err.Error(), status)
	}
}

func (b Blossom) serve(w http.ResponseWriter, r *http.Request, hash string) (status int, err error) {
	verb, methods := "get", []string{http.MethodGet, http.MethodHead}
	if hash == "" {
		verb, methods = "upload", []string{http.MethodPut, http.MethodHead}
	}
	if r.Method == http.MethodOptions {
		return 0, nil
	}
	if !slices.Contains(methods, r.Method) {
		return http.StatusMethodNotAllowed, errors.New("this server takes only PUT /upload and GET /<sha256>")
	}
	hashes, err := b.authorize(r, verb)
	switch {
	case err != nil:
		return http.StatusUnauthorized, err
	case hash == "":
		return b.upload(w, r, hashes)
	case len(hashes) > 0 && !slices.Contains(hashes, hash):
		return http.StatusUnauthorized, errOtherFile
	}
	err = Serve(w, r, b.Store, hash, hash)
	return Status(err), err
}

var errOtherFile = errors.New("the authorization's x tag must name this file's SHA-256")

// upload also answers the HEAD with which a client asks whether it may upload.
func (b Blossom) upload(w http.ResponseWriter, r *http.Request, hashes []string) (status int, err error) {
	announced, _ := strconv.ParseInt(r.Header.Get("X-Content-Length"), 10, 64)
	if max(announced, r.ContentLength) > store.MaxFileBytes {
		return Status(store.ErrFileTooLarge), store.ErrFileTooLarge
	}
	if r.Method == http.MethodHead {
		return 0, nil
	}
	data, err := Read(r.Body)
	if err != nil {
		return Status(err), err
	}
	if !slices.Contains(hashes, hashOf(data)) {
		return http.StatusUnauthorized, errOtherFile
	}
	f, err := Save(r.Context(), b.Store, data)
	if err != nil {
		return Status(err), err
	}
	base := b.Home.State().PublicURL
	if base == "" {
		base = "http://" + r.Host
	}
	w.Header().Set("Content-Type", "application/json")
	uploaded := descriptor{URL(base, f), f.Hash, f.Size, f.Type, time.Now().Unix()}
	_ = json.NewEncoder(w).Encode(uploaded) // fails only when the client has gone
	return 0, nil
}

// Save keeps data in the store.
func Save(ctx context.Context, st *store.Store, data []byte) (f store.File, err error) {
	err = st.Update(ctx, func(tx *store.Tx) (err error) {
		f, err = tx.SaveFile(data)
		return err
	})
	return f, err
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// authorize checks that a member has signed for the verb, and returns the hashes to which the authorization is limited.
func (b Blossom) authorize(r *http.Request, verb string) ([]string, error) {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Nostr ")
	// The protocol's versions differ on the alphabet and the padding.
	data, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(token))
	var ev nostr.Event
	if err != nil || json.Unmarshal(data, &ev) != nil || ev.Kind != kindAuthorization {
		return nil, errors.New("files are for members; send a signed event of kind 24242 as the Authorization")
	}
	if err := relay.Verify(&ev); err != nil {
		return nil, err
	}
	expires, _ := strconv.ParseInt(relay.Tag(&ev, "expiration"), 10, 64) // no tag counts as expired
	state := b.Home.Refresh(r.Context())
	isHere := func(server string) bool {
		return strings.Contains(server, "://"+r.Host) || server == r.Host || strings.HasPrefix(r.Host, server+":")
	}
	switch member, _ := state.Author(ev.PubKey); {
	case !member.Active:
		return nil, errors.New("this key is not a member of this hub")
	case relay.Tag(&ev, "t") != verb:
		return nil, fmt.Errorf("the authorization's t tag must be %q", verb)
	case relay.Tag(&ev, "server") != "" && !slices.ContainsFunc(relay.Tags(&ev, "server"), isHere):
		return nil, errors.New("the authorization is for another server")
	case ev.CreatedAt > nostr.Now()+maxClockSkew || expires <= time.Now().Unix():
		return nil, errors.New("the authorization has expired, or is dated in the future; check the device's clock")
	}
	return relay.Tags(&ev, "x"), nil
}

// sign adds to r an authorization, signed with key, for one verb on one file.
func sign(r *http.Request, key relay.Key, verb, hash string) error {
	ev := nostr.Event{Kind: kindAuthorization, CreatedAt: nostr.Now(), Content: verb + " a file", Tags: nostr.Tags{
		{"t", verb}, {"x", hash}, {"server", r.URL.Hostname()}, {"expiration", fmt.Sprint(nostr.Now() + 300)},
	}}
	err := key.Sign(&ev)
	r.Header.Set("Authorization", "Nostr "+base64.StdEncoding.EncodeToString([]byte(ev.String())))
	return err
}

// Upload puts a file on the Blossom server at base.
func Upload(ctx context.Context, base string, key relay.Key, data []byte) (store.File, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPut, base+"/upload", bytes.NewReader(data))
	if err == nil {
		err = sign(r, key, "upload", hashOf(data))
	}
	if err != nil {
		return store.File{}, err
	}
	resp, err := (&http.Client{Timeout: time.Minute}).Do(r)
	if err != nil {
		return store.File{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return store.File{}, fmt.Errorf("%s answered %s: %s", base, resp.Status, resp.Header.Get("X-Reason"))
	}
	var d descriptor
	err = json.NewDecoder(io.LimitReader(resp.Body, 1<<16)).Decode(&d)
	return store.File{Hash: d.Hash, Type: d.Type, Size: d.Size}, err
}
