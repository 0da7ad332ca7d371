package listener

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/bug"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const (
	lookahead   = 64 // queued turns that are searched for ones to take together
	maxTogether = 16 // messages in one turn

	watchEvery = 200 * time.Millisecond
)

// turn is one model run, for one or more of the store's turns.
type turn struct {
	store.Turn
	parts []store.Turn
}

// nextTurns returns what runs now, given the head of a channel's queue: the
// agents of one consult, or one agent with all that one person has asked of that agent in one place.
func nextTurns(queue []store.Turn) []turn {
	head := queue[0]
	now := []turn{{head, []store.Turn{head}}}
	for _, t := range queue[1:] {
		first := &now[0]
		switch {
		case t.Kind != head.Kind:
		case t.Kind == store.Consulted && t.Position == head.Position:
			now = append(now, turn{t, []store.Turn{t}})
		case t.Kind == store.Asked && t.Agent == head.Agent && len(first.parts) < maxTogether &&
			t.Origin.Person == head.Origin.Person && t.Origin.Thread == head.Origin.Thread:
			first.parts = append(first.parts, t)
			first.Origin.Causes = slices.Concat(first.Origin.Causes, t.Origin.Causes)
		}
	}
	return now
}

// runNextTurns is the step of a channel's lane of turns.
func (l *Listener) runNextTurns(ctx context.Context, channel string) (time.Duration, error) {
	queue, err := store.Get(ctx, l.parts.Store, func(tx *store.Tx) ([]store.Turn, error) {
		return tx.Turns(channel, lookahead)
	})
	if err != nil || len(queue) == 0 {
		return idle, err
	}
	turns := nextTurns(queue)
	if len(turns) == 1 { // a new goroutine would first have to grow its stack
		return l.runTurn(ctx, turns[0])
	}
	waits, errs := make([]time.Duration, len(turns)), make([]error, len(turns))
	var wg sync.WaitGroup
	for i, t := range turns {
		wg.Go(func() { waits[i], errs[i] = l.runTurn(ctx, t) })
	}
	wg.Wait()
	return slices.Max(waits), errors.Join(errs...)
}

// runTurn takes t to its outcome, or returns how long it must stay queued.
func (l *Listener) runTurn(ctx context.Context, t turn) (time.Duration, error) {
	defer l.pace.enter(l.parts.Home.State().Limits.ConcurrentTurns)()
	state := l.parts.Home.State()
	var answer marker.Answer
	var err error
	giveBack, ok := l.pace.take(t.Origin.Person, state.Limits.TurnsPerMinute)
	draft, done := l.showWriting(t)
	defer done()
	if ok {
		err = bug.Guard(func() (err error) {
			answer, err = l.askAgent(ctx, state, t, draft)
			return err
		})
	} else {
		err = refusal{fmt.Errorf("%s has had %d turns in a minute, which is limits.turns_per_minute; send it again shortly",
			t.Origin.Person, state.Limits.TurnsPerMinute)}
	}
	if err != nil && ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if errors.Is(err, errEnded) {
		return 0, nil // the turn's parts that are still owed run again
	}
	if paused, ok := errors.AsType[*agent.PausedError](err); ok {
		giveBack()
		// A timer stands still while the machine sleeps, so look again in time.
		return min(max(time.Until(paused.Until), 0), time.Minute), l.update(ctx, func(tx *store.Tx) error {
			if paused.Unheard(tx, t.Origin.Channel) {
				tx.Post(store.Post{Origin: t.Origin, Type: store.Receipt, Text: "Your message waits for a model. " + paused.Reason})
			}
			return nil
		})
	}

	// The answer is paid for: if the store fails, keep it rather than ask again.
	for {
		caller := t.caller(l.parts.Home.Refresh(ctx)) // rights may have changed meanwhile
		storeErr := l.update(ctx, func(tx *store.Tx) error {
			// The turn may have been stopped, or the last try was committed though its reply was lost.
			owed, storeErr := tx.Owed(t.parts...)
			if owed {
				conclude(tx, caller, t, answer, err)
			}
			return storeErr
		})
		if storeErr == nil {
			return 0, nil
		}
		l.parts.Log.Error("cannot store an answer; trying again", "agent", t.Agent, "err", storeErr)
		select {
		case <-ctx.Done():
			return 0, storeErr
		case <-time.After(5 * retryAfter):
		}
	}
}

