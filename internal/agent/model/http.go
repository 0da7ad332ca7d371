package model

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
)

const maxReplyBytes = 32 << 20

// A transport, unlike a client, follows no redirect. All providers share this
// transport, so that connections outlast a change of configuration.
var transport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	ForceAttemptHTTP2:   true,
	MaxIdleConnsPerHost: 16,
	IdleConnTimeout:     90 * time.Second,
	TLSHandshakeTimeout: 10 * time.Second,
	HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
}

// Client sends requests whose reply is a stream of events. Every failure, even in the middle
// of the stream, is a classified error that does not hold the key.
type Client struct {
	Key     string
	KeyEnv  string        // where the owner puts the key
	Silence time.Duration // how long the server may send nothing; zero for no limit
	// Whole is a format that makes a stream of one JSON value, for a server that does not stream.
	Whole string
}

// Do sends req once.
func (c Client) Do(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	maxSilence := cmp.Or(c.Silence, 24*time.Hour)
	body := &watchedBody{client: c, host: req.URL.Host, ctx: ctx, cancel: cancel, maxSilence: maxSilence}
	body.alarm = time.AfterFunc(body.maxSilence, func() { cancel(errSilent) })
	resp, err := transport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		defer body.Close()
		return nil, body.explain(err)
	}
	body.source = resp.Body
	reader := bufio.NewReader(body)
	start, _ := reader.Peek(1)                                      // an error comes again with the next read
	startsEvents := strings.ContainsAny(string(start), "deir:\r\n") // data, event, id, retry, a comment or a blank line
	if resp.StatusCode/100 == 2 && startsEvents && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/") {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{reader, body}
		return resp, nil
	}

	defer body.Close()
	data, err := io.ReadAll(reader)
	if err == nil {
		data, err = c.asStream(resp, data)
	}
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(data))
	return resp, nil
}

// asStream turns a reply that is not a stream into a stream, or into the error that it reports.
func (c Client) asStream(resp *http.Response, body []byte) ([]byte, error) {
	host := resp.Request.URL.Host
	complaint := ComplaintIn(body)
	if resp.StatusCode/100 != 2 {
		words := cmp.Or(complaint.String(), string(body), http.StatusText(resp.StatusCode))
		if resp.StatusCode/100 == 3 {
			words = "a redirect to " + resp.Header.Get("Location")
		}
		reason := fmt.Sprintf("%s answered %d: %s", host, resp.StatusCode, Quote(words, c.Key))
		return nil, Classify(resp.StatusCode, reason, reset(resp.Header, time.Now()), KeyFix(c.KeyEnv))
	}
	if complaint != nil {
		return nil, c.Failure(complaint)
	}
	var line bytes.Buffer
	if json.Compact(&line, body) != nil {
		return nil, fmt.Errorf("the reply from %s is not JSON (check base_url in config.yml): %s",
			host, Quote(string(body), c.Key))
	}
	return fmt.Appendf(nil, c.Whole, line.Bytes()), nil
}

// Failure is the error for a complaint in a reply that began as a success.
func (c Client) Failure(complaint *Complaint) error {
	reason := "the server failed: " + Quote(complaint.String(), c.Key)
	return Classify(complaint.status(), reason, time.Time{}, KeyFix(c.KeyEnv))
}

// Events posts a request, and yields the data of each event of its reply. It yields nothing after an error.
func Events[Body any](
	ctx context.Context, c Client, address string, header http.Header, body Body,
) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		data, err := json.Marshal(body)
		if err != nil {
			yield(nil, err)
			return
		}
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(data))
		if err != nil {
			yield(nil, errors.New("base_url in config.yml is no URL"))
			return
		}
		req.Header = header.Clone()
		req.Header.Set("Content-Type", "application/json")
		resp, err := c.Do(req)
		if err != nil {
			yield(nil, err)
			return
		}
		defer resp.Body.Close()
		events := ssestream.NewDecoder(resp)
		for events.Next() {
			if data := bytes.TrimSpace(events.Event().Data); len(data) > 0 && !yield(data, nil) {
				return
			}
		}
		if err := events.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// Join adds to the path of a base URL, and keeps its query.
func Join(base, path string) string {
	address, err := url.Parse(base)
	if err != nil {
		return base // a request to this address fails
	}
	return address.JoinPath(path).String()
}

var (
	errSilent = errors.New("silence")
	// ErrBrokeOff is a stream that ends before its message does.
	ErrBrokeOff = &UnavailableError{Trouble: Faulty, Reason: "the server's reply broke off"}
	// ErrNoMessage is a reply that arrived whole, but is not in this API's format.
	ErrNoMessage = errors.New("the server's reply holds no message; check base_url in config.yml")
)

// watchedBody ends a reply that falls silent or is too long.
type watchedBody struct {
	client     Client
	host       string
	source     io.ReadCloser
	ctx        context.Context //nolint:containedctx // the context of the request
	cancel     context.CancelCauseFunc
	maxSilence time.Duration
	alarm      *time.Timer
	read       int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	b.alarm.Reset(b.maxSilence)
	b.read += n
	if b.read > maxReplyBytes-len(p) {
		return 0, fmt.Errorf("the reply from %s is over %d MiB", b.host, maxReplyBytes>>20)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}

func (b *watchedBody) explain(err error) error {
	if errors.Is(context.Cause(b.ctx), errSilent) {
		reason := fmt.Sprintf("%s sent nothing for %s (see limits.silence_seconds)", b.host, b.maxSilence)
		return &UnavailableError{Trouble: Faulty, Reason: reason}
	}
	reason := fmt.Sprintf("cannot reach %s: %s", b.host, Quote(err.Error(), b.client.Key))
	return &UnavailableError{Trouble: Down, Reason: reason}
}

func (b *watchedBody) Close() error {
	b.alarm.Stop()
	defer b.cancel(nil)
	if b.source == nil {
		return nil
	}
	return b.source.Close()
}
