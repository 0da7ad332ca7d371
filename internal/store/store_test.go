package store

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// onBoth runs a test on a store in SQLite and on one in PostgreSQL.
func onBoth(t *testing.T, test func(*testing.T, *Store)) {
	for name, database := range map[string]func(testing.TB) string{
		"SQLite": func(testing.TB) string { return "" }, "PostgreSQL": testenv.Database,
	} {
		t.Run(name, func(t *testing.T) {
			st, err := Open(t.Context(), t.TempDir(), database(t))
			if err != nil {
				t.Fatal(err)
			}
			defer st.Close()
			test(t, st)
		})
	}
}

// together runs updates in their order, all queued behind the first, and returns their errors.
func together(t *testing.T, st *Store, updates ...func(*Tx) error) []error {
	errs, holding, release := make([]error, len(updates)), make(chan struct{}), make(chan struct{})
	var all sync.WaitGroup
	for i, update := range updates {
		all.Go(func() {
			defer func() {
				if p := recover(); p != nil {
					errs[i] = fmt.Errorf("panic: %v", p)
				}
			}()
			errs[i] = st.Update(t.Context(), func(tx *Tx) error {
				if i == 0 {
					close(holding)
					<-release
				}
				return update(tx)
			})
		})
		for <-holding; int(st.write.queued.Load()) < i; {
			runtime.Gosched()
		}
	}
	close(release)
	all.Wait()
	return errs
}

// saying is an update that logs a text and then does something else.
func saying(text string, then func(*Tx) error) func(*Tx) error {
	return func(tx *Tx) error {
		tx.Log(Entry{Stream: HubStream, Text: text})
		return then(tx)
	}
}

func nothing(*Tx) error { return nil }

// logged returns the texts of the log, sorted, and checks its chain.
func logged(t *testing.T, st *Store) string {
	var texts []string
	err := st.View(t.Context(), func(tx *Tx) error {
		return tx.WalkLog(func(e Entry) error {
			texts = append(texts, e.Text)
			return nil
		})
	})
	if err != nil {
		t.Error(err)
	}
	slices.Sort(texts)
	return strings.Join(texts, " ")
}

func TestAnUpdateThatFailsTakesNoOtherWithIt(t *testing.T) {
	onBoth(t, func(t *testing.T, st *Store) {
		failures := []func(*Tx) error{
			func(*Tx) error { return errors.New("no") },
			func(*Tx) error { panic("a bug") },
			func(tx *Tx) error {
				tx.exec(`INSERT INTO said (topic, what) VALUES (NULL, NULL)`)
				return nil
			},
		}
		for _, fail := range failures {
			errs := together(t, st, saying("lost", fail), saying("a", nothing), saying("lost", fail),
				saying("b", nothing), saying("lost", fail))
			for i, err := range errs {
				if (err != nil) != (i%2 == 0) {
					t.Errorf("update %d: %v", i, err)
				}
			}
		}
		if got := logged(t, st); got != "a a a b b b" {
			t.Errorf("the log has %q", got)
		}
	})
}

func TestNoUpdateSucceedsWhenTheirCommitIsLost(t *testing.T) {
	onBoth(t, func(t *testing.T, st *Store) {
		// A full disk does this.
		undo := func(tx *Tx) error {
			tx.exec(`ROLLBACK`)
			return nil
		}
		for i, err := range together(t, st, saying("lost", nothing), saying("lost", undo)) {
			if err == nil {
				t.Errorf("update %d succeeded", i)
			}
		}
		if err := st.Update(t.Context(), saying("next", nothing)); err != nil || logged(t, st) != "next" {
			t.Errorf("the log has %q: %v", logged(t, st), err)
		}
	})
}

func TestAnUpdateCanBeReadWhenItReturns(t *testing.T) {
	onBoth(t, func(t *testing.T, st *Store) {
		const writers = 3 * maxBatch
		var all sync.WaitGroup
		for i := range writers {
			all.Go(func() {
				text := fmt.Sprintf("<%d>", i)
				if err := st.Update(t.Context(), saying(text, nothing)); err != nil || !strings.Contains(logged(t, st), text) {
					t.Errorf("%s is not in the log: %v", text, err)
				}
			})
		}
		all.Wait()
		if n := len(strings.Fields(logged(t, st))); n != writers {
			t.Errorf("%d entries, want %d", n, writers)
		}
	})
}

func TestAChangedLogIsNoticed(t *testing.T) {
	for damage, want := range map[string]string{
		`UPDATE log SET text = 'x' WHERE seq = 1`: "entry 1 of hub was changed",
		`DELETE FROM log WHERE seq = 1`:           "entry 1 of hub is missing",
	} {
		onBoth(t, func(t *testing.T, st *Store) {
			err := st.Update(t.Context(), saying("a", saying("b", func(tx *Tx) error {
				tx.exec(damage)
				return tx.WalkLog(func(Entry) error { return nil })
			})))
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("after %s: %v", damage, err)
			}
		})
	}
}

func TestAPassEndsWithItsTime(t *testing.T) { onBoth(t, testPass) }

func testPass(t *testing.T, st *Store) {
	err := st.Update(t.Context(), func(tx *Tx) error {
		pass := Pass{Digest: "d", Kind: LinkPass, Host: "hub.example", Expires: tx.Now.AddDate(0, 0, 1)}
		tx.AddPass(pass)
		for _, want := range []bool{true, false} {
			good, _ := tx.HasPass(LinkPass, "d")
			host, _ := tx.HasPassFor(pass.Host)
			if cookie, _ := tx.HasPass(CookiePass, "d"); good != want || host != want || cookie {
				t.Errorf("at %s it is good: %t, for its host: %t, as a cookie: %t", tx.Now, good, host, cookie)
			}
			tx.Now = pass.Expires
		}
		if tx.TakePass(LinkPass, "d") {
			t.Error("an expired link was taken")
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
