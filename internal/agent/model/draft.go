package model

import (
	"strings"
	"sync"
	"unicode"
)

// Draft is the message that a model is writing. It is safe for concurrent use, and a nil Draft keeps nothing.
type Draft struct {
	mu   sync.Mutex
	text strings.Builder
}

const maxDraftBytes = 64 << 10

// Begin starts a new message.
func (d *Draft) Begin() {
	if d != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.text.Reset()
	}
}

// Add takes the next piece of the message.
func (d *Draft) Add(piece string) {
	if d != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.text.Len() < maxDraftBytes {
			d.text.WriteString(piece)
		}
	}
}

// String returns the whole words so far, without reasoning. It leaves out an unfinished word, because
// half of a secret would pass any scrubbing.
func (d *Draft) String() string {
	d.mu.Lock()
	text := d.text.String()
	d.mu.Unlock()
	return withoutThinking(text[:max(strings.LastIndexFunc(text, endsWord), 0)])
}

func endsWord(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxLatin1 }
