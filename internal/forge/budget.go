package forge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	// maxCachedBytes bounds the answers that are kept.
	maxCachedBytes = 8 << 20
	// deniedFor is how long a missing right is taken to stay missing.
	deniedFor = 10 * time.Minute
)

// budget saves the token's rate limit. For an answer that it knows, it asks only whether the answer has changed,
// which GitHub does not count. After hitting the limit it waits.
type budget struct {
	mu      sync.Mutex
	limited *BusyError
	answers map[string]answer
	size    int
	denials map[right]time.Time
}

// right is a token's right to read one kind of thing in one repository.
type right struct{ token, what string }

type answer struct {
	header http.Header
	body   []byte
}

func (b *budget) busy() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.limited != nil && time.Now().Before(b.limited.Until) {
		return b.limited
	}
	return nil
}

func (b *budget) rest(limit *BusyError) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limited = limit
}

// deny remembers a 403, which would otherwise count against the rate limit at every poll.
func (b *budget) deny(r right) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.denials == nil {
		b.denials = map[right]time.Time{}
	}
	b.denials[r] = time.Now()
}

func (b *budget) denied(r right) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Since(b.denials[r]) < deniedFor
}

func (b *budget) RoundTrip(req *http.Request) (*http.Response, error) {
	key := req.URL.String() + "\n" + req.Header.Get("Accept") + "\n" + req.Header.Get("Authorization")
	b.mu.Lock()
	known, ok := b.answers[key]
	b.mu.Unlock()
	ok = ok && req.Method == http.MethodGet
	if ok {
		req = req.Clone(req.Context())
		req.Header.Set("If-None-Match", known.header.Get("ETag"))
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxResponseBytes))
	switch {
	case err != nil:
		return nil, err
	case ok && resp.StatusCode == http.StatusNotModified:
		resp.StatusCode, body = http.StatusOK, known.body
		resp.Header["Link"] = known.header["Link"]
	case req.Method == http.MethodGet && resp.StatusCode == http.StatusOK && resp.Header.Get("ETag") != "" &&
		!fullLastPage(req, resp, body):
		b.keep(key, answer{resp.Header.Clone(), body})
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// fullLastPage reports whether a list can gain a page while this page stays the same, so that a 304 would hide the
// link to the new page. A page of size one does not count: it is asked for only to get the newest item.
func fullLastPage(req *http.Request, resp *http.Response, body []byte) bool {
	var items []struct{}
	size := cmp.Or(req.URL.Query().Get("per_page"), "30")
	return size != "1" && !nextLink.MatchString(resp.Header.Get("Link")) &&
		json.Unmarshal(body, &items) == nil && strconv.Itoa(len(items)) == size
}

// keep caches an answer. A full cache starts afresh, which costs one counted request for each answer that is still
// wanted.
func (b *budget) keep(key string, a answer) {
	const overhead = 2 << 10 // about a key and a header
	if len(a.body) > maxCachedBytes/8 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if old, ok := b.answers[key]; ok {
		b.size -= len(old.body) + overhead
	}
	b.size += len(a.body) + overhead
	if b.answers == nil || b.size > maxCachedBytes {
		b.answers, b.size = map[string]answer{}, len(a.body)+overhead
	}
	b.answers[key] = a
}
