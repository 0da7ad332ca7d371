package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// A conversation is measured in bytes, at the rate of bytes to tokens that the last call has shown. When the
// conversation passes its limit it is made much smaller, because each change forfeits the server's cache.

const (
	// OutputBudget bounds, in bytes, what one message's calls return, and all of a history whose window is unknown.
	OutputBudget = 256 << 10

	replyShare = 4 // the window is this many times what is kept free for a reply
	// Bytes in a token: the first guess, and the bounds on the rate that is measured from a server's counts.
	firstRate, leastRate, mostRate = 3.0, 1.5, 4.0
	framingBytes                   = 80   // around a call's output, or a tool's schema
	pictureBytes                   = 5000 // of text, which take about as many tokens as a picture
	smallValueBytes                = 200  // a value of an input up to this size is never left out

	droppedNote = "[This output was dropped to save room. Call the tool again if you need it.]"
	clippedNote = "\n[Cut here: your window has no room for more. If you need the rest, ask for it in smaller parts.]"
	crowdedNote = "[Cut here: earlier results in this message took the room. If you need this one, ask for it alone.]"
	spareNote   = "> [left out, to fit the model's window]\n"
)

// Window is how many tokens a model takes, as far as that is known. It is safe for concurrent use.
type Window struct {
	Set     int // by the owner, or zero
	learned atomic.Int64
}

func (w *Window) tokens() int {
	if learned := int(w.learned.Load()); learned > 0 && (w.Set == 0 || learned < w.Set) {
		return learned
	}
	return w.Set
}

// Spare is a part of a prompt that may be shortened, by whole lines.
type Spare struct {
	Text    string
	KeepEnd bool // keep the end, as for a history, instead of the start
}

func (s Spare) within(n int) string {
	switch {
	case len(s.Text) <= n:
		return s.Text
	case s.KeepEnd:
		_, tail, _ := strings.Cut(s.Text[len(s.Text)-n:], "\n")
		return spareNote + tail
	}
	return s.Text[:strings.LastIndexByte(s.Text[:n], '\n')+1] + spareNote
}

// fitting is what a run knows of its room, and what it has given up of its prompt.
type fitting struct {
	window    *Window
	rate      float64
	ceiling   int // in bytes, after a refusal
	essential int // bytes that cannot be shortened
	spareRoom int // for each Spare
	notes     string
}

func newFitting(req Request) fitting {
	f := fitting{window: cmp.Or(req.Window, &Window{}), rate: firstRate, spareRoom: len(req.Prompt)}
	f.essential = len(req.System) + len(req.Prompt) + len(req.Pictures)*pictureBytes
	for _, tool := range req.Tools {
		f.essential += len(tool.Name) + len(tool.Description) + len(tool.Schema) + framingBytes
	}
	for _, spare := range req.Spare {
		f.essential -= len(spare.Text)
	}
	return f
}

func (f *fitting) measure(size int, tokens int64) {
	if tokens > 0 {
		f.rate = min(max(float64(size)/float64(tokens), leastRate), mostRate)
	}
}

// learn takes in the refusal of a request. Only a window that the server has stated outlasts the run.
func (f *fitting) learn(size, window int) {
	if window > 0 {
		f.window.learned.Store(int64(window))
	}
	f.ceiling = size * 3 / 4
}

func (r *run[M]) prompt() string {
	prompt := r.Prompt
	for _, spare := range r.Spare {
		if len(spare.Text) > r.spareRoom && r.Shortened != nil {
			r.Shortened()
		}
		prompt = strings.Replace(prompt, spare.Text, spare.within(r.spareRoom), 1)
	}
	return prompt + r.notes
}

// fixed is the size of a request with no history.
func (r *run[M]) fixed() int {
	size := r.essential + len(r.notes)
	for _, spare := range r.Spare {
		size += len(spare.within(r.spareRoom))
	}
	return size
}

func (r *run[M]) size() int {
	size := r.fixed()
	for _, step := range r.history {
		size += step.Size
		for _, call := range step.Calls {
			size += len(call.Output) + framingBytes
		}
	}
	return size
}

func (r *run[M]) limit() int {
	limit := r.fixed() + OutputBudget
	if tokens := r.window.tokens(); tokens > 0 {
		limit = int(float64(tokens-tokens/replyShare) * r.rate)
	}
	return min(limit, cmp.Or(r.ceiling, limit))
}

func (r *run[M]) tooSmall(evidence string) error {
	return &OverflowError{Reason: fmt.Sprintf("the model's window cannot hold its instructions and the task, "+
		"which take about %d tokens (%s); "+
		"ask for less at once, or give the model a larger window", int(float64(r.essential)/mostRate), evidence)}
}

