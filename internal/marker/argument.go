package marker

import (
	"errors"
	"regexp"
	"strings"
)

var errUnclosed = errors.New("its code block is not closed")

var (
	fenceLine = regexp.MustCompile("^(`{3,}|~{3,})([^`]*)$")
	// fenceAtEnd opens a block on the marker's own line.
	fenceAtEnd = regexp.MustCompile("^[^`]*[ \t](```+[a-z]*)$")
)

// blocks follows code blocks line by line. Unlike Markdown it lets a fence with a language
// open a block inside another, since that is how models write a task that holds code.
type blocks struct {
	mark  string // the fence of the outermost block
	depth int
}

// feed reports whether line is a fence.
func (b *blocks) feed(line string) bool {
	fence := fenceLine.FindStringSubmatch(strings.TrimSpace(line))
	switch {
	case fence == nil, b.depth > 0 && !strings.HasPrefix(fence[1], b.mark):
		return false
	case b.depth == 0:
		b.mark, b.depth = fence[1], 1
	case fence[2] != "":
		b.depth++
	default:
		b.depth--
	}
	return true
}

// cutArgument ends an agent's marker at the first blank line outside a code block, or at the
// end of a block that is the whole last argument. rest is the agent's answer.
func (r *row) cutArgument(text string) (marker, rest string, err error) {
	first, later, _ := strings.Cut(text, "\n")
	var open blocks
	opener := fenceAtEnd.FindStringSubmatch(strings.TrimSpace(first))
	if opener != nil {
		open.feed(opener[1])
	} else if r.needsText(text[:len(first)]) && fenceLine.MatchString(firstLine(later)) {
		later = strings.TrimLeft(later, " \t\r\n") // a blank line may lead the block
	}
	end := len(text) - len(later)
	lastFence := 0
	for line := range strings.Lines(later) {
		if open.depth == 0 && strings.TrimSpace(line) == "" {
			break
		}
		end += len(line)
		if open.feed(line) {
			lastFence = end
		}
	}
	if open.depth > 0 {
		return text, "", errUnclosed
	}
	if args := r.split(r.after(text[:max(lastFence, len(first))])); lastFence > 0 && len(args) > 0 {
		if _, whole := unfenced(args[len(args)-1]); whole {
			end = lastFence
		}
	}
	return text[:end], strings.TrimSpace(text[end:]), nil
}

// needsText reports whether a marker's first line lacks an argument that it must have.
func (r *row) needsText(line string) bool { return r.split(r.after(line)) == nil }

// after returns what follows r's own words in a marker.
func (r *row) after(marker string) string {
	for _, words := range r.names {
		if rest, ok := cutWords(marker[1:], words); ok {
			return rest
		}
	}
	return ""
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(line)
}

// unfenced returns the content of an argument that is one code block, and any other argument as it is.
func unfenced(argument string) (content string, wasBlock bool) {
	opener, body, _ := strings.Cut(argument, "\n")
	var open blocks
	if !open.feed(opener) {
		return argument, false
	}
	at := 0
	for line := range strings.Lines(body) {
		open.feed(line)
		if open.depth == 0 {
			if strings.TrimSpace(body[at+len(line):]) != "" {
				break
			}
			return strings.TrimSpace(body[:at]), true
		}
		at += len(line)
	}
	return argument, false
}
