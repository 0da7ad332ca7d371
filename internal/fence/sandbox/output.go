package sandbox

import (
	"fmt"
	"strings"
)

const defaultMaxOutput = 30_000

// output keeps the start and the end of a stream, where commands say what they
// set out to do and how it went, in memory that does not grow with the stream.
type output struct {
	limit      int
	head, tail []byte
	total      int64
}

func newOutput(limit int) *output {
	if limit <= 0 {
		limit = defaultMaxOutput
	}
	return &output{limit: limit}
}

func (o *output) Write(p []byte) (int, error) {
	o.total += int64(len(p))
	n := min(len(p), o.limit/2-len(o.head))
	o.head = append(o.head, p[:n]...)
	o.tail = append(o.tail, p[n:]...)
	if len(o.tail) > o.limit {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-(o.limit-len(o.head)):]...)
	}
	return len(p), nil
}

// String is valid UTF-8, whatever was printed and wherever the cut falls.
func (o *output) String() string {
	tail, note := o.tail, ""
	if cut := o.total - int64(o.limit); cut > 0 {
		tail = tail[len(tail)-(o.limit-len(o.head)):]
		note = fmt.Sprintf("\n[%d bytes of output cut]\n", cut)
	}
	return strings.ToValidUTF8(string(o.head)+note+string(tail), "\uFFFD")
}
