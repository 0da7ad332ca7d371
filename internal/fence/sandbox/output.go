package sandbox

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

const (
	defaultMaxOutput = 30_000
	recentBytes      = 2048
	lineBytes        = 200
)

// output keeps the start and the end of a stream, where commands say what they
// set out to do and how it went, in memory that does not grow with the stream.
type output struct {
	limit   int
	secrets secrets

	mu         sync.Mutex
	head, tail []byte
	total      int64
	held       []byte // the end of the stream, while it may be the start of a secret
	recent     []byte // enough of the end for its last line
}

func newOutput(limit int, secrets ...string) *output {
	if limit <= 0 {
		limit = defaultMaxOutput
	}
	return &output{limit: limit, secrets: newSecrets(secrets)}
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.secrets) == 0 {
		o.keep(p)
		return len(p), nil
	}
	text := slices.Concat(o.held, p)
	o.secrets.blank(text)
	safe := len(text) - o.secrets.begun(text)
	o.keep(text[:safe])
	o.held = text[safe:]
	return len(p), nil
}

func (o *output) keep(p []byte) {
	o.recent = append(o.recent, p[max(len(p)-recentBytes, 0):]...)
	o.recent = o.recent[max(len(o.recent)-recentBytes, 0):]
	o.total += int64(len(p))
	n := min(len(p), o.limit/2-len(o.head))
	o.head = append(o.head, p[:n]...)
	p = p[n:]
	if len(p) == 0 {
		return
	}
	// The tail is made once, with room to spare, and its end moves to the front when it is full.
	wanted := o.limit - len(o.head)
	if o.tail == nil {
		o.tail = make([]byte, 0, wanted+wanted/4)
	}
	p = p[max(len(p)-wanted, 0):]
	if len(o.tail)+len(p) > cap(o.tail) {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-(wanted-len(p)):]...)
	}
	o.tail = append(o.tail, p...)
}

// String returns the output of a stream that has ended. The result is valid UTF-8, whatever was
// printed and wherever the cut falls.
func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.keep(o.held)
	o.held = nil
	tail, note := o.tail, ""
	if cut := o.total - int64(o.limit); cut > 0 {
		tail = tail[len(tail)-(o.limit-len(o.head)):]
		note = fmt.Sprintf("\n[%d bytes of output cut]\n", cut)
	}
	return strings.ToValidUTF8(string(o.head)+note+string(tail), "\uFFFD")
}

// escape matches what a program sends a terminal for colours and movement.
var escape = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// lastLine is the last line that is not blank, as a terminal would show it.
func (o *output) lastLine() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := strings.TrimSpace(escape.ReplaceAllString(strings.ToValidUTF8(string(o.recent), ""), ""))
	return prose.Line(text[strings.LastIndexAny(text, "\r\n")+1:], lineBytes)
}

// report calls progress with each new last line, at most once a second, and never after stop returns.
func (o *output) report(progress func(string)) (stop func()) {
	if progress == nil {
		return func() {}
	}
	told := ""
	return every(time.Second, func() {
		if line := o.lastLine(); line != told {
			told = line
			progress(line)
		}
	})
}

// every calls fn at an interval, until stop, which waits for a call that is under way.
func every(interval time.Duration, fn func()) (stop func()) {
	quit := make(chan struct{})
	var calls sync.WaitGroup
	calls.Go(func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-quit:
				return
			case <-tick:
				fn()
			}
		}
	})
	return func() {
		close(quit)
		calls.Wait()
	}
}
