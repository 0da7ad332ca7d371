package sessions

import (
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
)

// abilities says what a session of a type can do, from its settings and not from its description.
func abilities(t config.SessionType) string {
	place := t.Repo
	if place == "" && t.Workdir != "" {
		place = "its own folder"
	}
	switch {
	case build.Mode(t.Pipeline) == build.PlanOnly:
		return "writes a reviewed plan for " + place + "; builds nothing"
	case build.Mode(t.Pipeline) == build.ReviewPlan:
		return "judges a plan for " + place + "; builds nothing"
	case t.Writes:
		return "builds and checks code in " + place + ", up to a pull request"
	}
	has := func(tools ...string) bool {
		return slices.ContainsFunc(tools, func(tool string) bool { return slices.Contains(t.Tools, tool) })
	}
	var reads []string
	if has("Read", "Grep", "Glob") && place != "" {
		reads = append(reads, place)
	}
	if has("Read", "Grep", "Glob") && len(t.AlsoReads) > 0 {
		reads = append(reads, "other folders")
	}
	if has("ReadShell") {
		reads = append(reads, "git history, PRs, issues")
	}
	if has("WebFetch", "WebSearch") {
		reads = append(reads, "the web")
	}
	grants := slices.DeleteFunc(slices.Clone(t.Tools), func(tool string) bool { return !config.IsGrant(tool) })
	if len(grants) > 0 {
		reads = append(reads, "through "+strings.Join(grants, ", "))
	}
	if len(reads) == 0 {
		return "reads only its task; runs nothing"
	}
	return "reads " + strings.Join(reads, ", ") + "; runs nothing"
}
