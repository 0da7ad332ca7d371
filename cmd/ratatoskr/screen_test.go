package main

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"

	"golang.org/x/term"
)

func typing(keys string) *screen {
	keyboard := bufio.NewReadWriter(bufio.NewReader(strings.NewReader(keys)), bufio.NewWriter(io.Discard))
	terminal := term.NewTerminal(keyboard, "> ")
	return &screen{Writer: terminal, readLine: terminal.ReadLine, restore: &term.State{}}
}

func TestALineThatTheTerminalCutsIsRefused(t *testing.T) {
	long := strings.Repeat("x", maxTyped+1)
	s := typing(long + "\r" + "short\r" + "\x1b[200~" + long + "\x1b[201~\r\r")
	if _, err := s.readMessage(); !errors.Is(err, errCut) {
		t.Errorf("a typed line gave %v", err)
	}
	for _, want := range []string{"short", long} {
		if got, err := s.readMessage(); strings.TrimSpace(got) != want || err != nil {
			t.Errorf("got %d bytes and %v, want %d", len(got), err, len(want))
		}
	}
}

func TestOnlyATypedBackslashJoinsLines(t *testing.T) {
	s := typing("one\\\rtwo\r" + "\x1b[200~make \\\r  test\r\x1b[201~\r")
	for _, want := range []string{"one\ntwo", "make \\\n  test"} {
		if got, err := s.readMessage(); strings.TrimSpace(got) != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestAPipeMayEndInABackslash(t *testing.T) {
	s := plainScreen(strings.NewReader("one\\\ntwo\\\n"), 100)
	if got, err := s.readMessage(); got != "one\ntwo" || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
	if _, err := s.readMessage(); !errors.Is(err, io.EOF) {
		t.Errorf("the end gave %v", err)
	}
}

func TestAPipeIsLimitedForEachMessage(t *testing.T) {
	s := plainScreen(strings.NewReader("12345\r\n12\\\n45\n12345\n123456789\n"), 5)
	for _, want := range []string{"12345", "12\n45", "12345"} {
		if got, err := s.readMessage(); got != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
	if _, err := s.readMessage(); err == nil || !strings.Contains(err.Error(), "message_bytes") {
		t.Errorf("a long line gave %v", err)
	}
}
