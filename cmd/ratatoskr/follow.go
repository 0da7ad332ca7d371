package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/term"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// errDriven says that another terminal runs the session.
var errDriven = errors.New("another terminal is running it")

// follow runs the terminal's sessions that follow from a message, one after the
// other, with live progress. It fails unless the last session is a build that is done.
func (t *terminal) follow(ctx context.Context, cause string) error {
	var typed chan string // nil when standard input is not a terminal
	if term.IsTerminal(int(os.Stdin.Fd())) {
		typed = make(chan string)
		go func() {
			defer close(typed)
			for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
				typed <- lines.Text()
			}
		}()
	}
	var last store.Session
	for {
		open, err := store.Get(ctx, t.store, (*store.Tx).OpenSessions)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(open, func(s store.Session) bool { return s.Origin.AtTerminal() && s.Origin.Cause() == cause })
		if i < 0 {
			break
		}
		if err := t.drive(ctx, open[i], typed); err != nil {
			return err
		}
		if last, err = t.session(ctx, open[i].ID); err != nil {
			return err
		}
	}
	if _, isBuild, err := t.conductor.Build(last); err != nil || isBuild && last.State == store.Done {
		return err
	}
	return errReported
}

func (t *terminal) session(ctx context.Context, id string) (store.Session, error) {
	s, err := store.Get(ctx, t.store, func(tx *store.Tx) (store.Session, error) { return tx.Session(strings.ToLower(id)) })
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("there is no session %s; `ratatoskr sessions list` names them", id)
	}
	return s, err
}

// drive runs one session to its outcome. A signal stops the session, and so does a request
// for approval that nobody is there to answer.
func (t *terminal) drive(ctx context.Context, s store.Session, typed <-chan string) error {
	work := filepath.Join(t.home.State().Dir, home.WorkDir)
	if err := os.MkdirAll(work, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(work, s.ID+".lock"))
	if mine, err := lock.TryLock(); !mine {
		return errors.Join(err, errDriven)
	}
	defer lock.Close()
	defer os.Remove(lock.Path())

	interrupted := ctx.Done()
	ctx = context.WithoutCancel(ctx)
	running, stopRunning := context.WithCancel(ctx)
	failed := make(chan error, 1)
	var runner sync.WaitGroup
	runner.Go(func() { failed <- t.jobs.RunAtTerminal(running, s) })
	defer runner.Wait()
	defer stopRunning()
	resumable := func(err error) error {
		return fmt.Errorf("%w; `ratatoskr sessions resume %s` goes on from what is stored", err, s.ID)
	}
	var prompted awaited
	for tick := time.Tick(100 * time.Millisecond); ; {
		now, err := t.session(ctx, s.ID)
		waits, waitsErr := t.awaited(ctx, s)
		if err := errors.Join(err, waitsErr, t.show(ctx, s.Origin.Cause())); err != nil {
			return resumable(err)
		}
		if now.State.Ended() {
			return nil
		}
		if waits != prompted && typed != nil {
			fmt.Print(waits.prompt())
		}
		prompted = waits
		stop := waits.code != "" && typed == nil
		select {
		case err := <-failed:
			return resumable(err)
		case <-tick:
		case <-interrupted:
			interrupted, stop = nil, true
		case line, ok := <-typed:
			if !ok {
				typed = nil
			} else if waits != (awaited{}) { // what was typed before the question is no answer to it
				t.answer(ctx, s, waits, line)
				prompted = awaited{}
			}
		}
		if stop {
			if err := t.stop(ctx, s.ID, waits.code); err != nil {
				return err
			}
		}
	}
}

func (t *terminal) stop(ctx context.Context, id, unanswered string) error {
	by := "the owner"
	if unanswered != "" {
		by = "the lack of an answer to " + unanswered + ", which needs a terminal"
	}
	return t.store.Update(ctx, func(tx *store.Tx) error {
		s, err := tx.Session(id)
		if err != nil || s.State.Ended() {
			return err
		}
		return t.jobs.Stop(tx, s, by)
	})
}
