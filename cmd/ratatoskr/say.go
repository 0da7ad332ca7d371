package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

type sayCmd struct {
	clientFlags
	reporting
	Wait    bool          `help:"Print what follows from the message, up to the last result, a request for approval or a question. After an answer to one of those, follow the work that goes on. Exit 1 on a refusal or failure, or if nobody answers."`
	Timeout time.Duration `help:"How long to wait." default:"30m"`
	Attach  []string      `help:"A picture or file to send with it. Repeat for more." type:"existingfile" sep:"none" placeholder:"FILE"`
	Text    []string      `arg:"" help:"The message, or - to read it from standard input."`
}

type sent struct {
	ID      string `json:"id"`
	Channel string `json:"channel"`
}

func (s sent) String() string { return fmt.Sprintf("Sent %s to #%s.", s.ID, s.Channel) }

func (s *sayCmd) Run(ctx context.Context, dir homeDir) error {
	c, err := s.open(dir)
	if err != nil {
		return err
	}
	defer c.relay.Close()
	text := strings.Join(s.Text, " ")
	if text == "-" {
		limit := c.cfg.Limits.MessageBytes
		data, err := io.ReadAll(io.LimitReader(os.Stdin, int64(limit)+1))
		if err != nil {
			return err
		}
		if len(data) > limit {
			return tooLong(limit)
		}
		text = strings.TrimPrefix(string(data), "\uFEFF")
	}
	if strings.TrimSpace(text) == "" {
		return errors.New("the message is empty")
	}
	tags, err := c.upload(ctx, s.Attach)
	if err != nil {
		return err
	}
	id, err := c.send(ctx, text, tags...)
	if err != nil {
		return err
	}
	if !s.Wait {
		return s.print(sent{id, c.channel.Name})
	}
	return s.await(ctx, c, id)
}

// await prints the posts that follow from a message, up to the final one. If the
// message lets work go on, it then does the same for that work.
func (s *sayCmd) await(ctx context.Context, c *client, id string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout,
		fmt.Errorf("no outcome after %s; the message is sent, and `ratatoskr status` tells what waits", s.Timeout))
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	go func() {
		if err := c.unanswered(ctx, id); err != nil {
			giveUp(err)
		}
	}()
	since := time.Now().Add(-15 * time.Minute) // the hub's clock may be behind
	follows, verdict := s.printUntilEnd(ctx, c, c.channel.ID, since, func(p post) bool {
		return slices.Contains(p.causes, id)
	})
	for _, work := range follows {
		_, err := s.printUntilEnd(ctx, c, work.Channel, since, func(p post) bool {
			return slices.Contains(p.after, id) && slices.Contains(p.causes, work.Cause)
		})
		verdict = cmp.Or(err, verdict)
	}
	return verdict
}

// printUntilEnd prints the posts in a channel that match, up to a final one or one that
// waits for a person. It returns the work that, according to those posts, continues.
func (s *sayCmd) printUntilEnd(ctx context.Context, c *client, channel string, since time.Time,
	match func(post) bool,
) ([]store.Followed, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var follows []store.Followed
	var verdict error
	ended := false
	c.follow(ctx, channel, since, func(posts []post) {
		for _, p := range posts {
			if !match(p) {
				continue
			}
			if p.Type == "refusal" || p.Outcome != "" && p.Outcome != "done" || p.final && p.ring {
				verdict = errReported
			}
			if err := s.print(p); err != nil {
				verdict = err
			}
			follows = append(follows, p.follows...)
			ended = ended || p.final || p.waitsForAPerson()
		}
		if ended {
			cancel()
		}
	}, func(error) {})
	if !ended {
		return nil, context.Cause(ctx)
	}
	return follows, verdict
}
