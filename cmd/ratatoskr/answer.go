package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// awaited is what a terminal's session waits for from the owner, if anything.
type awaited struct {
	code     string // of the request for approval
	question int
}

func (a awaited) prompt() string {
	switch {
	case a.code != "":
		return "Type yes, or no with or without a reason: "
	case a.question != 0:
		return "Type your answer: "
	}
	return ""
}

func (t *terminal) awaited(ctx context.Context, s store.Session) (a awaited, err error) {
	err = t.store.View(ctx, func(tx *store.Tx) error {
		requests, err := tx.PendingApprovals()
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(requests, func(a store.Approval) bool { return a.Session == s.ID }); i >= 0 {
			a.code = requests[i].Code
		}
		open, err := approval.OpenQuestion(tx, s)
		a.question = open.Number
		return err
	})
	return a, err
}

// answer passes a typed line on as the owner's answer, or prints why the line was refused.
func (t *terminal) answer(ctx context.Context, s store.Session, to awaited, line string) {
	var err error
	line = strings.TrimSpace(line)
	switch {
	case to.code != "":
		err = t.decide(ctx, to.code, line)
	case line != "":
		command := "!answer " + s.ID + " "
		_, err = t.command(ctx, command+strings.TrimPrefix(line, command), nil)
	}
	if err != nil {
		fmt.Println("Not taken:", printable(err.Error()))
	}
}

// decide signs a yes or a no, and ignores any other line.
func (t *terminal) decide(ctx context.Context, code, line string) error {
	word, reason, _ := strings.Cut(line, " ")
	reason = strings.TrimSpace(strings.TrimPrefix(reason, code))
	var text string
	switch strings.ToLower(strings.Trim(word, "!,.:")) {
	case "yes", "y":
		text = "!yes " + code
		if reason != "" {
			return nil // "yes, but…" is not an approval
		}
	case "no", "n":
		text = "!no " + code + " " + reason
	default:
		return nil
	}
	key, err := t.ownersKey()
	if err == nil {
		_, err = t.command(ctx, text, &key)
	}
	return err
}
