package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/ratatoskr/ratatoskr/internal/relay"
)

// crowd is the owner in each of many channels, on a socket for each.
type crowd []*user

func newCrowd(b testing.TB, channels int) (*hub, crowd) {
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

// burst has each channel send some messages without waiting, and fails unless the
// answers follow from each once, in order. One answer may be to several.
func (c crowd) burst(t testing.TB, messages int) {
	sent := make([][]string, len(c))
	var all sync.WaitGroup
	for i, u := range c {
		all.Go(func() {
			for n := range messages {
				ev := u.sign(fmt.Sprint("busy", i), fmt.Sprint("burst ", n), time.Now())
				if err := u.publish(ev); err != nil {
					t.Error(err)
				}
				sent[i] = append(sent[i], ev.ID)
			}
		})
	}
	all.Wait()
	for i, u := range c {
		var answered []string
		eventually(t, "the answers to a burst", func() bool {
			events, _ := u.watch(fmt.Sprint("busy", i))
			answered = nil
			for _, ev := range events {
				answered = append(answered, slices.DeleteFunc(relay.Tags(&ev, "cause"), func(id string) bool { return !slices.Contains(sent[i], id) })...)
			}
			return len(answered) >= messages
		})
		equal(t, "messages answered", strings.Join(answered, " "), strings.Join(sent[i], " "))
	}
}

func TestBusyChannelsKeepTheirOrder(t *testing.T) {
	_, c := newCrowd(t, 12)
	c.burst(t, 20)
}

func BenchmarkBusyChannels(b *testing.B) {
	const channels, turns = 100, 20
	h, c := newCrowd(b, channels)
	c.talk(b, 1)
	for b.Loop() {
		c.talk(b, turns)
	}
	c.burst(b, turns)
	h.stop()
	start := time.Now()
	h.up()
	b.ReportMetric(time.Since(start).Seconds(), "restart-s")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N*channels*turns)/b.Elapsed().Seconds(), "turns/s")
}

// BenchmarkSoak has ten channels take a turn each second, for as long as
// -benchtime says, and prints the hub's size every five minutes. It fails if that
// grows by a quarter after the first ten.
func BenchmarkSoak(b *testing.B) {
	h, c := newCrowd(b, 10)
	tick := time.Tick(time.Second)
	var settled [2]float64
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
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", h.process.Process.Pid))
		must(b, err)
		// The system may take back the binary's pages, which would hide a leak.
		size := [2]float64{numberAfter(b, "RssAnon:", status) / 1024, numberAfter(b, "ratatoskr_goroutines", page)}
		fmt.Printf("minute %d: %.1f MiB of its own, %.0f goroutines\n", second/60, size[0], size[1])
		if second == 600 {
			settled = size
		}
		if second > 600 && (size[0] > 1.25*settled[0] || size[1] > 1.25*settled[1]) {
			b.Errorf("the hub has grown from %.0f to %.0f", settled, size)
		}
	}
}

func numberAfter(t testing.TB, name string, page []byte) float64 {
	match := regexp.MustCompile(`(?m)^` + name + `\s+(\d+)`).FindSubmatch(page)
	if match == nil {
		t.Fatalf("no %s in:\n%s", name, page)
	}
	n, err := strconv.ParseFloat(string(match[1]), 64)
	must(t, err)
	return n
}
