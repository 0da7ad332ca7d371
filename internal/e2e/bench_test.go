package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"
)

// BenchmarkTurn alternates a message that nobody answers, timed until the relay
// echoes it, with one that odin answers, timed until the answer arrives.
func BenchmarkTurn(b *testing.B) {
	h := newHub(b, always("Hello."))
	h.add("config.yml", "limits: {turns_per_minute: 1000000, usd_per_day: 1000000}\n")
	h.up()
	trip := func(channel string, events int) time.Duration {
		before, _ := h.owner.watch(channel)
		ev := h.owner.sign(channel, "hello", time.Now())
		start := time.Now()
		must(b, h.owner.publish(ev))
		for seen, more := h.owner.watch(channel); len(seen) < len(before)+events; seen, more = h.owner.watch(channel) {
			<-more
		}
		took := time.Since(start)
		time.Sleep(3 * time.Millisecond) // the hub's bookkeeping is no part of the next trip
		return took
	}
	var echoes, turns []time.Duration
	for b.Loop() {
		echoes, turns = append(echoes, trip("escalatie", 1)), append(turns, trip("general", 2))
	}
	echo, turn := median(echoes), median(turns)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(echo, "echo-ms")
	b.ReportMetric(turn, "turn-ms")
	b.ReportMetric(turn/echo, "echoes/turn")
	b.ReportMetric(float64(len(h.model.Requests()[0].Body)), "request-bytes")
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// BenchmarkIdle reads the resident memory of a hub that has answered a message
// and then been left alone for five seconds.
func BenchmarkIdle(b *testing.B) {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		b.Skip("needs Linux's /proc")
	}
	h := newHub(b, always("Hello."))
	var most float64
	for b.Loop() {
		h.up().owner.ask("hello", "odin answer")
		time.Sleep(5 * time.Second)
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", h.process.Process.Pid))
		must(b, err)
		kib, err := strconv.Atoi(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]))
		must(b, err)
		most = max(most, float64(kib)/1024)
		h.stop()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(most, "idle-MiB")
}

// BenchmarkBuild times whole builds, with a model that takes two seconds for a
// todo and no time for anything else.
func BenchmarkBuild(b *testing.B) {
	for _, words := range [][]string{{"a"}, {"a", "b", "c", "d"}} {
		b.Run(fmt.Sprint(len(words), "_todos"), func(b *testing.B) {
			p := planOf()
			for _, word := range words {
				p.Todos = append(p.Todos, saying(word))
			}
			h := newHub(b, crew{"planner": planning(p), "executor": func(r request) reply {
				time.Sleep(2 * time.Second)
				return honest(r)
			}}.script)
			o := h.listGreeter("auto", nil)
			base := o.git("rev-parse", "main")
			h.up()
			for b.Loop() {
				o.git("update-ref", "refs/heads/main", base)
				h.build(dispatch, "done")
			}
		})
	}
}
