package listener

import (
	"errors"
	"fmt"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// conclude records a turn's one outcome: its answer and marker, or why the turn has no answer.
func conclude(tx *store.Tx, c marker.Caller, t turn, answer marker.Answer, err error) {
	for _, part := range t.parts {
		tx.EndTurn(part)
	}
	log := func(kind, cause, text string) {
		tx.Log(store.Entry{Stream: t.Origin.Stream(), Kind: kind, Actor: t.Agent, Cause: cause, Text: text})
	}
	cause := t.Origin.Cause()
	if t.Kind == store.Asked {
		for _, earlier := range t.Origin.Causes[:len(t.Origin.Causes)-1] {
			log(store.Joined, earlier, cause)
		}
	}
	_, capped := errors.AsType[*agent.CapError](err)
	_, refused := errors.AsType[refusal](err)
	switch {
	case errors.Is(err, agent.ErrNoModel):
		answer.Text = fmt.Sprintf("I cannot answer yet: %v.", err)
	case capped || refused:
		c.Turn = "" // the person's message is refused, not the agent
		c.Refuse(tx, fmt.Sprintf("%s was not asked: %v.", t.Agent, err))
		return
	case err != nil:
		log("failed", cause, err.Error())
		post := failure(c, fmt.Sprintf("%s could not answer: %v.", t.Agent, err))
		post.Ring = true
		tx.Post(post)
		return
	}
	log("answered", cause, string(t.Kind))
	if answer.Text != "" {
		tx.Post(store.Post{Origin: t.Origin, Type: store.Answer, Author: t.Agent, Text: answer.Text})
	}
	if answer.Command != nil {
		answer.Command.Run(tx, c)
	}
	if answer.Stray != "" {
		text := fmt.Sprintf("`%s` in %s's answer did not run: a marker runs only on the first line.",
			answer.Stray, t.Agent)
		tx.Post(c.Say(store.Notice, text))
	}
}