func (t turn) caller(state *home.State) marker.Caller {
	return marker.Caller{State: state, Actor: t.Agent, Origin: t.Origin, Turn: t.Kind, Granted: t.Granted}
}

// refusal is a turn that a rule kept from running.
type refusal struct{ error }

// askAgent has the agent answer, with one retry after a near miss.
func (l *Listener) askAgent(ctx context.Context, state *home.State, t turn, draft *agent.Draft) (marker.Answer, error) {
	definition, ok := state.Agent(t.Agent)
	if !ok {
		return marker.Answer{}, errors.New("it is no longer running; `!status` says why")
	}
	if person, _ := state.Identity(t.Origin.Person); !person.Active {
		return marker.Answer{}, refusal{fmt.Errorf("%s is no longer active in identities.yml", t.Origin.Person)}
	}
	if l.hasEnded(ctx, t) { // the turn may have ended while it waited to start
		return marker.Answer{}, errEnded
	}
	if t.Kind == store.Woken {
		// The result that woke the agent enters the history only when it is signed, so sign it now.
		if err := l.update(ctx, func(*store.Tx) error { return nil }); err != nil {
			return marker.Answer{}, err
		}
	}
	caller := t.caller(state)
	var prompt, history string
	err := l.parts.Store.View(ctx, func(tx *store.Tx) (err error) {
		prompt, history, err = userPrompt(tx, caller, t.Turn)
		return err
	})
	if err != nil {
		return marker.Answer{}, err
	}
	task := agent.Task{
		Agent: t.Agent, Origin: t.Origin, Provider: definition.Provider, Model: definition.Model,
		System: systemPrompt(l.parts.Table, caller, definition), Prompt: prompt, Draft: draft,
		Tools: definition.Tools, Root: l.parts.Root(state), Extra: l.parts.Tools(caller),
		Spare: []agent.Spare{{Text: history, KeepEnd: true}}, Timeout: time.Duration(state.Limits.TurnSeconds) * time.Second,
		Overdue: fmt.Errorf("it timed out after %d s, which is limits.turn_seconds; "+
			"send the message again, or ask for a session", state.Limits.TurnSeconds),
	}

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	l.background.Go(func() { l.showTyping(ctx, state, t) })
	l.background.Go(func() { l.watch(ctx, t, end) })

	result, err := l.parts.Agents.Run(ctx, state.Config, task)
	if errors.Is(context.Cause(ctx), errEnded) {
		return marker.Answer{}, errEnded
	}
	if err != nil {
		return marker.Answer{}, err
	}
	answer := l.parts.Table.Read(result.Text)
	if why := answer.Retry(result.UsedTools); why != "" && t.Kind != store.Consulted {
		task.Prompt += "\n\n# Your answer so far\n" + prose.Quote(result.Text) + "\n\n" + why
		// When the retry fails, the near miss stands, and its refusal is posted.
		if result, err := l.parts.Agents.Run(ctx, state.Config, task); err == nil {
			answer = l.parts.Table.Read(result.Text)
		}
	}
	if answer.Command == nil && answer.Text == "" {
		return answer, errors.New("the model's answer was empty; send the message again")
	}
	return answer, nil
}

// errEnded is why a turn that was stopped, or whose message was deleted, has no answer.
var errEnded = errors.New("the turn has ended")

// watch ends the model's run when its turn has left the store. That only saves money:
// the transaction that would record the answer checks the turn again.
func (l *Listener) watch(ctx context.Context, t turn, end context.CancelCauseFunc) {
	for tick := time.Tick(watchEvery); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-tick:
			if l.hasEnded(ctx, t) {
				end(errEnded)
			}
		}
	}
}

func (l *Listener) hasEnded(ctx context.Context, t turn) bool {
	owed, err := store.Get(ctx, l.parts.Store, func(tx *store.Tx) (bool, error) { return tx.Owed(t.parts...) })
	return err == nil && !owed
}

// showTyping is best effort. It waits a moment first, because a quick answer needs no indicator.
func (l *Listener) showTyping(ctx context.Context, state *home.State, t turn) {
	signer, _ := state.Signer(t.Agent)
	for wait := 100 * time.Millisecond; ; wait = 3 * time.Second {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		err := l.enrol(ctx, state, t.Origin.Channel, signer.Key.Public())
		if err == nil {
			err = l.parts.Relay.Typing(ctx, signer, t.Origin.Channel)
		}
		if err != nil {
			l.parts.Log.Debug("no typing indicator", "agent", t.Agent, "err", err)
			return
		}
	}
}
