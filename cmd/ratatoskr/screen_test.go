package main

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"

	"golang.org/x/term"
)

func TestALineThatTheTerminalCutsIsRefused(t *testing.T) {
	long := strings.Repeat("x", maxTyped+1)
	keys := long + "\r" + "short\r" + "\x1b[200~" + long + "\x1b[201~\r"
	terminal := term.NewTerminal(bufio.NewReadWriter(bufio.NewReader(strings.NewReader(keys+"\r")), bufio.NewWriter(io.Discard)), "> ")
	s := &screen{Writer: terminal, readLine: terminal.ReadLine, restore: &term.State{}}
	if _, err := s.readMessage(); !errors.Is(err, errCut) {
		t.Errorf("a typed line gave %v", err)
	}
	for _, want := range []string{"short", long} {
		if got, err := s.readMessage(); strings.TrimSpace(got) != want || err != nil {
			t.Errorf("got %d bytes and %v, want %d", len(got), err, len(want))
		}
	}
}
