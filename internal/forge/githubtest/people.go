package githubtest

import "net/http"

// Pull is a pull request as a person sees it.
type Pull struct {
	Number      int
	Title, Body string
	Branch      string
	Head        string // the commit
	State       string // open or closed
	Merged      bool
}

// Pulls returns every pull request, oldest first.
func (r *Repo) Pulls() (pulls []Pull) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	for _, t := range r.pulls() {
		i := t.issue
		pulls = append(pulls,
			Pull{i.GetNumber(), i.GetTitle(), i.GetBody(), t.branch, t.head, i.GetState(), t.mergedAt != nil})
	}
	return pulls
}

// byHand changes an issue, or a pull request that is up to date with its branch.
func (r *Repo) byHand(number int, change func(*thread)) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	t := r.threads[number-1]
	r.follow(t)
	change(t)
}

// Merge merges a pull request by hand, whatever its checks and the rules say. The merge queue does the same.
func (r *Repo) Merge(number int) {
	r.byHand(number, func(t *thread) {
		if status, message := r.merge(t, mergeRequest{Method: r.methods[0]}); status != http.StatusOK {
			r.server.t.Errorf("could not merge #%d by hand: %s", number, message)
		}
	})
}

// Close closes a pull request unmerged.
func (r *Repo) Close(number int) {
	r.byHand(number, func(t *thread) { t.issue.State = new("closed") })
}

// Retarget points a pull request at another base.
func (r *Repo) Retarget(number int, base string) { r.byHand(number, func(t *thread) { t.base = base }) }

// MoveHead pushes someone else's empty commit to a pull request's branch, and
// returns that commit.
func (r *Repo) MoveHead(number int) (commit string) {
	r.byHand(number, func(t *thread) {
		commit = r.line("commit-tree", t.head+"^{tree}", "-p", t.head, "-m", "Someone else's commit")
		if !r.move(t.branch, t.head, commit) {
			r.server.t.Errorf("could not move the head of #%d", number)
		}
	})
	return commit
}

// LagHead has the API show commit as a pull request's head, whatever its branch
// holds, until it is called with "".
func (r *Repo) LagHead(number int, commit string) {
	r.byHand(number, func(t *thread) { t.lagging = commit })
}

// AllowOnly leaves one way to merge: merge, squash or rebase.
func (r *Repo) AllowOnly(method string) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	r.methods = []string{method}
}
