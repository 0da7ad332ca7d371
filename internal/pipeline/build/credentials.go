package build

import "cmp"

// Withheld says that a commit changes the inputs of a set-up that has credentials.
// The build waits until the owner has allowed it.
type Withheld struct {
	Commit string   `json:"commit"`
	Inputs []string `json:"inputs"` // the changed paths
}

func (o Withheld) apply(t *transition) { t.Withheld = cmp.Or(t.Withheld, &o) }

// Allowed is the owner's yes to what is Withheld.
type Allowed struct{}

func (Allowed) apply(t *transition) {
	t.Allowed, t.Withheld = t.Withheld.Commit, nil
	t.log("", "the set-up of %.12s gets its credentials", t.Allowed)
}

// WaitsForOwner reports whether an open question or withheld credentials keep every role from starting.
func (b Build) WaitsForOwner() bool { return b.OpenQuestion() != 0 || b.Withheld != nil }
