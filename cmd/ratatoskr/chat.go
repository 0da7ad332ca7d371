package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

// backlog is how many earlier messages chat shows.
const backlog = 10

type chatCmd struct{ clientFlags }

func (cmd *chatCmd) Run(ctx context.Context, dir homeDir) error {
	c, err := cmd.open(dir)
	if err != nil {
		return err
	}
	defer c.relay.Close()
	screen, err := openScreen("#"+c.channel.Name+"> ", c.cfg.Limits.MessageBytes)
	if err != nil {
		return err
	}
	defer screen.close()
	fmt.Fprintf(screen, "You are %s in #%s. `!help` lists the commands; end a line with \\ to go on; Ctrl-D leaves.\n",
		c.me.Name, c.channel.Name)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	talk := &conversation{client: c, screen: screen, settled: make(chan struct{}, 1)}
	go c.follow(ctx, c.channel.ID, time.Time{}, talk.show, talk.connection)
	left := make(chan error, 1)
	go func() { left <- talk.listen(ctx) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-left:
		return err
	}
}

// conversation is the state of one `chat`.
type conversation struct {
	*client
	screen  *screen
	settled chan struct{}

	mu         sync.Mutex
	live, lost bool
	mine       []string // ids of what was typed here
	open       []string // the ids in mine that have no final post yet
}

func (c *conversation) listen(ctx context.Context) error {
	for {
		text, err := c.screen.readMessage()
		if errors.Is(err, io.EOF) {
			break
		}
		if errors.Is(err, errCut) {
			fmt.Fprintln(c.screen, "Not sent:", err)
			continue
		}
		if err != nil {
			return err
		}
		if strings.TrimSpace(text) == "" {
			continue
		}
		c.mu.Lock() // the id must be in mine before the relay echoes the message
		id, err := c.send(ctx, text)
		if err == nil {
			c.mine, c.open = append(c.mine, id), append(c.open, id)
			go c.watch(ctx, id)
		}
		c.mu.Unlock()
		if err != nil && !c.screen.interactive() {
			return err
		}
		if err != nil {
			fmt.Fprintln(c.screen, "Not sent:", printable(err.Error()))
		}
	}
	// Input from a pipe ends before its answers come.
	timeout := time.After(time.Duration(c.cfg.Limits.TurnSeconds) * time.Second)
	for !c.screen.interactive() && c.waiting() {
		select {
		case <-c.settled:
		case <-timeout:
			return errors.New("not every message has its outcome yet; `ratatoskr status` tells what waits")
		}
	}
	return nil
}

// watch prints a note when nobody answers a message.
func (c *conversation) watch(ctx context.Context, id string) {
	if err := c.unanswered(ctx, id); err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		fmt.Fprintln(c.screen, "Note:", printable(err.Error()))
		c.settle(id)
	}
}

// settle ends the wait for messages. The caller holds mu.
func (c *conversation) settle(ids ...string) {
	c.open = slices.DeleteFunc(c.open, func(id string) bool { return slices.Contains(ids, id) })
	select {
	case c.settled <- struct{}{}:
	default:
	}
}

func (c *conversation) waiting() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open) > 0
}

func (c *conversation) show(posts []post) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, p := range posts {
		ours := slices.ContainsFunc(p.causes, func(id string) bool { return slices.Contains(c.mine, id) })
		if !slices.Contains(c.mine, p.ID) && (c.live || ours || i >= len(posts)-backlog) {
			fmt.Fprintln(c.screen, printable(p.String()))
		}
		if p.final || p.waitsForAPerson() {
			c.settle(p.causes...)
		}
	}
}

func (c *conversation) connection(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err != nil && !c.lost:
		fmt.Fprintf(c.screen, "No connection to %s; is `ratatoskr up` running? Trying again.\n", c.url)
	case err == nil && c.lost:
		fmt.Fprintln(c.screen, "Connected.")
	}
	c.live, c.lost = c.live || err == nil, err != nil
}
