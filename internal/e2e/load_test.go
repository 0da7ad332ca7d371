package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/ratatoskr/ratatoskr/internal/relay"
)

// crowd is the owner in each of many channels, on a socket for each.
type crowd []*user

func newCrowd(b *testing.B, channels int) (*hub, crowd) {
	h := newHub(b, func(r request) reply { return reply{Text: "Re " + strings.TrimPrefix(asked(r), "owner:\n> ")} })
	h.add("config.yml", unlimited)
	var listing strings.Builder
	c := make(crowd, channels)
	for i := range c {
		fmt.Fprintf(&listing, "  busy%d: {id: %s, default_agent: odin}\n", i, uuid.NewString())
		c[i] = &user{hub: h, id: h.owner.id, steady: true}
	}
	h.add("channels.yml", listing.String())
	h.up()
	for i, u := range c {
		u.watch(fmt.Sprint("busy", i))
	}
	return h, c
}

// talk has each channel go through some turns, each when the last is answered,
// and fails unless every answer is the next event and follows from its question.
func (c crowd) talk(b *testing.B, turns int) {
	var all sync.WaitGroup
	for i, u := range c {
		all.Go(func() {
			channel := fmt.Sprint("busy", i)
			for range turns {
				before, _ := u.watch(channel)
				ev := u.sign(channel, fmt.Sprint(len(before)), time.Now())
				if err := u.publish(ev); err != nil {
					b.Error(err)
					return
				}
				seen, more := u.watch(channel)
				for ; len(seen) < len(before)+2; seen, more = u.watch(channel) {
					select {
					case <-more:
					case <-time.After(patience):
						b.Errorf("#%s has lost a turn", channel)
						return
					}
				}
				if answer := seen[len(before)+1]; len(seen) != len(before)+2 || answer.Content != "Re "+ev.Content || relay.Tag(&answer, "cause") != ev.ID {
					b.Errorf("#%s has %q after %q", channel, answer.Content, ev.Content)
				}
			}
		})
	}
	all.Wait()
}

func BenchmarkBusyChannels(b *testing.B) {
	const channels, turns = 100, 20
	_, c := newCrowd(b, channels)
	c.talk(b, 1)
	for b.Loop() {
		c.talk(b, turns)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N*channels*turns)/b.Elapsed().Seconds(), "turns/s")
}

// BenchmarkSoak has ten channels take a turn each second, for as long as
// -benchtime says, and logs the hub's size every five minutes.
func BenchmarkSoak(b *testing.B) {
	h, c := newCrowd(b, 10)
	tick := time.Tick(time.Second)
	for second := 1; b.Loop(); second++ {
		<-tick
		if c.talk(b, 1); second%300 != 0 {
			continue
		}
		resp, err := http.Get("http://" + h.addr + "/metrics")
		must(b, err)
		page, err := io.ReadAll(resp.Body)
		must(b, err)
		must(b, resp.Body.Close())
		mib, _ := h.footprint()
		fmt.Printf("minute %d: %.1f MiB, %s\n", second/60, mib, regexp.MustCompile(`(?m)^\w*goroutines \d+`).Find(page))
	}
}
