package schedule

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// runner moves one schedule on, within one transaction.
type runner struct {
	standing
	tx       *store.Tx
	state    *home.State
	schedule config.Schedule
	command  *marker.Command // nil if it is no marker at all
}

func (r *runner) log(kind, cause, text string) {
	r.record(r.tx, r.schedule, store.Entry{Kind: kind, Actor: r.author(), Cause: cause, Text: text})
}

// author names the schedule as an actor. The name cannot be a handle, so a run never passes for something that a
// person wrote.
func (r *runner) author() string { return "schedule:" + r.schedule.Name }

// adopt starts a new or edited schedule afresh. If its command can never run, the owner is told now, while they are
// still editing the file.
func (r *runner) adopt() {
	r.Since, r.Failures = r.tx.Now, 0
	r.log("set", "", fmt.Sprintf("%s in #%s at %s", quoted(r.schedule), r.schedule.Channel, r.schedule.Cron))
	if err := fault(r.state, r.schedule, r.command); err != nil {
		r.alert(fmt.Sprintf("The schedule %s in config.yml will be refused: %s",
			r.schedule.Name, prose.Sentence(err.Error())))
	}
}

// fault returns an error if a schedule can never run. command is the schedule's command, parsed.
func fault(state *home.State, s config.Schedule, command *marker.Command) error {
	_, runs := state.Agent(s.Asks())
	switch channel, _ := state.Channel(s.Channel); {
	case channel.Archived:
		return fmt.Errorf("#%s is closed; give the schedule another channel", channel.Name)
	case runs:
	case s.Asks() != "":
		return fmt.Errorf("no agent named %s is running; put the question to another", s.Asks())
	case command == nil:
		return errors.New("its command is no marker; `!help` lists them")
	case command.Fault != nil:
		return fmt.Errorf("%w. A schedule has the owner's commands, "+
			"less those about approvals, memory and schedules", command.Fault)
	}
	return nil
}

func (r *runner) advance() error {
	if err := r.judge(); err != nil || r.Run != "" || !r.due(r.schedule, r.tx.Now) {
		return err
	}
	r.fire()
	return r.judge()
}

func (r *runner) fire() {
	s, now := r.schedule, r.tx.Now
	channel, _ := r.state.Channel(s.Channel)
	m := store.Message{
		ID: fmt.Sprintf("%x", sha256.Sum256([]byte(rand.Text()))), Channel: channel.ID,
		Author: r.author(), CreatedAt: now.Unix(), Content: s.Command, Command: s.Asks() == "",
	}
	r.tx.AddMessage(m)
	caller := marker.Caller{State: r.state, Actor: r.state.Owner, Origin: m.Origin()}
	caller.Origin.Person = r.state.Owner

	due := s.Next(r.Since)
	text := fmt.Sprintf("The schedule %s runs %s.", s.Name, quoted(s))
	if now.Sub(due) > time.Minute {
		text += fmt.Sprintf(" It was due on %s.", due.Format(timeForm))
	}
	r.Since, r.Run = now, m.ID
	r.log("due", m.ID, "on "+due.Format(timeForm)+", by config.yml")
	r.tx.Post(caller.Say(store.Notice, text))

	err := fault(r.state, r.schedule, r.command)
	if err == nil {
		err = r.start(caller)
	}
	if err != nil {
		caller.Refuse(r.tx, fmt.Sprintf("%s did not run: %s", quoted(s), prose.Sentence(err.Error())))
		r.end(r.Failures + 1)
	}
}

// start gives the schedule's command, or queues the turn for its question.
func (r *runner) start(caller marker.Caller) error {
	agent := r.schedule.Asks()
	if agent == "" {
		return r.command.Try(r.tx, caller)
	}
	return r.tx.QueueTurns(caller.Origin, store.Turn{
		Kind: store.Scheduled, Agent: agent, Note: "A schedule of the owner's asks this, and the owner may be away.",
	})
}

// unanswered reports whether the last run was a question whose turn failed or was refused.
func (r *runner) unanswered() (bool, error) {
	if r.schedule.Asks() == "" {
		return false, nil
	}
	entries, err := r.tx.Entries(r.Run)
	has := func(kind string) bool {
		return slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Kind == kind })
	}
	return !has("answered") && (has("failed") || has("refused")), err
}

// judge counts the last run, once all that follows from it has ended. A run that was stopped leaves the count of
// failures in a row as it is.
func (r *runner) judge() error {
	if r.Run == "" {
		return nil
	}
	if going, err := r.tx.UnderWay(r.Run); going || err != nil {
		return err
	}
	unanswered, err := r.unanswered()
	if err != nil {
		return err
	}
	switch states, err := r.tx.StatesAfter(r.Run); {
	case err != nil:
		return err
	case unanswered, slices.Contains(states, store.Failed):
		r.end(r.Failures + 1)
	case slices.Contains(states, store.Stopped):
		r.end(r.Failures)
	default:
		r.end(0)
	}
	return nil
}

func (r *runner) end(failures int) {
	cause := r.Run
	r.Run, r.Failures = "", failures
	r.log("counted", cause, prose.Count(failures, "failure")+" in a row")
	if r.off() {
		r.alert(fmt.Sprintf("The schedule %s is switched off, because it failed %d times in a row. "+
			"`!why %s` tells of the last time. "+
			"`!schedule on %[1]s`, or an edit to it in config.yml, switches it on again.",
			r.schedule.Name, maxFailures, prose.Head(cause, 12)))
	}
}

// alert rings the owner, in the schedule's channel and in the escalation channel.
func (r *runner) alert(text string) {
	post := store.Post{Type: store.Notice, Ring: true, Text: text}
	escalation, _ := r.state.Channel(r.state.Escalation)
	r.tx.Post(post.In(escalation.ID))
	if channel, _ := r.state.Channel(r.schedule.Channel); channel.ID != escalation.ID && !channel.Archived {
		r.tx.Post(post.In(channel.ID))
	}
}
