package landing

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// How much of a diff, and of a check's output, a post shows.
const diffBytes, outputBytes = 6 << 10, 8 << 10

// Shown is a commit about which the owner has been asked.
type Shown struct {
	Commit string `json:"commit"`
	Code   string `json:"code"`
}

// clearPush reports whether the commit may leave this machine. While the push waits for the owner, clearPush also
// checks that the commit still fits its base.
func (s *step) clearPush(ctx context.Context) (bool, Outcome, error) {
	if len(s.target.Guarded) == 0 {
		return true, Outcome{}, nil
	}
	verdict, err := s.lander.Trial(ctx, s.Change, s.Try.Unpushed)
	if o := s.outdatedBy(verdict, err); o.Kind == Outdated {
		return false, o, nil
	}
	if err != nil {
		return false, Outcome{}, err
	}
	s.Try.Unpushed = verdict
	return s.askToPush(ctx)
}

func (s *step) askToPush(ctx context.Context) (bool, Outcome, error) {
	if len(s.target.Guarded) == 0 {
		return true, Outcome{}, nil
	}
	if s.Try.Push == nil {
		diff, err := s.Forges.Mirrors.Patch(ctx, s.target.Repo, s.Change.Commit, s.target.Guarded...)
		if err != nil {
			return false, Outcome{}, err
		}
		s.Try.Push = &approval.Request{
			Kind: store.ToPush, After: s.lastCode(), Repo: s.target.Repo.Name, Commit: s.Change.Commit,
			Action: fmt.Sprintf("Commit %s will be pushed to %s as the branch %s.",
				s.Change.Commit, s.target.Repo.Name, s.Change.Branch) + s.condition(),
			Detail: "You are asked first because it changes CI configuration, or the handbook's definitions or skills: " +
				prose.Line(strings.Join(s.target.Guarded, ", "), 500) + ".",
			Excerpt: excerpt(diff, outputBytes),
		}
	}
	return s.await(ctx, *s.Try.Push)
}

// consent reports whether the owner has approved the merge, or need not. It asks only once the checks have finished,
// so that a yes is to a checked commit. The exception is a commit whose checks must wait for other work to merge.
func (s *step) consent(ctx context.Context) (bool, Outcome, error) {
	var stored []string
	err := s.job.View(ctx, func(tx *store.Tx) (err error) {
		stored, err = tx.ReasonsToAsk(s.job.Work)
		return err
	})
	if err != nil {
		return false, Outcome{}, err
	}
	why := joinReasons(append(slices.Clone(stored), s.Why)...)
	if err := s.reconsider(ctx, why, len(stored)); err != nil {
		return false, Outcome{}, err
	}
	doubt := s.doubt()
	why = joinReasons(why, doubt)
	agreed := s.Agreed && s.Try.Verdict.Optional == ""
	if s.Try.Request == nil && (why == "" || agreed || s.Try.Verdict.Light == forge.Amber) {
		corrected, err := s.corrected(ctx)
		return !corrected && err == nil, pending(jobs.Again()), err
	}
	if s.Try.Request == nil {
		request, err := s.mergeRequest(ctx, why)
		if err != nil {
			return false, Outcome{}, err
		}
		s.Try.Request, s.Try.Doubt, s.Try.Polls = &request, doubt, 0
		s.Try.Green, s.Try.Reasons = s.Try.Verdict.Light == forge.Green, new(len(stored))
	}
	return s.await(ctx, *s.Try.Request)
}

