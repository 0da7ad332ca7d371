package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	maxOutputBytes = 50_000
	maxLineBytes   = 256 << 10 // the rest of a longer line is skipped
	sniffBytes     = 8 << 10
)

var errBinary = errors.New("it is a binary file, and only text can be read")

// line is one line of a file. Its text is valid until the next is read.
type line struct {
	number int
	text   []byte
	cut    bool
}

// lineReader reads files of any size in constant memory.
type lineReader struct{ buf *bufio.Reader }

func newLineReader() lineReader { return lineReader{bufio.NewReaderSize(nil, maxLineBytes)} }

// each calls visit for the lines of r until it returns false.
func (lr lineReader) each(ctx context.Context, r io.Reader, visit func(line) bool) error {
	lr.buf.Reset(contextReader{ctx, r})
	start, err := lr.buf.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if bytes.IndexByte(start, 0) >= 0 {
		return errBinary
	}
	for number, inLine := 0, false; ; {
		text, more, err := lr.buf.ReadLine()
		if errors.Is(err, io.EOF) {
			return ctx.Err()
		}
		if err != nil {
			return err
		}
		if !inLine {
			number++
			if !visit(line{number, text, more}) {
				return nil
			}
		}
		inLine = more
	}
}

// contextReader ends a long read when the call is stopped.
type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}

// excerpt returns at most n bytes of text from start on, and marks what is left out.
func excerpt(text []byte, start, n int) string {
	end := min(start+n, len(text))
	s := strings.ToValidUTF8(string(text[start:end]), "\uFFFD")
	if start > 0 {
		s = "[cut] " + s
	}
	if end < len(text) {
		s += " [cut]"
	}
	return s
}

// output gathers lines up to a number and a size.
type output struct {
	text  strings.Builder
	limit int
	lines int
	full  bool // a line was turned away
}

// add reports whether the line fitted.
func (o *output) add(format string, args ...any) bool {
	s := fmt.Sprintf(format, args...)
	o.full = o.full || o.lines >= o.limit || o.text.Len()+len(s) >= maxOutputBytes
	if !o.full {
		o.text.WriteString(s + "\n")
		o.lines++
	}
	return !o.full
}

// bounded returns n if it is positive and at most limit, and otherwise limit.
func bounded(n, limit int) int {
	if n <= 0 {
		return limit
	}
	return min(n, limit)
}
