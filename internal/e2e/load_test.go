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
				answer := seen[len(before)+1]
				if len(seen) != len(before)+2 || answer.Content != "Re "+ev.Content || relay.Tag(&answer, "cause") != ev.ID {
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
				answered = append(answered, slices.DeleteFunc(relay.Tags(&ev, "cause"), func(id string) bool {
					return !slices.Contains(sent[i], id)
				})...)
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
// -benchtime says, and prints the hub's mean size in each period. It fails if that
// grows by a twentieth after the second period.
func BenchmarkSoak(b *testing.B) {
	// A channel's set of recent IDs fills in the first 1,000 seconds, and drops its
	// older half after each further 1,000. A period covers one such rise and fall.
	const period, readEvery = 1200, 10
	h, c := newCrowd(b, 10)
	tick := time.Tick(time.Second)
	var memory, goroutines []float64
	var settledMemory, settledGoroutines float64
	for second := 1; b.Loop(); second++ {
		<-tick
		c.talk(b, 1)
		if second%readEvery == 0 {
			memory, goroutines = append(memory, h.ownMiB()), append(goroutines, h.goroutines())
		}
		if second%period != 0 {
			continue
		}
		m, g := mean(memory), mean(goroutines)
		fmt.Printf("to minute %d: %.1f MiB of its own (%.1f to %.1f), %.0f goroutines\n",
			second/60, m, slices.Min(memory), slices.Max(memory), g)
		if second <= 2*period {
			settledMemory, settledGoroutines = m, g
		} else if m > 1.05*settledMemory || g > 1.05*settledGoroutines {
			b.Errorf("the hub has grown from %.1f MiB and %.0f goroutines", settledMemory, settledGoroutines)
		}
		memory, goroutines = nil, nil
	}
	if b.N < 3*period {
		b.Skipf("growth is not judged in less than -benchtime %dx", 3*period)
	}
}

// ownMiB leaves out the binary's pages: the system may take them back, which would hide a leak.
func (h *hub) ownMiB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", h.process.Process.Pid))
	must(h.t, err)
	return numberAfter(h.t, "RssAnon:", status) / 1024
}

func (h *hub) goroutines() float64 {
	resp, err := http.Get("http://" + h.addr + "/metrics")
	must(h.t, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	must(h.t, err)
	return numberAfter(h.t, "ratatoskr_goroutines", page)
}

func mean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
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
