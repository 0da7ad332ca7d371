package plans

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/plans/outline"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// standing is where a step stands, in the words that people see.
type standing string

const (
	done    standing = "done"
	working standing = "under way"
	asking  standing = "waiting for the owner"
	behind  standing = "waiting for an earlier merge"
	due     standing = "due"
	later   standing = "not begun"
	held    standing = "held"
	refused standing = "refused"
	failed  standing = "failed"
	stopped standing = "stopped"
)

var standings = []standing{done, working, asking, behind, due, later, held, refused, failed, stopped}

// step is a step of a plan, as it stands now.
type step struct {
	outline.Step
	standing standing
	before   []*step // the steps that it follows, directly or through others

	session store.Session  // its latest session; zero until it has begun
	build   build.Build    // set if the step is a build
	request store.Approval // its open request, if any
	refusal error
}

func (s *step) begun() bool { return s.session.ID != "" }

// broken reports whether the step blocks the steps after it until a person acts.
func (s *step) broken() bool {
	return s.standing == failed || s.standing == stopped || s.standing == refused
}

// rests reports whether a later build can start on top of this one.
func (s *step) rests() bool {
	isStale := func(lower *step) bool {
		return slices.ContainsFunc(s.build.Layers, func(layer build.Layer) bool {
			return layer.Work == lower.session.Work && layer.Head != lower.build.Head
		})
	}
	return !s.session.State.Ended() && s.build.Session == s.session.ID && s.build.Rests() &&
		!slices.ContainsFunc(s.before, isStale)
}

// judge sets the step's standing, from its session and the standings of the steps before it.
func (s *step) judge(isBuild bool) {
	blocks := func(earlier *step) bool { return earlier.standing != done && (!isBuild || !earlier.rests()) }
	isHeld := slices.ContainsFunc(s.before, (*step).broken)
	switch phase := s.build.Phase; {
	case s.refusal != nil:
		s.standing = refused
	case s.session.State == store.Done:
		s.standing = done
	case s.session.State == store.Failed:
		s.standing = failed
	case s.session.State == store.Stopped:
		s.standing = stopped
	case isHeld && (!s.begun() || s.build.Rests() || phase == build.Priming || phase == build.Repairing):
		s.standing = held
	case !s.begun() && slices.ContainsFunc(s.before, blocks):
		s.standing = later
	case !s.begun():
		s.standing = due
	case s.request.Code != "" && (s.rests() || s.session.State == store.Waiting && phase != build.Landing):
		s.standing = asking
	case s.rests() && s.build.Landing.Behind,
		phase == build.Priming && s.session.State == store.Waiting && slices.ContainsFunc(s.before, (*step).rests):
		s.standing = behind
	default:
		s.standing = working
	}
}

// survey is all of a plan's steps. Each comes after the steps that it depends on.
type survey []*step

func (p *Plans) survey(tx *store.Tx, cfg *config.Config, work string, pl plan) (survey, error) {
	sessions, err := tx.Steps(work)
	if err != nil {
		return nil, err
	}
	requests, err := tx.PendingApprovals()
	if err != nil {
		return nil, err
	}
	steps, byNumber := make(survey, len(pl.Steps)), map[int]*step{}
	for i, written := range pl.Steps {
		s := &step{Step: written}
		steps[i], byNumber[s.Number] = s, s
		for _, earlier := range pl.Before(written) {
			s.before = append(s.before, byNumber[earlier.Number])
		}
	}
	for _, session := range sessions {
		s := byNumber[session.Origin.Step.Number]
		s.session = session
		if s.build, _, err = p.conductor.Build(session); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(requests, func(a store.Approval) bool { return a.Session == session.ID }); i >= 0 {
			s.request = requests[i]
		}
	}
	for _, s := range steps {
		s.judge(p.isBuild(cfg, s.Step))
	}
	return steps, nil
}

func (steps survey) count(among ...standing) (n int) {
	for _, s := range steps {
		if slices.Contains(among, s.standing) {
			n++
		}
	}
	return n
}

// over reports whether nothing more will happen unless a step is resumed.
func (steps survey) over() bool { return steps.count(working, asking, behind, due) == 0 }

// tally is the plan in one sentence.
func (steps survey) tally() string {
	var parts []string
	for _, standing := range standings {
		if n := steps.count(standing); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, standing))
		}
	}
	return "Steps: " + strings.Join(parts, ", ") + "."
}

// list gives each step a line, in the order of their numbers.
func (steps survey) list(tx *store.Tx) (string, error) {
	var lines []string
	for _, s := range slices.SortedFunc(slices.Values(steps), func(a, b *step) int { return a.Number - b.Number }) {
		line := fmt.Sprintf("%d. %s: %s", s.Number, s.word(), prose.Line(strings.TrimPrefix(s.Marker, "!"), 80))
		if s.session.State.Ended() {
			result, err := tx.Result(s.session.Work)
			if err != nil {
				return "", err
			}
			first, _, _ := strings.Cut(strings.TrimSpace(result), "\n")
			line += "\n" + prose.Quote(prose.Line(first, 160))
		} else if s.refusal != nil {
			line += "\n" + prose.Quote(prose.Line(s.refusal.Error(), 300))
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n"), nil
}

func (s *step) word() string {
	word := string(s.standing)
	if i := slices.IndexFunc(s.before, (*step).broken); s.standing == held {
		word += fmt.Sprintf(" by step %d", s.before[i].Number)
	}
	switch {
	case s.standing == asking:
		return fmt.Sprintf("%s (request %s)", word, s.request.Code)
	case s.begun():
		return fmt.Sprintf("%s (session %s)", word, s.session.ID)
	}
	return word
}

// Step is a step of a plan, for a page.
type Step struct {
	outline.Step
	Standing string
	Session  store.Session  // zero until it has begun
	Ready    store.Approval // its request, once the step waits only for the owner
}

// Steps returns the steps of a session that is a plan. Each comes after the steps that it depends on.
func (p *Plans) Steps(tx *store.Tx, cfg *config.Config, session store.Session) (list []Step, err error) {
	pl, isPlan, err := p.kind.State(session)
	if err != nil || !isPlan {
		return nil, err
	}
	steps, err := p.survey(tx, cfg, session.Work, pl)
	for _, s := range steps {
		shown := Step{Step: s.Step, Standing: string(s.standing), Session: s.session}
		if s.standing == asking {
			shown.Ready = s.request
		}
		list = append(list, shown)
	}
	return list, err
}
