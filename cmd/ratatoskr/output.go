package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
)

// errReported ends a command with status 1 when its output has said why.
var errReported = errors.New("failed")

// reporting is the flag of every command that reports.
type reporting struct {
	JSON bool `help:"Print JSON."`
}

func (r reporting) print(report fmt.Stringer) error {
	if r.JSON {
		return json.NewEncoder(os.Stdout).Encode(report)
	}
	_, err := fmt.Println(printable(strings.TrimRight(report.String(), "\n")))
	return err
}

// printable keeps text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case r < ' ' && r != '\n' && r != '\t', r >= 0x7f && r <= 0x9f:
			return '\uFFFD'
		}
		return r
	}, text)
}
