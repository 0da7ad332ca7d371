package readshell

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/forge"
)

// lookup is one question. The table of them gives dispatch, checks and help.
type lookup struct {
	name  string
	arg   string                // what the argument is
	valid func(arg string) bool // nil when it takes none
	// A lookup asks the forge with run, or the archive with past. A lookup that has both uses past for a range.
	run      func(ctx context.Context, f forge.Forge, a *Answer) error
	past     func(ctx context.Context, past forge.Archive, a *Answer) error
	needsArg bool
}

var lookups = []lookup{
	{name: "log", arg: "branch, tag or range v1..v2", valid: isRefOrRange, run: readLog, past: readRange},
	{name: "branches", run: readBranches},
	{name: "changes", run: readChanges},
	{name: "prs", arg: "number, or branch on plain git", valid: isRef, run: readPullRequests},
	{name: "issues", arg: "number", valid: isNumber, run: readIssues},
	{name: "checks", arg: "PR number, branch or commit", valid: isRef, run: readChecks},
	{name: "tags", past: readTags},
	{name: "diff", arg: "commit or range", valid: isRefOrRange, past: readDiff},
	{name: "blame", arg: "path or path:10-40", valid: isFileAndLines, past: readBlame, needsArg: true},
}

func usage() string {
	forms := make([]string, len(lookups))
	for i, l := range lookups {
		forms[i] = l.name
		if l.needsArg {
			forms[i] += " <" + l.arg + ">"
		} else if l.arg != "" {
			forms[i] += " [" + l.arg + "]"
		}
	}
	return strings.Join(forms, ", ")
}

var (
	isNumber = regexp.MustCompile(`^[1-9][0-9]{0,8}$`).MatchString
	// notInRef is what git allows in no branch name.
	notInRef = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|^[-./]|[./]$`)
)

func isRef(arg string) bool { return len(arg) <= 255 && !notInRef.MatchString(arg) }

func readLog(ctx context.Context, f forge.Forge, a *Answer) error {
	log, err := f.Log(ctx, a.Arg)
	a.Commits = &log
	return err
}

func readBranches(ctx context.Context, f forge.Forge, a *Answer) error {
	branches, err := f.Branches(ctx)
	a.Branches = &branches
	return err
}

func readChanges(ctx context.Context, f forge.Forge, a *Answer) error {
	changes, err := f.Folders(ctx, "openspec/changes")
	changes.Items = slices.DeleteFunc(changes.Items, func(name string) bool { return name == "archive" })
	a.Changes = &changes
	return err
}

func readPullRequests(ctx context.Context, f forge.Forge, a *Answer) error {
	if a.Arg == "" {
		pulls, err := f.PullRequests(ctx)
		a.PullRequests = &pulls
		return err
	}
	pull, err := f.PullRequest(ctx, a.Arg)
	a.PullRequest = &pull
	return err
}

func readIssues(ctx context.Context, f forge.Forge, a *Answer) error {
	if a.Arg == "" {
		issues, err := f.Issues(ctx)
		a.Issues = &issues
		return err
	}
	number, err := strconv.Atoi(a.Arg)
	if err != nil {
		return err
	}
	issue, err := f.Issue(ctx, number)
	a.Issue = &issue
	return err
}

func readChecks(ctx context.Context, f forge.Forge, a *Answer) error {
	checks, err := f.Checks(ctx, a.Arg)
	a.Checks = &checks
	return err
}
