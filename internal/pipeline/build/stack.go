package build

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Layer is another build's change, which is in Base and had not merged.
type Layer struct {
	Work string `json:"work"`
	Head string `json:"head"`
}

// Lower is a build of Order.After, as it stands now.
type Lower struct {
	Build
	Latest store.Session // the latest session of the lower build
	Merged bool
	// Trouble, if set, is why a pull request that was left to the owner cannot be waited for.
	Trouble string
}

// Rests reports whether the build has a finished commit that waits for the owner, or
// for a build before it. Later builds need not wait for its merge.
func (b Build) Rests() bool { return b.Phase == Landing && b.Prepared() && b.Landing.Rests() }

// SameRepo reports whether two builds are in one repository.
func (o Order) SameRepo(other Order) bool { return o.Repo == other.Repo && o.Path == other.Path }

// StackOn returns the state of the builds that come before b. lowers has every build of After, in order.
func (b Build) StackOn(lowers []Lower) landing.Stack {
	stack := landing.Stack{Carries: len(b.Layers) > 0, Changed: b.changedBelow(lowers)}
	for _, lower := range lowers {
		if !lower.Merged {
			stack.Unmerged = append(stack.Unmerged, lower.Latest.ID)
			stack.Held = cmp.Or(stack.Held, lower.whyHeld(lowers))
		}
	}
	return stack
}

// changedBelow names a lower build's session whose finished commit is no longer the commit that Base holds.
func (b Build) changedBelow(lowers []Lower) string {
	for _, lower := range lowers {
		isOutdated := func(layer Layer) bool { return layer.Work == lower.Latest.Work && layer.Head != lower.Head }
		if lower.Phase == Landing && slices.ContainsFunc(b.Layers, isOutdated) {
			return lower.Latest.ID
		}
	}
	return ""
}

func (l Lower) whyHeld(lowers []Lower) string {
	const held = "It is held by session %s (%s), which comes before it and "
	switch s := l.Latest; {
	case s.State == store.Failed || s.State == store.Stopped:
		return fmt.Sprintf(held+"has ended as %s. `!resume %[1]s` lets both go on.", s.ID, s.Title, s.State)
	case l.Trouble != "":
		return fmt.Sprintf(held+"has not merged: %s", s.ID, s.Title, l.Trouble)
	case l.Phase != Landing || l.changedBelow(lowers) != "":
		return fmt.Sprintf(held+"has gone back to work.", s.ID, s.Title)
	}
	return ""
}
