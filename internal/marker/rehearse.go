package marker

import (
	"cmp"
	"errors"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Name is the marker's own words, whichever spelling was used, or "" if there is no such marker.
func (cmd *Command) Name() string {
	if cmd.row == nil {
		return ""
	}
	return cmd.row.name()
}

// Args are as in Call, for a command with no Fault.
func (cmd *Command) Args() []string { return cmd.args }

// WaitsForOwner reports whether the command would become a request for the owner's approval.
func (cmd *Command) WaitsForOwner(c Caller) bool {
	return cmd.Fault == nil && cmd.row.waitsForOwner(Call{c, cmd.args})
}

// Rehearse returns why the command would be refused, and leaves no trace.
func (cmd *Command) Rehearse(tx *store.Tx, c Caller) error {
	if err := cmd.check(c); err != nil {
		return err
	}
	return cmd.row.rehearse(tx, Call{c, cmd.args})
}

var errRehearsed = errors.New("rehearsed")

func (r *row) rehearse(tx *store.Tx, call Call) error {
	err := tx.Try(func() error { return cmp.Or(r.Run(tx, call), errRehearsed) })
	if errors.Is(err, errRehearsed) {
		return nil
	}
	return err
}
