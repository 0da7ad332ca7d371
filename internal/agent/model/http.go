package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	maxReplyBytes  = 32 << 20
	maxReasonBytes = 500
)

// A transport, unlike a client, follows no redirect. All providers share this
// one, so that connections outlast a change of configuration.
var transport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	ForceAttemptHTTP2:   true,
	MaxIdleConnsPerHost: 16,
	IdleConnTimeout:     90 * time.Second,
	TLSHandshakeTimeout: 10 * time.Second,
	HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
}

// Client sends an SDK's requests. Anything but a whole, successful reply comes
// back as a classified error that does not hold the key.
type Client struct {
	Key    string
	KeyEnv string // where the owner puts the key
}

// Do sends req once.
func (c Client) Do(req *http.Request) (*http.Response, error) {
	resp, body, err := fetch(req)
	switch {
	case err != nil:
		return nil, &UnavailableError{Trouble: Down, Reason: fmt.Sprintf("cannot reach %s: %s", req.URL.Host, Quote(err.Error(), c.Key))}
	case len(body) > maxReplyBytes:
		return nil, fmt.Errorf("the reply from %s is over %d MiB", req.URL.Host, maxReplyBytes>>20)
	case resp.StatusCode/100 != 2:
		reason := fmt.Sprintf("%s answered %d: %s", req.URL.Host, resp.StatusCode, Quote(complaint(resp, body), c.Key))
		return nil, Classify(resp.StatusCode, reason, reset(resp.Header, time.Now()), KeyFix(c.KeyEnv))
	case !json.Valid(body):
		return nil, fmt.Errorf("the reply from %s is not JSON (check base_url in config.yml): %s", req.URL.Host, Quote(string(body), c.Key))
	}
	resp.Header.Set("Content-Type", "application/json")
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

func fetch(req *http.Request) (*http.Response, []byte, error) {
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	return resp, body, err
}

// complaint finds the words in a failed reply.
func complaint(resp *http.Response, body []byte) string {
	if resp.StatusCode/100 == 3 {
		return "a redirect to " + resp.Header.Get("Location")
	}
	var reply struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &reply) // a body of any other shape is quoted as it is
	return cmp.Or(reply.Error.Message, string(body), http.StatusText(resp.StatusCode))
}

// Quote makes a server's or a program's words fit for an error: one short line
// without the key.
func Quote(text, key string) string {
	if key != "" {
		text = strings.ReplaceAll(text, key, "[key]")
	}
	if len(text) > maxReasonBytes {
		text = text[:maxReasonBytes] + "…"
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "")), " ")
}

// KeyFix tells the owner how to supply a key that is read from the variable env.
func KeyFix(env string) string {
	if env == "" {
		return "name the variable that holds a valid key under api_key_env in config.yml"
	}
	return "set " + env + " to a valid key and restart the hub"
}

// Servers report these two under several statuses, so only the words tell.
var (
	noCredit = regexp.MustCompile(`(?i)credit balance|insufficient.(quota|credit|balance)|current quota|(usage|spend) limit`)
	noModel  = regexp.MustCompile(`(?i)(invalid|unknown|not a valid) model|model.*(not found|not exist)`)
)

// Classify returns the error for a model call that failed with an HTTP status.
// The fix is for a credential that is refused.
func Classify(status int, reason string, until time.Time, fix string) error {
	var trouble Trouble
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusPaymentRequired, status/100 == 4 && noCredit.MatchString(reason):
		trouble = Limited
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		trouble, reason = Setup, reason+"; "+fix
	case status/100 == 3:
		trouble, reason = Setup, reason+"; the key follows no redirect, so correct base_url in config.yml"
	case status == http.StatusInternalServerError:
		trouble = Faulty
	case status > http.StatusInternalServerError, status == http.StatusRequestTimeout:
		trouble = Down
	case status == http.StatusNotFound, noModel.MatchString(reason):
		return errors.New(reason + "; set `models:` in config.yml to the ids that haiku, sonnet and opus have on this server, and check base_url")
	default:
		return errors.New(reason)
	}
	return &UnavailableError{Trouble: trouble, Until: until, Reason: reason}
}

// reset returns when the server says to come back, or the zero time. Without
// Retry-After, that is when the last of the exhausted rate limits refills.
func reset(h http.Header, now time.Time) time.Time {
	if seconds, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil {
		return now.Add(time.Duration(seconds * float64(time.Second)))
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return at
	}
	var last time.Time
	for name := range h {
		if !strings.Contains(name, "Ratelimit") || !strings.Contains(name, "Remaining") || h.Get(name) != "0" {
			continue
		}
		value := h.Get(strings.Replace(name, "Remaining", "Reset", 1))
		at, _ := time.Parse(time.RFC3339, value) // Anthropic states a time, OpenAI a duration
		if wait, err := time.ParseDuration(value); err == nil {
			at = now.Add(wait)
		}
		if at.After(last) {
			last = at
		}
	}
	return last
}
