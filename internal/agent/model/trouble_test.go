package model_test

import (
	"context"
	"errors"
	"fmt"
	"io"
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
		{"flagged input", 403, "Your input was flagged for violence", ordinary, "flagged"},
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
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			panic(http.ErrAbortHandler)
		}))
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
		each(t, allButCodex, check(http.Header{"Retry-After": {"40"}}, 40*time.Second, time.Minute))
	})
	at := time.Now().Add(2 * time.Hour).UTC()
	for name, header := range map[string]http.Header{
		"date": {"Retry-After": {at.Format(http.TimeFormat)}},
		"anthropic": {
			"Anthropic-Ratelimit-Tokens-Remaining": {"0"}, "Anthropic-Ratelimit-Tokens-Reset": {at.Format(time.RFC3339)},
		},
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
			r.finish(failing(1))
			if len(r.echoed) != 1 {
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
		r.expect(err, model.Setup, "base_url")
		if len(elsewhere.Requests()) > 0 {
			r.Error("the redirect was followed")
		}
	})
}

func TestMalformedReply(t *testing.T) {
	each(t, httpKinds, func(r *rig) {
		for _, body := range []string{"", "<html>" + key, "{}", "null"} {
			_, err := r.runAt(r.Context(), modeltest.Raw(r, body).URL)
			r.expect(err, ordinary, "base_url")
		}
	})
}

func TestAnErrorInASuccessIsToldAndTriedAgain(t *testing.T) {
	each(t, httpKinds, func(r *rig) {
		for body, want := range map[string]model.Trouble{
			`{"error":{"message":"busy"}}`: model.Faulty, `{"error":"busy"}`: model.Faulty,
			`[{"error":{"code":429,"message":"busy"}}]`:                                            model.Limited,
			`{"error":{"code":502,"message":"Provider returned error","metadata":{"raw":"busy"}}}`: model.Down,
		} {
			_, err := r.runAt(r.Context(), modeltest.Raw(r, body).URL)
			r.expect(err, want, "busy")
		}
	})
}

func TestOnlySilenceTimesAStreamOut(t *testing.T) {
	each(t, httpKinds, func(r *rig) {
		r.req.Silence = 2 * time.Second
		var beats atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.Copy(io.Discard, req.Body)
			w.Header().Set("Content-Type", "text/event-stream")
			for ; beats.Load() < 25 && req.Context().Err() == nil; beats.Add(1) {
				fmt.Fprint(w, ": thinking\n\n")
				_ = http.NewResponseController(w).Flush()
				time.Sleep(100 * time.Millisecond)
			}
			<-req.Context().Done()
		}))
		defer server.Close()
		_, err := r.runAt(r.Context(), server.URL)
		r.expect(err, model.Faulty, "silence_seconds")
		if beats.Load() != 25 {
			r.Errorf("it gave up after %d signs of life", beats.Load())
		}
	})
}

func TestARunWaitsOutALongRetryAfter(t *testing.T) {
	each(t, allButCodex, func(r *rig) {
		ctx, cancel := context.WithCancelCause(r.Context())
		var told time.Duration
		r.req.Waits = func(_ *model.UnavailableError, wait time.Duration) {
			told = wait
			cancel(errStop)
		}
		server := modeltest.Start(r, func(req modeltest.Request) modeltest.Reply {
			if len(req.Results) > 0 {
				return modeltest.Reply{Status: 429, Header: http.Header{"Retry-After": {"45"}}}
			}
			return calling(say("one"))(req)
		})
		if _, err := r.runAt(ctx, server.URL); !errors.Is(err, errStop) || told <= 30*time.Second {
			r.Errorf("Run = %v, after it said that it waits %s", err, told)
		}
	})
}

func TestALoopIsWarnedOfAndThenEnded(t *testing.T) {
	each(t, allKinds, func(r *rig) {
		_, err := r.run(always(modeltest.Reply{Calls: []modeltest.Call{say("again")}}))
		requests := r.server.Requests()
		if !errors.Is(err, model.ErrLoop) || len(r.echoed) != 5 {
			r.Fatalf("Run = %v after %d calls", err, len(r.echoed))
		}
		if got := requests[3].Results; got[1].Text != "again" || !strings.Contains(got[2].Text, "same call 3 times") {
			r.Errorf("got %+v", got)
		}
	})
}

func TestWhatIsALoop(t *testing.T) {
	for calls, isLoop := range map[string]bool{
		"aaaa": false, "aaaaa": true, "abcabcabcabcabcabc": true, "1t2t3t4t5t6t7t": false,
	} {
		var repeats model.Repeats
		var err error
		for i := 0; i < len(calls) && err == nil; i++ {
			_, err = repeats.See("Echo", []byte{calls[i]}, "the same")
		}
		if (err != nil) != isLoop {
			t.Errorf("%s: %v", calls, err)
		}
	}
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
					input := fmt.Sprintf(`{"text":"%d","times":100000}`, len(req.Results))
					return modeltest.Reply{Calls: []modeltest.Call{{Name: "Echo", Input: input}}}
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
