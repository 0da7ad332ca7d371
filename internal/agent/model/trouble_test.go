package model_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/modeltest"
)

// ordinary stands for an error that is the request's own.
const ordinary model.Trouble = -1

// expect checks err's kind and words, and returns the reset that it states.
func (r *rig) expect(err error, want model.Trouble, words string) (until time.Time) {
	r.Helper()
	got := ordinary
	if down, ok := errors.AsType[*model.UnavailableError](err); ok {
		got, until = down.Trouble, down.Until
	}
	if err == nil || got != want || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), key) {
		r.Errorf("trouble %d: %v; want trouble %d with %q and no key", got, err, want, words)
	}
	return until
}

func always(reply modeltest.Reply) func(modeltest.Request) modeltest.Reply {
	return func(modeltest.Request) modeltest.Reply { return reply }
}

func TestTrouble(t *testing.T) {
	for _, c := range []struct {
		name    string
		status  int
		message string
		want    model.Trouble
		words   string
	}{
		{"rate limit", 429, "", model.Limited, "429"},
		{"no credit", 400, "Your credit balance is too low.", model.Limited, "balance is too low"},
		{"wrong key", 401, "Incorrect key " + key, model.Setup, "MY_KEY"},
		{"forbidden", 403, "", model.Setup, "MY_KEY"},
		{"internal", 500, "", model.Faulty, "500"},
		{"gateway", 502, "", model.Down, "502"},
		{"overloaded", 529, "", model.Down, "529"},
		{"bad request", 400, "cannot use " + key + " so", ordinary, "cannot use [key] so"},
		{"unknown model", 404, "model not found", ordinary, "`models:`"},
	} {
		t.Run(c.name, func(t *testing.T) {
			each(t, allKinds, func(r *rig) {
				_, err := r.run(always(modeltest.Reply{Status: c.status, Error: c.message}))
				r.expect(err, c.want, c.words)
				if n := len(r.server.Requests()); n != 1 && r.cfg.Kind != config.ClaudeCode {
					r.Errorf("%d requests", n)
				}
			})
		})
	}
}

func TestDroppedConnection(t *testing.T) {
	each(t, allKinds, func(r *rig) {
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		defer server.Close()
		_, err := r.runAt(r.Context(), server.URL)
		r.expect(err, model.Down, "cannot reach")
	})
}

func TestStatedReset(t *testing.T) {
	check := func(header http.Header, least, most time.Duration) func(*rig) {
		return func(r *rig) {
			before := time.Now()
			_, err := r.run(always(modeltest.Reply{Status: 429, Header: header}))
			if until := r.expect(err, model.Limited, ""); until.Before(before.Add(least)) || until.After(time.Now().Add(most)) {
				r.Errorf("until %v", until)
			}
		}
	}
	t.Run("seconds", func(t *testing.T) {
		each(t, allKinds, check(http.Header{"Retry-After": {"40"}}, 40*time.Second, time.Minute))
	})
	at := time.Now().Add(2 * time.Hour).UTC()
	for name, header := range map[string]http.Header{
		"date":      {"Retry-After": {at.Format(http.TimeFormat)}},
		"anthropic": {"Anthropic-Ratelimit-Tokens-Remaining": {"0"}, "Anthropic-Ratelimit-Tokens-Reset": {at.Format(time.RFC3339)}},
		"openai": {
			"X-Ratelimit-Remaining-Tokens": {"0"}, "X-Ratelimit-Reset-Tokens": {"2h0m0s"},
			"X-Ratelimit-Remaining-Requests": {"7"}, "X-Ratelimit-Reset-Requests": {"24h"},
		},
	} {
		t.Run(name, func(t *testing.T) { each(t, httpKinds, check(header, time.Hour, 2*time.Hour)) })
	}
}

func TestProgressIsWorthARetry(t *testing.T) {
	failing := func(times int32) func(modeltest.Request) modeltest.Reply {
		var failed atomic.Int32
		return func(req modeltest.Request) modeltest.Reply {
			if len(req.Results) > 0 && failed.Add(1) <= times {
				return modeltest.Reply{Status: 503}
			}
			return calling(say("one"))(req)
		}
	}
	t.Run("passing", func(t *testing.T) {
		each(t, allKinds, func(r *rig) {
			if r.finish(failing(1)); len(r.echoed) != 1 {
				r.Errorf("ran %q", r.echoed)
			}
		})
	})
	t.Run("lasting", func(t *testing.T) {
		each(t, allKinds, func(r *rig) {
			_, err := r.run(failing(100))
			r.expect(err, model.Down, "503")
		})
	})
}

func TestKeyFollowsNoRedirect(t *testing.T) {
	each(t, httpKinds, func(r *rig) {
		elsewhere := modeltest.Raw(r)
		_, err := r.run(always(modeltest.Reply{Status: 307, Header: http.Header{"Location": {elsewhere.URL}}}))
		if r.expect(err, model.Setup, "base_url"); len(elsewhere.Requests()) > 0 {
			r.Error("the redirect was followed")
		}
	})
}

func TestMalformedReply(t *testing.T) {
	each(t, httpKinds, func(r *rig) {
		for _, body := range []string{"", "<html>" + key, "{}", "null", `{"error":{"message":"busy"}}`} {
			_, err := r.runAt(r.Context(), modeltest.Raw(r, body).URL)
			r.expect(err, ordinary, "base_url")
		}
	})
}

func TestStepLimit(t *testing.T) {
	each(t, httpKinds, func(r *rig) {
		_, err := r.run(always(modeltest.Reply{Calls: []modeltest.Call{say("again")}}))
		if n := len(r.server.Requests()); !errors.Is(err, model.ErrSteps) || n != model.MaxSteps {
			r.Errorf("Run = %v after %d requests", err, n)
		}
	})
}

func TestContextStaysBounded(t *testing.T) {
	big := modeltest.Call{Name: "Echo", Input: `{"text":"x","times":100000}`}
	t.Run("over many steps", func(t *testing.T) {
		each(t, httpKinds, func(r *rig) {
			got := r.finish(func(req modeltest.Request) modeltest.Reply {
				if len(req.Body) > model.OutputBudget+10_000 {
					r.Errorf("a request of %d bytes", len(req.Body))
				}
				if len(req.Results) < 6 {
					return modeltest.Reply{Calls: []modeltest.Call{big}}
				}
				return modeltest.Reply{Text: "done"}
			}).Results
			if !strings.Contains(got[0].Text, "dropped") || len(got[5].Text) != 100_000 {
				r.Errorf("first %.80q, last %.80q", got[0].Text, got[5].Text)
			}
		})
	})
	t.Run("in one step", func(t *testing.T) {
		each(t, httpKinds, func(r *rig) {
			got := r.finish(calling(big, big, big, big))
			if len(got.Body) > model.OutputBudget+10_000 || !strings.Contains(got.Results[3].Text, "Cut here") {
				r.Errorf("%d bytes, last %.80q", len(got.Body), got.Results[3].Text)
			}
		})
	})
}
