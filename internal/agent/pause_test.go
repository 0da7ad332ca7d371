package agent

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// In a history, F is the request's own 500, f another request's, and d a 503. S is
// a success of its own, and s another's. Each comes once the pause is over.
// A digit moves the request to the worker of that number.
func TestWhenARequestIsGivenUp(t *testing.T) {
	for history, want := range map[string]bool{
		"dddF":                        false,
		"FFFFFFFF":                    false,
		strings.Repeat("f", 10) + "F": false,
		"FsF":                         false,
		"FFFSF":                       false,
		"1F2F3F4F":                    false,
		"FFFsF":                       true,
		strings.Repeat("F", 11):       true,
	} {
		t.Run(history, func(t *testing.T) {
			st, err := store.Open(t.Context(), t.TempDir(), "")
			if err != nil {
				t.Fatal(err)
			}
			defer st.Close()
			r, p := NewRunner(st, nil), config.Provider{Name: "main"}
			for i, event := range history {
				if unicode.IsDigit(event) {
					r.Worker = store.WorkerPrefix + string(event)
					continue
				}
				o := store.Origin{Channel: "general", Causes: []string{"another"}}
				if event != 'f' && event != 's' {
					o.Causes = []string{"ours"}
				}
				var verdict error
				switch event {
				case 'F', 'f':
					verdict = r.pause(t.Context(), o, p, &model.UnavailableError{Trouble: model.Faulty}, false)
				case 'd':
					verdict = r.pause(t.Context(), o, p, &model.UnavailableError{Trouble: model.Down}, false)
				}
				if _, givenUp := errors.AsType[*model.UnavailableError](verdict); givenUp != (want && i == len(history)-1) {
					t.Fatalf("after %s: %#v", history[:i+1], verdict)
				}
				err := st.Update(t.Context(), func(tx *store.Tx) error {
					if paused, ok := errors.AsType[*PausedError](verdict); ok {
						paused.Until = time.Time{}
						tx.SavePause(paused.Pause)
					} else if verdict == nil {
						tx.AddSpend(store.Entry{Stream: o.Stream(), Cause: o.Cause()}, "", store.Cost{})
						r.endPause(tx, p)
					}
					return nil
				})
				if err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}
