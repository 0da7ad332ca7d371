package forge

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	requestTimeout   = 30 * time.Second
	maxResponseBytes = 32 << 20
	maxPages         = 50
)

// bearer signs requests to one origin, and refuses a redirect or link to any other.
type bearer struct {
	origin  *url.URL
	setting string // the setting that names origin
	token   string
	next    http.RoundTripper
}

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != b.origin.Scheme || !strings.EqualFold(req.URL.Host, b.origin.Host) {
		return nil, errors.New("that is not the host in " + b.setting)
	}
	if b.token != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+b.token)
	}
	return b.next.RoundTrip(req)
}

// statusError is an unsuccessful answer from a forge. A rate limit is a *BusyError instead.
type statusError struct {
	status  int
	message string // the forge's own words
	text    string
}

func (e *statusError) Error() string { return e.text }

func hasStatus(err error, status int) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && e.status == status
}

// isRefusal reports whether err is an answer that no retry will change.
func isRefusal(err error) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && e.status/100 == 4
}

// final turns an error that no retry will change into a *RefusedError.
func final(doing string, err error) error {
	if isRefusal(err) {
		return &RefusedError{Reason: fmt.Sprintf("could not %s: %v", doing, err)}
	}
	return err
}
