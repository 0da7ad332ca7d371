package approval

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Question is what a session needs to know from the person who asked for it. An
// answer is information: it approves nothing.
type Question struct {
	Number  int // from 1, within the session's work
	Asker   string
	Text    string
	Options []string
	Default string // taken when no answer comes in time
}

// Reply is what became of a Question.
type Reply struct {
	Text      string
	ByDefault bool
}

// The kinds of entry in a stream of questions. A piece of work has one open
// question at a time, so the stream's last entry says where it stands.
const asked, replied = "asked", "replied"

// numbered is the Data of an entry in a stream of questions.
type numbered struct {
	Session string `json:"session"`
	Number  int    `json:"number"`
}

func questionStream(s store.Session) string { return "questions/" + s.Work }

// lastQuestion returns the zero Entry for work that has asked nothing.
func lastQuestion(tx *store.Tx, s store.Session) (e store.Entry, m numbered, err error) {
	entries, err := tx.Latest(questionStream(s), 1)
	if err != nil || len(entries) == 0 {
		return e, m, err
	}
	return entries[0], m, json.Unmarshal([]byte(entries[0].Data), &m)
}

func logQuestion(tx *store.Tx, s store.Session, number int, kind, actor, text string) error {
	data, err := json.Marshal(numbered{s.ID, number})
	tx.Log(store.Entry{
		Stream: questionStream(s), Kind: kind, Actor: actor, Cause: s.Origin.Cause(), Text: text, Data: string(data),
	})
	return err
}

// AwaitReply returns the reply to q, and posts the question if this session has not done so yet. Until there is a
// reply it returns nil, and the step should return next.
func AwaitReply(ctx context.Context, job *jobs.Job, cfg *config.Config, q Question) (*Reply, jobs.Next, error) {
	patience := time.Duration(cfg.Limits.QuestionSeconds) * time.Second
	var reply *Reply
	left := patience
	err := job.Update(ctx, func(tx *store.Tx, session store.Session) error {
		last, m, err := lastQuestion(tx, session)
		switch {
		case err != nil:
			return err
		case m.Number == q.Number && last.Kind == replied:
			reply = &Reply{last.Text, last.Actor == ""}
			return nil
		case m != numbered{job.ID, q.Number}:
			announce(tx, cfg, q.post(session, tx.Now.Add(patience)))
			return logQuestion(tx, session, q.Number, asked, q.Asker, q.Text)
		}
		left = last.At.Add(patience).Sub(tx.Now)
		if left > 0 {
			return nil
		}
		reply = &Reply{q.Default, true}
		return logQuestion(tx, session, q.Number, replied, "", q.Default)
	})
	if err != nil || reply != nil {
		return reply, jobs.Next{}, err
	}
	// A timer stands still while the machine sleeps, so look again in time.
	return nil, jobs.Poll(left, fmt.Sprintf("It waits for `!answer %s <text>`.", job.ID)).Within(time.Minute), nil
}

func (q Question) post(s store.Session, until time.Time) store.Post {
	words := strings.TrimSpace(q.Text + "\n" + prose.Bullets(q.Options, 500))
	text := fmt.Sprintf("Session %s (%s) has a question from %s:\n%s\n\n"+
		"Reply to this post, or write `!answer %[1]s <text>`. With no answer by %[5]s, it goes on with:\n%s",
		s.ID, s.Title, q.Asker, prose.Quote(words), until.Format(deadlineFormat), prose.Quote(q.Default))
	return store.Post{Origin: s.Origin, Type: store.Question, Session: s.ID, Question: q.Number, Ring: true, Text: text}
}

// OpenQuestion returns the number, asker and text of the question that a session waits on, or the zero Question.
func OpenQuestion(tx *store.Tx, s store.Session) (Question, error) {
	last, m, err := lastQuestion(tx, s)
	if last.Kind != asked || m.Session != s.ID || s.State.Ended() {
		return Question{}, err
	}
	return Question{Number: m.Number, Asker: last.Actor, Text: last.Text}, err
}

// reply is the handler of !answer.
func (a answers) reply(tx *store.Tx, c marker.Call) error {
	s, err := c.Controlled(tx, c.Args[0])
	if err != nil {
		return err
	}
	if s.State.Ended() {
		return fmt.Errorf("session %s has ended as %s, and takes no answer; `!why %[1]s` tells how it went", s.ID, s.State)
	}
	open, err := OpenQuestion(tx, s)
	if err != nil {
		return err
	}
	number := open.Number
	parent, err := repliedTo(tx, c)
	switch {
	case err != nil:
		return err
	case number == 0:
		return fmt.Errorf("session %s has no open question: any that it had was answered, or its default was taken; "+
			"`!steer %[1]s <text>` corrects it", s.ID)
	case parent.Type == store.Question && parent.Session == s.ID && parent.Question != number:
		return fmt.Errorf("that question is closed, and session %s has asked another; reply to that one, "+
			"or correct the earlier answer with `!steer %[1]s <text>`", s.ID)
	}
	if err := logQuestion(tx, s, number, replied, c.Actor, c.Args[1]); err != nil {
		return err
	}
	tx.PassFiles(c.Origin, s.Work)
	if err := a.builds.Amended(tx, c.Caller, s, "answered its question"); err != nil {
		return err
	}
	receipt := c.Say(store.Receipt, fmt.Sprintf("Session %s goes on with that answer.%s", s.ID, c.Words(c.Args[1])))
	receipt.Session = s.ID
	tx.Follow(&receipt, s)
	tx.Post(receipt)
	return a.jobs.Nudge(tx, s.ID)
}
