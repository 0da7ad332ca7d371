package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/examples/internal/stage"
	"github.com/ratatoskr/ratatoskr/internal/relay"
)

const (
	keyFile = "owner.key"
	channel = "general"
)

// owner is the person in the hub's chat.
type owner struct {
	*stage.Stage
	posts chan nostr.Event
}

// startHub starts a hub whose owner has a key made for the occasion. The hub has the
// user's environment, as it would at home, so set-up finds proxies and toolchains.
func startHub(ctx context.Context, s *stage.Stage, model stage.Script) (o *owner, leave func()) {
	key := relay.NewKey()
	s.Write(keyFile, key.Nsec())
	s.Do("ratatoskr", "init", "--owner", key.Npub())
	s.Up(model, "limits: {proof_seconds: 1}\n") // keeps the proof out of the measured times
	o = &owner{s, make(chan nostr.Event, 1000)}
	cfg, err := config.Load(s.Home())
	s.Fail(err)
	if s.Err() != nil {
		return o, func() {}
	}

	ctx, cancel := context.WithCancel(ctx)
	client := relay.NewClient("ws://"+cfg.Listen, relay.Options{Steady: true, Log: slog.New(slog.DiscardHandler)})
	general, _ := cfg.Channel(channel) // init writes it
	feed := relay.Feed{Channel: general.ID, Since: func() time.Time { return time.Unix(1, 0) }}
	feed.Deliver = func(posts []nostr.Event) error {
		for _, post := range posts {
			select {
			case o.posts <- post:
			case <-ctx.Done():
			}
		}
		return nil
	}
	var following sync.WaitGroup
	following.Go(func() { client.Follow(ctx, relay.Identity{Name: cfg.Owner, Key: key}, feed) })
	return o, func() {
		cancel()
		following.Wait()
		client.Close()
	}
}

// say sends a message, and returns its id.
func (o *owner) say(text string) string {
	var sent struct{ ID string }
	o.Fail(json.Unmarshal([]byte(o.Do("ratatoskr", "say", "--key", keyFile, "--json", text)), &sent))
	return sent.ID
}

// ending is the hub's last message about a build.
type ending struct {
	text    string
	session string
	toMerge string // the commit that the hub asks to merge, if it does
}

// These match the line of a request that says what will happen. Quoted lines do not match.
var (
	mergeRequest = regexp.MustCompile(`(?m)^Commit ([0-9a-f]{40,}),.* will be merged `)
	pushRequest  = regexp.MustCompile(`(?m)^Approval \w+\. Commit [0-9a-f]{40,} will be pushed `)
)

// build gives an order, and follows the build to its end or to a request. The owner approves
// only one kind of request: the push of a change to CI files, which always needs a yes.
func (o *owner) build(ctx context.Context, order string) ending {
	var end ending
	id, deadline := o.say(order), time.After(*timeout)
	for o.Err() == nil {
		var post nostr.Event
		select {
		case post = <-o.posts:
		case <-deadline:
			end.text = fmt.Sprintf("The build had not ended after %s.", *timeout)
			return end
		case <-ctx.Done():
			o.Fail(ctx.Err())
		}
		part := relay.Tag(&post, "part")
		if !slices.Contains(relay.Tags(&post, "cause"), id) || part != "" && !strings.HasPrefix(part, "1/") {
			continue
		}
		end.text, end.session = post.Content, cmp.Or(end.session, relay.Tag(&post, "session"))
		switch relay.Tag(&post, "ratatoskr") {
		case "result", "refusal":
			return end
		case "approval":
			if pushRequest.MatchString(post.Content) {
				o.say("!yes " + relay.Tag(&post, "approval"))
				continue
			}
			if match := mergeRequest.FindStringSubmatch(post.Content); match != nil {
				end.toMerge = match[1]
			}
			return end
		}
	}
	return end
}

// clear returns the steps that a build took, and stops whatever of it is still open.
func (o *owner) clear(end ending) (steps string) {
	if end.session != "" {
		steps = o.Do("ratatoskr", "audit", end.session)
	}
	o.say("!stop all")
	o.AwaitIdle()
	return steps
}
