package openspec

import (
	"maps"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const (
	added    = "## ADDED Requirements\n\n"
	modified = "## MODIFIED Requirements\n\n"
	removed  = "## REMOVED Requirements\n\n"
	renamed  = "## RENAMED Requirements\n\n"
	scenario = "#### Scenario: A full cart\n- **WHEN** it is full\n- **THEN** it says so\n\n"
	schema   = "schema: spec-driven\n"
	absent   = "(no such file)"
)

func requirement(name string) string {
	return "### Requirement: " + name + "\nThe shop SHALL do it.\n\n" + scenario
}

func renaming(from, to string) string {
	return "- FROM: `### Requirement: " + from + "`\n- TO: `### Requirement: " + to + "`\n\n"
}

func windows(text string) string { return bom + strings.ReplaceAll(text, "\n", "\r\n") }

var (
	cartSpec = "# Cart\n\n## Purpose\nVisitors collect what they want to buy, and pay for all of it at once.\n\n" +
		"## Requirements\n\n" +
		requirement("Cart size") + requirement("Wish list") + requirement("Basket total") + "## Notes\nKept.\n"
	expiry    = added + requirement("Expiry")
	removeAll = removed + "### Requirement: Cart size\n### Requirement: Wish list\n### Requirement: Basket total\n"

	guideExample = Guide[strings.Index(Guide, added):strings.Index(Guide, "An added or")]
)

// A sample is a change to the capability whose spec is cartSpec.
type sample struct {
	delta string
	files testenv.Files // in the change's folder, over the usual ones
	says  string        // in a problem; empty for a valid change
}

// repository holds the sample as the change id, to a capability of that name.
func (s sample) repository(id string) testenv.Files {
	change := testenv.Files{"proposal.md": "## Why\nCarts.\n", "tasks.md": "## 1. Cart\n- [ ] 1.1 Add it\n"}
	if s.delta != "" {
		change["specs/"+id+"/spec.md"] = s.delta
	}
	maps.Copy(change, s.files)
	files := testenv.Files{"openspec/specs/" + id + "/spec.md": cartSpec}
	for name, content := range change {
		if content != absent {
			files["openspec/changes/"+id+"/"+name] = content
		}
	}
	return files
}

func with(name, content string) testenv.Files { return testenv.Files{name: content} }

// agreed are the changes on which OpenSpec's own tool gives the same verdict.
var agreed = map[string]sample{
	"added":             {delta: expiry},
	"guide":             {delta: guideExample},
	"crlf-and-bom":      {delta: windows(guideExample), files: with("tasks.md", windows("- [ ] Do it\n"))},
	"bare-cr":           {delta: strings.ReplaceAll(expiry, "\n", "\r")},
	"any-letter-case":   {delta: "## added requirements\n###requirement: Expiry ##\nIt MUST.\n" + scenario},
	"two-sections":      {delta: expiry + added + requirement("Other")},
	"removed-as-list":   {delta: removed + "- `### Requirement: Wish list`\n"},
	"rename-and-modify": {delta: renamed + renaming("Cart size", "Limit") + modified + requirement("Limit")},
	"already-applied":   {delta: added + requirement("Wish list")},
	"code-is-no-delta":  {delta: expiry + "````md\n```\n" + expiry + "```\n````\n"},
	"only-a-label":      {delta: added + "### Requirement: A\n**Rule**: It MUST.\n" + scenario},
	"plain-scenario":    {delta: added + "### Requirement: A\nIt MUST.\n#### Any title\nSteps."},
	"new-capability":    {files: with("specs/shop/pay/spec.md", expiry)},
	"with-a-purpose": {files: with("specs/ship/spec.md",
		"# Ship\n## Purpose\n"+strings.Repeat("Parcels arrive. ", 4)+"\n"+expiry)},
	"purpose-to-do":    {files: with("specs/tax/spec.md", "## Purpose\nTBD "+strings.Repeat("later ", 10)+"\n"+expiry)},
	"purpose-indented": {files: with("specs/vat/spec.md", "## Purpose\n    ### Requirement: Quoted\n"+expiry)},
	"notes-in-specs":   {delta: expiry, files: with("specs/README.md", "Notes.\n")},
	"skip-specs":       {files: with(settingsFile, schema+"created: 2026-01-02\nskip_specs: true\n")},
	"retire":           {delta: removeAll, files: with(settingsFile, schema+"retire_capabilities: true\n")},
	"ungrouped-tasks":  {delta: expiry, files: with("tasks.md", "- [ ] 1.1 A\n* [x] 1.1 B\n")},

	"no-delta":         {says: "no delta"},
	"empty-delta":      {delta: "\n", says: "changes no requirement"},
	"empty-section":    {delta: added, says: "changes no requirement"},
	"no-section":       {delta: requirement("A"), says: "no delta section"},
	"other-section":    {delta: expiry + "## Notes\n" + requirement("A"), says: "no delta section"},
	"all-in-code":      {delta: "```\n" + expiry + "```\n", says: "changes no requirement"},
	"no-scenario":      {delta: added + "### Requirement: A\nIt MUST.\n", says: "no scenario"},
	"empty-scenario":   {delta: added + "### Requirement: A\nIt MUST.\n#### Scenario: B\n\n", says: "no scenario"},
	"shallow-scenario": {delta: strings.Replace(expiry, "####", "###", 1), says: "no scenario"},
	"no-shall":         {delta: strings.Replace(expiry, "SHALL", "shall", 1), says: "SHALL or MUST"},
	"no-shall-crlf":    {delta: windows(strings.Replace(expiry, "SHALL", "SHALLOW", 1)), says: "spec.md:3: "},
	"shall-in-heading": {delta: added + "### Requirement: It SHALL\n" + scenario, says: "SHALL or MUST"},
	"shall-in-code":    {delta: added + "### Requirement: A\n~~~\nMUST\n~~~\n" + scenario, says: "SHALL or MUST"},
	"shall-in-label": {delta: added + "### Requirement: A\n**Rule**: MUST\nIt may.\n" + scenario,
		says: "SHALL or MUST"},
	"added-twice": {delta: expiry + requirement("Expiry"), says: "again under ADDED"},
	"removed-twice": {delta: removed + strings.Repeat("### Requirement: Wish list\n", 2),
		says: "again under REMOVED"},
	"added-and-removed": {delta: added + requirement("Wish list") + removed + "### Requirement: Wish list\n",
		says: "again"},
	"modifies-old-name": {delta: renamed + renaming("Cart size", "Limit") + modified + requirement("Cart size"),
		says: "new name"},
	"renames-to-added": {delta: expiry + renamed + renaming("Cart size", "Expiry"), says: "again"},
	"half-a-rename":    {delta: expiry + renamed + "- FROM: ### Requirement: Cart size\n", says: "half written"},
	"loses-a-scenario": {delta: modified + strings.Replace(requirement("Cart size"), "A full", "Another", 1),
		says: "would lose"},
	"no-capability":       {delta: expiry, files: with("specs/spec.md", expiry), says: "move it"},
	"misnamed-delta":      {delta: expiry, files: with("specs/pay/delta.md", expiry), says: "move it"},
	"skip-with-delta":     {delta: expiry, files: with(settingsFile, schema+"skip_specs: true\n"), says: "has files"},
	"skip-with-no-schema": {files: with(settingsFile, "skip_specs: true\n"), says: "no known schema"},
	"skip-yes":            {files: with(settingsFile, schema+"skip_specs: yes\n"), says: "neither"},
	"skip-with-bad-date":  {files: with(settingsFile, schema+"skip_specs: true\ncreated: today\n"), says: "no date"},
	"tasks-with-no-boxes": {delta: expiry, files: with("tasks.md", "- Do it\n- [x](a link)\n"), says: "no task"},
	"task-in-wrong-group": {delta: expiry, files: with("tasks.md", "## 1. A\r\n- [ ] 2.1 B\r\n"), says: "tasks.md:2: "},
	"task-number-twice": {delta: expiry, files: with("tasks.md", "## 1. A\n- [ ] 1.1 B\n- [ ] 1.1 C\n"),
		says: "its own number"},
}

// stricter are the changes that the tool accepts and Validate refuses on
// purpose, because they could not be built, or archived as their author meant.
var stricter = map[string]sample{
	"no-proposal":         {delta: expiry, files: with("proposal.md", absent), says: "proposal.md: it is missing"},
	"blank-proposal":      {delta: expiry, files: with("proposal.md", windows("\n")), says: "or empty"},
	"no-tasks":            {delta: expiry, files: with("tasks.md", absent), says: "tasks.md: it is missing"},
	"tasks-as-prose":      {delta: expiry, files: with("tasks.md", "Do it.\n"), says: "no task"},
	"modifies-no-spec":    {files: with("specs/unknown/spec.md", modified+requirement("A")), says: "not in"},
	"modifies-unknown":    {delta: modified + requirement("cart size"), says: `"Cart size"`},
	"removes-unknown":     {delta: removed + "### Requirement: A\n", says: "not in"},
	"renames-unknown":     {delta: renamed + renaming("A", "B"), says: "not in"},
	"renames-to-existing": {delta: renamed + renaming("Cart size", "Wish list"), says: "already has"},
	"renames-in-a-chain":  {delta: renamed + renaming("Cart size", "A") + renaming("A", "B"), says: "again"},
	"adds-existing":       {delta: added + requirement("wish list"), says: "already has"},
	"removes-all":         {delta: removeAll, says: "retire_capabilities"},
	"stray-heading":       {delta: expiry + "### Notes\nText.\n", says: "is no requirement"},
	"empty-heading":       {delta: expiry + "#### \nSteps.\n", says: "no text"},
	"heading-in-renamed":  {delta: expiry + renamed + "### Requirement: A\n", says: "FROM"},
	"open-code-block":     {delta: expiry + "```\n", says: "never ends"},
	"hidden-delta":        {delta: expiry, files: with("specs/.pay/spec.md", expiry), says: "move it"},
	"broken-settings":     {delta: expiry, files: with(settingsFile, "["), says: "not valid YAML"},
}
