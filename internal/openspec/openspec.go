// Package openspec checks and archives changes in the OpenSpec format, with no
// need for its command-line tool.
//
// A change is the folder openspec/changes/<id>: a proposal, a list of tasks, and
// a delta for each capability whose spec under openspec/specs it alters.
//
// Validate follows the tool's strict rules, and adds its own so that a valid
// change can be built and archived: it has a proposal and tasks, and its deltas
// apply to the specs as they are. Archive takes only a valid change. Links are
// never followed.
package openspec

import (
	"fmt"
	"regexp"
	"sync"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

const (
	changesDir = "openspec/changes"
	archiveDir = "openspec/changes/archive"
	specsDir   = "openspec/specs"
)

// Guide tells an agent how to write a change that Validate accepts.
const Guide = `An OpenSpec change is these files in its folder:

- proposal.md, with the sections "## Why", "## What Changes" and "## Impact".
- tasks.md, with groups such as "## 1. Storage" that hold tasks such as "- [ ] 1.1 Add the table". ` +
	`A task's number is unique, and starts with its group's.
- specs/<capability>/spec.md, a delta for each capability that changes. ` +
	`Use the capability's folder name under openspec/specs/, or a new one in kebab-case.
- design.md, only if a technical choice needs explaining.

A delta has one or more of these sections, and no other headings inside them:

## ADDED Requirements

### Requirement: Cart expiry
The shop SHALL empty a cart that has not changed for 30 days.

#### Scenario: An old cart
- **WHEN** a visitor returns after 31 days
- **THEN** the cart is empty

## MODIFIED Requirements

### Requirement: Cart size
A cart MUST hold at most 50 items.

#### Scenario: A full cart
- **WHEN** a visitor adds a 51st item
- **THEN** the shop refuses it

## REMOVED Requirements

### Requirement: Wish list
**Reason**: The cart replaces it.

## RENAMED Requirements

- FROM: ### Requirement: Basket total
- TO: ### Requirement: Cart total

An added or modified requirement says SHALL or MUST in the text under its heading, ` +
	`and has at least one scenario with steps. MODIFIED, REMOVED and FROM take the exact name ` +
	`of a requirement in openspec/specs/<capability>/spec.md; anything else is ADDED. ` +
	`MODIFIED replaces the whole requirement, so repeat each of its scenarios by name, ` +
	`and use the new name if you also rename it. ` +
	`Start the delta of a new capability with "## Purpose" and a sentence or two on what it is for.

If no behaviour changes, write no delta, but a file .openspec.yaml with the lines ` +
	`"schema: spec-driven" and "skip_specs: true". To remove all of a capability's requirements, ` +
	`that file needs the same schema line and "retire_capabilities: true".`

// pattern compiles on first use, because most runs of the program read no change.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var kebabCase = pattern(`^[a-z0-9]+(?:-[a-z0-9]+)*$`)

// CheckID says why id cannot name a change, if so. A valid id is safe in a
// path and in a branch's name.
func CheckID(id string) error {
	switch {
	case len(id) > 64 || !kebabCase().MatchString(id):
		return fmt.Errorf("%q is no change id: "+
			"use up to 64 lower-case letters, digits and single hyphens, as in add-cart", prose.Line(id, 80))
	case id == "archive":
		return fmt.Errorf("%q is the folder of finished changes: choose another id", id)
	}
	return nil
}
