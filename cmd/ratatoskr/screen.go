package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// maxTyped is the line length at which x/term silently stops taking keys.
const maxTyped = 4096

var errCut = fmt.Errorf("a typed line is cut at %d characters; "+
	"send long text with `ratatoskr say -`, which reads standard input", maxTyped)

// screen is a terminal with line editing, where answers do not garble what is
// being typed, or else plain input and output.
type screen struct {
	io.Writer
	readLine func() (string, error)
	restore  *term.State
}

// openScreen opens standard input and output. Plain input is not read beyond limit, the size of one message.
func openScreen(prompt string, limit int) (*screen, error) {
	fd := int(os.Stdin.Fd())
	if !term.IsTerminal(fd) {
		return plainScreen(os.Stdin, limit), nil
	}
	restore, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	t := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stdout}, prompt)
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = t.SetSize(width, height) // SetSize fails only if the screen is gone
	}
	t.SetBracketedPasteMode(true)
	return &screen{Writer: t, readLine: t.ReadLine, restore: restore}, nil
}

func plainScreen(input io.Reader, limit int) *screen {
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, limit+len("\\\r\n"))
	joined := 0 // bytes of the message in earlier lines
	return &screen{Writer: os.Stdout, readLine: func() (string, error) {
		if !lines.Scan() && !errors.Is(lines.Err(), bufio.ErrTooLong) {
			return "", cmp.Or(lines.Err(), io.EOF)
		}
		line := strings.TrimRight(lines.Text(), "\r")
		if errors.Is(lines.Err(), bufio.ErrTooLong) || joined > limit {
			return "", tooLong(limit)
		}
		joined += len(line)
		if !strings.HasSuffix(line, `\`) {
			joined = 0
		}
		return line, nil
	}}
}

func tooLong(limit int) error {
	return fmt.Errorf("the message has more than %d bytes, which is limits.message_bytes; send it in parts", limit)
}

func (s *screen) interactive() bool { return s.restore != nil }

func (s *screen) close() {
	if t, ok := s.Writer.(*term.Terminal); ok {
		t.SetBracketedPasteMode(false)
		_ = term.Restore(int(os.Stdin.Fd()), s.restore) // there is nothing left to try
		fmt.Println()
	}
}

// readMessage reads one message, which may have several lines. Pasted lines are joined as they are. A typed
// line that ends in a backslash continues on the next line, and loses the backslash.
func (s *screen) readMessage() (string, error) {
	var lines []string
	var fault error
	for more := true; more; {
		line, err := s.readLine()
		switch {
		case errors.Is(err, term.ErrPasteIndicator):
			lines = append(lines, line)
		case errors.Is(err, io.EOF) && lines != nil && !s.interactive():
			more = false
		case err != nil:
			return "", err
		default:
			if s.interactive() && utf8.RuneCountInString(line) == maxTyped {
				fault = errCut
			}
			line, more = strings.CutSuffix(line, `\`)
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n"), fault
}