// fit makes the conversation small enough, if it is not: it shortens old calls, then the prompt's
// spare parts, then has the model sum up what it has done, and last cuts what the newest calls returned.
func (r *run[M]) fit(ctx context.Context) error {
	limit := r.limit()
	if r.size() <= limit {
		return nil
	}
	if len(r.Spare) > 0 {
		r.spareRoom = min(r.spareRoom, max(limit-r.essential, 0)/2/len(r.Spare))
	}
	if len(r.history) == 0 {
		return nil
	}
	for i := range r.history {
		r.history[i].Stale = true
	}
	room, old := max(limit-r.fixed(), 0), r.history[:len(r.history)-1]
	newest := &r.history[len(old)]
	clipOutputs(newest.Calls, max(room/2, smallValueBytes))
	record := transcript(old)

	excess := r.size() - r.fixed() - room/2
	for i := 0; i < len(old) && excess > 0; i++ {
		excess -= old[i].abridge() + old[i].dropOutputs()
	}
	if excess > room/4 {
		excess -= newest.abridge()
	}
	if excess > room/4 && len(old) > 0 {
		return r.sumUp(ctx, record, room)
	}
	return nil
}

// sumUp puts the model's own notes in the place of all but the newest message.
func (r *run[M]) sumUp(ctx context.Context, record string, room int) error {
	noteBytes := max(room/5, smallValueBytes)
	step, err := r.call(ctx, Conversation[M]{NoTools: true, Prompt: r.prompt() + "\n\n# What you have done so far\n" +
		prose.Quote(prose.Ends(record, room*3/4)) + fmt.Sprintf("\n\n# Your window is full\n"+
		"The record above is about to be dropped. The task before it stays, so do not repeat that. "+
		"Call no tool and do not answer the task. Write notes from which you can go on, in at most %d words: what is done, "+
		"what you have learned, with exact names and paths, and what is left. "+
		"Keep what still matters of any earlier notes.", noteBytes/8)})
	if err != nil {
		return err
	}
	notes := cmp.Or(withoutThinking(step.Text), prose.Ends(record, noteBytes))
	r.notes = "\n\n# Your notes on the work so far\nYour window was full, so these stand for your earlier calls. " +
		"What you changed is still in place; go on from here.\n" + prose.Quote(prose.Clip(notes, noteBytes))
	r.history = r.history[len(r.history)-1:]
	return nil
}

func transcript[M any](steps []Step[M]) string {
	var b strings.Builder
	for _, step := range steps {
		if step.Text != "" {
			fmt.Fprintf(&b, "You said: %s\n", prose.Clip(step.Text, 2000))
		}
		for _, call := range step.Calls {
			fmt.Fprintf(&b, "%s %s\n", call.Name, prose.Line(string(call.Input), 300))
			if call.Output == droppedNote || call.Output == crowdedNote {
				b.WriteString("[result dropped]\n")
			} else {
				fmt.Fprintf(&b, "%s\n", prose.Ends(call.Output, 2000))
			}
		}
	}
	return b.String()
}

// clipOutputs holds what calls returned to room bytes in all.
func clipOutputs(calls []Call, room int) {
	for i, call := range calls {
		switch {
		case len(call.Output) <= room+len(clippedNote):
		case room == 0:
			calls[i].Output = crowdedNote
		default:
			head := prose.Head(call.Output, room)
			if end := strings.LastIndexByte(head, '\n'); end > room/2 { // half a line would pass for a whole one
				head = head[:end]
			}
			calls[i].Output = head + clippedNote
		}
		room = max(0, room-len(call.Output))
	}
}

// dropOutputs returns the bytes that it has saved.
func (s *Step[M]) dropOutputs() (saved int) {
	for i, call := range s.Calls {
		if gain := len(call.Output) - len(droppedNote); gain > 0 {
			s.Calls[i].Output, saved = droppedNote, saved+gain
		}
	}
	return saved
}

// abridge leaves out the long values of the calls' inputs, and returns the bytes that it has saved.
func (s *Step[M]) abridge() (saved int) {
	for i, call := range s.Calls {
		var values map[string]json.RawMessage
		if len(call.Input) <= smallValueBytes || json.Unmarshal(call.Input, &values) != nil {
			continue
		}
		for name, value := range values {
			if len(value) > smallValueBytes {
				values[name] = fmt.Appendf(nil, `"[The call ran with %d bytes here, which are no longer shown.]"`, len(value))
			}
		}
		if short, err := json.Marshal(values); err == nil && len(short) < len(call.Input) {
			s.Calls[i].Input, s.Calls[i].Abridged, saved = short, true, saved+len(call.Input)-len(short)
		}
	}
	s.Size -= saved
	return saved
}
