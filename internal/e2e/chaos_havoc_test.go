//go:build linux

package e2e

import (
	"bytes"
	"context"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
)

// meanLife is how long a hub lives once it listens, on average.
const meanLife = time.Second

// havoc deals out faults until it is calm, and counts them.
type havoc struct {
	seed uint64
	calm chan struct{} // closed after the last kill

	mu     sync.Mutex
	dice   *rand.Rand
	counts map[string]int
}

func newHavoc(seed uint64) *havoc {
	return &havoc{seed: seed, calm: make(chan struct{}), dice: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{}}
}

func (v *havoc) isCalm() bool {
	select {
	case <-v.calm:
		return true
	default:
		return false
	}
}

type fault string

const (
	failure   fault = "failures"
	stall     fault = "stalls"
	lostReply fault = "lost replies"
)

// draw returns a fault for one in n of a victim's requests, and a time of up to two seconds.
func (v *havoc) draw(victim string, n int) (fault, time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.isCalm() || v.dice.IntN(n) > 0 {
		return "", 0
	}
	f := []fault{failure, stall, lostReply}[v.dice.IntN(3)]
	v.counts[victim+" "+string(f)]++
	return f, time.Duration(v.dice.Int64N(int64(2 * time.Second)))
}

func (v *havoc) count(what string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.counts[what]++
}

func (v *havoc) tally() map[string]int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.counts)
}

func (v *havoc) unreliable(s script) script {
	return func(r request) reply {
		switch f, wait := v.draw("model", 10); f {
		case failure:
			return reply{Status: http.StatusServiceUnavailable}
		case stall:
			time.Sleep(wait)
		case lostReply:
			panic(http.ErrAbortHandler)
		}
		return s(r)
	}
}

// unreliableProxy returns another address for a GitHub. A request that stalls
// there is carried out even if the hub that sent it has died meanwhile.
func (v *havoc) unreliableProxy(t *testing.T, github string) string {
	target, err := url.Parse(github)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		r = r.WithContext(ctx)
		r.Body = io.NopCloser(bytes.NewReader(body))
		odds := 2 // writes are few, and are what can be doubled
		if r.Method == http.MethodGet {
			odds = 20
		}
		switch f, wait := v.draw("GitHub", odds); f {
		case failure:
			githubtest.Refuse(http.StatusBadGateway, "Bad Gateway")(w, r)
			return
		case stall:
			time.Sleep(wait)
		case lostReply:
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		answer := httptest.NewRecorder() // the proxy gives up on a client that has left
		proxy.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/"
}

// rage kills and starts the hub and its workers, whose processes it owns until it
// is calm. A life counts from when the hub listens, so that on a slow machine, too,
// most kills hit work; one in ten is aimed at the start.
func (w *world) rage(ctx context.Context, kills int) {
	defer close(w.calm)
	dice := rand.New(rand.NewPCG(w.seed, 1))
	for ; kills > 0 && ctx.Err() == nil; kills-- {
		life := time.Duration(dice.ExpFloat64() * float64(meanLife))
		if dice.IntN(10) == 0 {
			life /= 20
		} else if !w.listens(ctx) {
			w.t.Error("the hub did not start")
			return
		}
		if w.link != nil && dice.IntN(3) == 0 {
			w.count("relay cuts")
			time.Sleep(life / 3)
			w.link.cut()
			time.Sleep(life / 3)
			w.link.mend()
			life /= 3
		}
		time.Sleep(life)
		w.count("kills")
		w.killAndStart("up")
		// A worker's kill costs its sessions a lease's time, so it lives longer.
		if len(w.workers) > 0 && dice.IntN(5) == 0 {
			w.count("kills of a worker")
			w.workers[dice.IntN(len(w.workers))].killAndStart("worker")
		}
	}
}

func (h *hub) killAndStart(command string) {
	process := h.process
	h.kill()
	if process.ProcessState.Exited() {
		h.t.Errorf("`ratatoskr %s` ended by itself: %v", command, process.ProcessState)
	}
	h.start(command)
}

func (w *world) listens(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if socket, err := net.Dial("tcp", w.addr); err == nil {
			return socket.Close() == nil
		}
	}
	return false
}
