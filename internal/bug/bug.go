// Package bug confines a panic to the piece of work that caused it.
//
// Work is stored before it runs, so a panic that ended the hub would end it again
// at every start.
package bug

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Guard turns a panic in fn into an error, and writes the stack to the hub's log.
func Guard(fn func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			slog.Error("a bug in Ratatoskr", "panic", p, "stack", string(debug.Stack()))
			err = fmt.Errorf("a bug in Ratatoskr (%v); please report it, with the stack from the hub's log", p)
		}
	}()
	return fn()
}
