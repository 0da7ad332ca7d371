package console

import (
	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// question is a build's question that waits for an answer.
type question struct {
	build.Question
	Number  int
	Session store.Session
	Place   place
	Post    string // the post that an answer replies to, so that the answer cannot count for a later question
}

// openQuestion returns nil for a session that waits for no answer, or whose question is not posted yet.
func (c *console) openQuestion(tx *store.Tx, cfg *config.Config, s store.Session) (*question, error) {
	open, err := approval.OpenQuestion(tx, s)
	if err != nil || open.Number == 0 {
		return nil, err
	}
	b, _, err := c.Conductor.Build(s)
	if err != nil || open.Number > len(b.Questions) {
		return nil, err
	}
	posts, err := tx.PostsCausedBy(s.Origin.Cause(), store.Question)
	for _, m := range posts {
		if m.Session == s.ID && m.Question == open.Number {
			return &question{b.Questions[open.Number-1], open.Number, s, placeOf(cfg, s.Origin), m.ID}, nil
		}
	}
	return nil, err
}

func (c *console) openQuestions(
	tx *store.Tx, cfg *config.Config, sessions []store.Session,
) (list []*question, err error) {
	for _, s := range sessions {
		q, err := c.openQuestion(tx, cfg, s)
		if err != nil {
			return nil, err
		}
		if q != nil {
			list = append(list, q)
		}
	}
	return list, nil
}
