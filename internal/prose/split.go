package prose

import "strings"

// maxFence bounds the line that reopens a code block, so that every part has
// room for text.
const maxFence = 64

// Fence follows the code blocks of Markdown text, line by line.
type Fence struct {
	opener string // the line that opened the current block
	mark   string // its backticks or tildes
}

// Open reports whether the lines so far end inside a code block.
func (f *Fence) Open() bool { return f.mark != "" }

// Feed takes the next line.
func (f *Fence) Feed(line string) {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return
	}
	info := strings.TrimLeft(line, line[:1])
	mark := line[:len(line)-len(info)]
	switch {
	case !f.Open() && !strings.Contains(info, "`"):
		f.opener, f.mark = line, mark
	case f.Open() && info == "" && strings.HasPrefix(mark, f.mark):
		*f = Fence{}
	}
}

// Split cuts text into parts of at most limit bytes, which must be 512 or more.
// It cuts between lines where it can. A code block that spans a cut is closed
// before it and opened again after it.
func Split(text string, limit int) []string {
	if len(text) <= limit {
		return []string{text}
	}
	var (
		parts []string
		part  strings.Builder
		fence Fence
	)
	room := limit - (maxFence + 1) // keep space for a closing fence
	flush := func() {
		done := strings.TrimSuffix(part.String(), "\n")
		part.Reset()
		if fence.Open() {
			done += "\n" + Head(fence.mark, maxFence)
			part.WriteString(Head(fence.opener, maxFence) + "\n")
		}
		parts = append(parts, done)
	}
	for line := range strings.Lines(text) {
		if part.Len() > maxFence+1 && part.Len()+len(line) > room {
			flush()
		}
		rest := line
		for part.Len()+len(rest) > room {
			head := Head(rest, room-part.Len())
			if i := strings.LastIndexByte(head, ' '); i > len(head)/2 {
				head = head[:i+1]
			}
			part.WriteString(head)
			rest = rest[len(head):]
			flush()
		}
		part.WriteString(rest)
		fence.Feed(line)
	}
	if strings.TrimSpace(part.String()) != "" {
		parts = append(parts, part.String())
	}
	return parts
}