func joinReasons(reasons ...string) string {
	return strings.Join(slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" }), ", and ")
}

// doubt says why the checks alone cannot let the commit merge, or returns "" if they can.
func (s *step) doubt() string {
	var unchecked, failed string
	v := s.Try.Verdict
	switch {
	case v.Light == forge.Unchecked && s.Number == 0:
		unchecked = "the repository has no checks"
	case v.Light == forge.Unchecked:
		unchecked = "the repository has no checks for this change"
	}
	if v.Optional != "" {
		failed = "a check that is not required has not passed: " + prose.Line(v.Optional, 500)
	}
	return joinReasons(unchecked, failed)
}

// reconsider withdraws the request, and any yes to it, once the request is no longer true: there is a new reason to
// ask, or the checks are worse than it shows. A request that was made only because of doubt about the checks is also
// withdrawn once they are green.
func (s *step) reconsider(ctx context.Context, otherReasons string, stored int) error {
	v, doubt := s.Try.Verdict, s.doubt()
	if s.Try.Request == nil || v.Light == forge.Amber {
		return nil
	}
	worse := v.Optional != "" || v.Light == forge.Unchecked && s.Try.Green
	needless := doubt == "" && otherReasons == ""
	newReason := s.Try.Reasons != nil && stored > *s.Try.Reasons
	if !newReason && (doubt == s.Try.Doubt || !worse && !needless) {
		return nil
	}
	if err := s.voidRequests(ctx); err != nil {
		return err
	}
	answer, err := approval.Find(ctx, s.job, *s.Try.Request)
	if err == nil && answer.State != store.Denied { // a no stands
		s.Try.Request = nil
	}
	return err
}

func (s *step) voidRequests(ctx context.Context) error {
	return s.job.Update(ctx, func(tx *store.Tx, _ store.Session) error {
		tx.VoidApprovals(s.job.ID)
		return nil
	})
}

func (s *step) mergeRequest(ctx context.Context, why string) (approval.Request, error) {
	diff, err := s.Forges.Mirrors.Patch(ctx, s.target.Repo, s.Change.Commit, s.Focus...)
	if err != nil {
		return approval.Request{}, err
	}
	difference, err := s.difference(ctx)
	lead := strings.TrimSpace(difference + s.Lead)
	if lead != "" {
		lead = fmt.Sprintf("Merge this into %s of %s?\n%s", s.Change.Base, s.target.Repo.Name, lead)
	}
	checks := prose.Line(s.Try.Verdict.Detail, 200)
	if s.Behind {
		checks = "they must pass again when the work before it has merged."
	}
	detail := fmt.Sprintf("You are asked because %s. Checks: %s", why, checks)
	if s.Lead == "" {
		detail += "\n" + prose.Quote(strings.TrimSpace(s.Change.Title+"\n"+s.Evidence))
	}
	return approval.Request{
		Kind: store.ToMerge, After: s.lastCode(), Lead: lead, Repo: s.target.Repo.Name, Commit: s.Change.Commit,
		Action: fmt.Sprintf("Commit %s, of %s, will be merged into %s of %s.",
			s.Change.Commit, s.Name(), s.Change.Base, s.target.Repo.Name) + s.condition(),
		Detail: detail, Excerpt: excerpt(diff, diffBytes), Files: s.Files,
	}, err
}

func excerpt(diff string, n int) string {
	return prose.Quote(prose.Fenced("diff", prose.Clip(fence.WithoutBinary(diff), n)))
}

// condition is what a request's action must add for a commit that waits for other work.
func (s *step) condition() string {
	if !s.Behind {
		return ""
	}
	text := " That happens only after the merge of " + sessions(s.target.Stack.Unmerged) + "."
	if s.target.Stack.Carries {
		text += " The same change may then merge as another commit, if it applies cleanly to the new base."
	}
	return text
}

func (l *Landing) lastCode() string {
	if len(l.Shown) == 0 {
		return ""
	}
	return l.Shown[len(l.Shown)-1].Code
}

// difference tells how the commit differs from the commit that the owner has seen. That is the last commit that they
// answered for or, if they have answered for none, the last that they were shown.
func (s *step) difference(ctx context.Context) (string, error) {
	var seen Shown
	answered := false
	err := s.job.View(ctx, func(tx *store.Tx) error {
		for _, shown := range s.Shown {
			a, err := tx.Approval(shown.Code)
			if err != nil {
				return err
			}
			hasAnswer := a.State == store.Approved || a.State == store.Denied
			if a.Kind == store.ToMerge && (hasAnswer || !answered) {
				seen, answered = shown, hasAnswer
			}
		}
		return nil
	})
	if err != nil || seen.Commit == "" {
		return "", err
	}
	if seen.Commit == s.Judged() {
		return fmt.Sprintf("This is the same commit as in request %s.\n\n", seen.Code), nil
	}
	dir := workdir(s.state.Config, s.job) + ".since"
	diff, err := s.Forges.Mirrors.Since(ctx, s.target.Repo, seen.Commit, s.Change.Commit, dir)
	if err != nil {
		return fmt.Sprintf("This takes the place of request %s. What differs cannot be shown, so read the whole diff: %v\n\n",
			seen.Code, err), ctx.Err()
	}
	if diff == "" {
		return fmt.Sprintf("This is the change of request %s, with nothing altered, on a newer base.\n\n", seen.Code), nil
	}
	return fmt.Sprintf("What differs from the diff that you saw in request %s:\n%s%s\n\n",
		seen.Code, fence.ExplainSince(diff), prose.Quote(prose.Fenced("diff", prose.Clip(diff, diffBytes)))), nil
}

// await reports whether the owner has approved r. If the task has been corrected, the owner is not asked, and the
// commit does not go on even with a yes.
func (s *step) await(ctx context.Context, r approval.Request) (bool, Outcome, error) {
	if corrected, err := s.corrected(ctx); corrected || err != nil {
		return false, pending(jobs.Again()), err
	}
	approved, next, err := approval.Await(ctx, s.job, s.state.Config, r)
	if err != nil {
		return false, Outcome{}, err
	}
	a, err := approval.Find(ctx, s.job, r)
	if err != nil {
		return false, Outcome{}, err
	}
	if shown := (Shown{s.Judged(), a.Code}); !slices.Contains(s.Shown, shown) {
		s.Shown = append(slices.Clip(s.Shown), shown)
	}
	// A no with a reason is a correction, and may have come just now.
	if corrected, err := s.corrected(ctx); corrected || err != nil {
		return false, pending(jobs.Again()), err
	}
	return approved, awaiting(next), nil
}

// corrected reports whether a person has corrected the task since this commit was made.
func (s *step) corrected(ctx context.Context) (bool, error) {
	if s.target.Steered == nil {
		return false, nil
	}
	steering, err := s.job.Steering(ctx)
	return len(steering) > *s.target.Steered, err
}

// withdraw voids the request for a commit that is to be done again. If the owner has already said no, withdraw
// returns the outcome of that answer instead of o.
func (s *step) withdraw(ctx context.Context, o Outcome) (Outcome, error) {
	request := s.Try.request()
	if request == nil {
		return o, nil
	}
	if err := s.voidRequests(ctx); err != nil {
		return o, err
	}
	a, err := approval.Find(ctx, s.job, *request)
	if err == nil && a.State == store.Denied {
		_, o, err = s.await(ctx, *request)
	}
	return o, err
}
