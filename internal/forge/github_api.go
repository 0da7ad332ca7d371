package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// api makes requests to GitHub. It builds them itself, because go-github's
// methods escape no names and cannot follow a link that holds only a cursor.
type api struct {
	client *github.Client
	token  string
	env    string // the variable that gives the token
	budget *budget
}

// newAPI returns a client for one piece of work. A client that lived longer would refuse requests by itself, for up
// to an hour after a brief limit.
func newAPI(s site, token string, b *budget) api {
	client := github.NewClient(&http.Client{Timeout: requestTimeout, Transport: bearer{s.api, "github.api_url", token, b}})
	client.BaseURL = s.api
	return api{client, token, s.tokenEnv, b}
}

// open returns a successful response, whose body the caller closes.
func (a api) open(ctx context.Context, path, accept string) (*github.Response, error) {
	req, err := a.client.NewRequest(http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", accept)
	return a.do(ctx, req)
}

// send makes a write, and decodes its answer.
func send[T, Body any](ctx context.Context, a api, method, path string, body Body) (value T, err error) {
	req, err := a.client.NewRequest(method, path, body)
	if err != nil {
		return value, err
	}
	resp, err := a.do(ctx, req)
	if err != nil {
		return value, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&value)
	return value, err
}

func (a api) do(ctx context.Context, req *http.Request) (*github.Response, error) {
	if err := a.budget.busy(); err != nil {
		return nil, err
	}
	resp, err := a.client.BareDo(ctx, req)
	if accepted, ok := errors.AsType[*github.AcceptedError](err); ok { // to go-github a 202 is an error
		resp.Body, err = io.NopCloser(bytes.NewReader(accepted.Raw)), nil
	}
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil:
		return resp, nil
	case tooLarge:
		return nil, fmt.Errorf("GitHub's answer is over %d MiB", maxResponseBytes>>20)
	case resp == nil:
		return nil, fmt.Errorf("could not reach GitHub: %w", err)
	}
	return nil, a.refusal(resp, err)
}

var nextLink = regexp.MustCompile(`<([^>]+)>;\s*rel="next"`)

// get decodes one response, and returns the link to the next page if there is one.
func get[T any](ctx context.Context, a api, path string) (value T, next string, err error) {
	resp, err := a.open(ctx, path, "application/vnd.github+json")
	if err != nil {
		return value, "", err
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(resp.Body).Decode(&value); err != nil {
		return value, "", fmt.Errorf("could not read GitHub's answer: %w", err)
	}
	if m := nextLink.FindStringSubmatch(resp.Header.Get("Link")); m != nil {
		next = m[1]
	}
	return value, next, nil
}

// collect gathers up to limit items from pages of type P. An empty page is not
// the end; only a page without a link is.
func collect[P, T any](ctx context.Context, a api, path string, limit int, itemsOf func(P) []T) (List[T], error) {
	var items []T
	for n := 0; path != "" && len(items) < limit && n < maxPages; n++ {
		page, next, err := get[P](ctx, a, path)
		if err != nil {
			return List[T]{}, err
		}
		items, path = append(items, itemsOf(page)...), next
	}
	list := firstOf(items, limit)
	list.Cut = list.Cut || path != ""
	return list, nil
}

// list is collect for pages that are plain arrays.
func list[T any](ctx context.Context, a api, path string, limit int) (List[T], error) {
	return collect(ctx, a, path, limit, func(page []T) []T { return page })
}

// refusal goes by status and headers, because go-github gives its rate limit
// types to only some of the limits.
func (a api) refusal(resp *github.Response, err error) error {
	status := resp.StatusCode
	message := http.StatusText(status)
	if e, ok := errors.AsType[*github.ErrorResponse](err); ok && e.Message != "" {
		message = e.Message
		for _, detail := range e.Errors {
			message += ": " + detail.Message
		}
	}
	advice := "set " + a.env + " or run `gh auth login`"
	if a.token != "" {
		advice = "check the token in " + a.env + ", or else that of `gh auth status`"
		message = strings.ReplaceAll(message, a.token, "[secret]")
	}
	message = prose.Line(message, 500)
	text := fmt.Sprintf("GitHub answered %d (%s)", status, message)

	_, secondary := errors.AsType[*github.AbuseRateLimitError](err)
	secondary = secondary || strings.Contains(message, "rate limit")
	seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
	spent := resp.Rate.Remaining == 0 && !resp.Rate.Reset.IsZero()
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusForbidden && (secondary || spent || seconds > 0):
		busy := &BusyError{Until: time.Now().Add(time.Minute)}
		if seconds > 0 {
			busy.Until = time.Now().Add(time.Duration(seconds) * time.Second)
		} else if spent && resp.Rate.Reset.After(time.Now()) { // our clock may be ahead
			busy.Until = resp.Rate.Reset.Time
		}
		a.budget.rest(busy)
		if a.token == "" {
			return fmt.Errorf("%w, or %s", busy, advice)
		}
		return busy
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		text += ": " + advice
	case status == http.StatusNotFound:
		text += ": it does not exist, or if it is private, " + advice
	}
	return &statusError{status, message, text}
}
