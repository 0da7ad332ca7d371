package forge_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

var outage = githubtest.Refuse(http.StatusBadGateway, "Bad Gateway")

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func (d *testChange) requests(method string) (n int) {
	for _, req := range d.server.Requests() {
		if req.Method == method {
			n++
		}
	}
	return n
}

func TestNoPullRequestIsDoubled(t *testing.T) {
	d := newChange(t, "github")
	wantIs(t, d.lander().Push(t.Context(), d.change), nil)
	d.server.LoseReply(githubtest.CreatePull)
	_, err := d.open()
	wantRetry(t, err)

	d.server.Once(githubtest.FindPulls, outage)
	_, err = d.open()
	wantRetry(t, err)
	if n := d.requests(http.MethodPost); n != 1 {
		t.Errorf("a failed search was read as empty: %d tries to create", n)
	}

	d.server.Once(githubtest.FindPulls, answer("[]")) // the list lags, so creating gives 422
	_, err = d.open()
	wantRetry(t, err)

	want := githubtest.Pull{
		Number: 1, Title: d.change.Title, Body: d.change.Body, Branch: d.change.Branch, Head: d.change.Commit, State: "open",
	}
	pull, pulls := must(d.open()), d.Pulls()
	if pull.Number != 1 || pull.URL == "" || len(pulls) != 1 || pulls[0] != want {
		t.Errorf("got %+v of %+v", pull, pulls)
	}
}

func TestNoCommitsBetweenIsRefused(t *testing.T) {
	d := newChange(t, "github")
	d.change = d.commit("hub/idle", nil)
	wantIs(t, d.lander().Push(t.Context(), d.change), nil)
	_, err := d.open()
	wantRefusal(t, err, "No commits between")
}

func TestAPullRequestClosedByHandStaysClosed(t *testing.T) {
	d := openChange(t, "github")
	d.Close(d.number)
	d.wantPull(forge.Closed, d.change.Commit)
	wantRefusal(t, d.merge(), "closed")
	if pull := must(d.open()); pull.State != forge.Closed || len(d.Pulls()) != 1 {
		t.Errorf("got %+v of %+v", pull, d.Pulls())
	}
}

func TestANewPullRequestLags(t *testing.T) {
	d := openChange(t, "github")
	d.server.Once(githubtest.GetPull, githubtest.Refuse(http.StatusNotFound, "Not Found"))
	_, err := d.pull()
	wantRetry(t, err)

	d.server.Once(githubtest.GetPull, answer("{}"))
	_, err = d.pull()
	wantRetry(t, err)

	d.LagHead(d.number, d.git("rev-parse", "main"))
	d.wantPull(forge.Open, d.change.Commit)
	if pull := must(d.open()); pull.Head != d.change.Commit {
		t.Errorf("Open shows the head %s", pull.Head)
	}
	wantRetry(t, d.merge())
	d.LagHead(d.number, "")
	wantIs(t, d.merge(), nil)
}

func TestTheMergeIsPinned(t *testing.T) {
	d := openChange(t, "github")
	d.server.Before(githubtest.MergePull, func() { d.MoveHead(1) })
	wantIs(t, d.merge(), forge.ErrHeadMoved)
	d.wantOnBase("cart.go", "old")
}

func TestAnotherCommitsMergeIsNotOurs(t *testing.T) {
	d := openChange(t, "github")
	theirs := d.pushByHand("main", d.change.Branch, testenv.Files{"README": "theirs"})
	d.Merge(d.number)
	wantIs(t, d.merge(), forge.ErrHeadMoved)
	d.wantPull(forge.Closed, theirs)
}

func TestAMergeOfMoreThanOurCommitHoldsIt(t *testing.T) {
	d := openChange(t, "github")
	d.AllowOnly("squash")
	theirs := d.pushByHand(d.change.Branch, d.change.Branch, testenv.Files{"README": "theirs"})
	d.Merge(d.number)
	d.git("branch", "-D", d.change.Branch)
	d.wantPull(forge.Merged, theirs)
	wantIs(t, d.merge(), nil)
}

func TestAPullRequestToAnotherBaseIsNotMerged(t *testing.T) {
	d := openChange(t, "github")
	d.git("branch", "release", "main")
	d.Retarget(d.number, "release")
	wantRefusal(t, d.merge(), "release")
	if d.Pulls()[0].Merged {
		t.Error("it was merged")
	}
	d.Merge(d.number)
	d.wantPull(forge.Closed, d.change.Commit)
}

func TestNoMergeIsDoubled(t *testing.T) {
	for name, blind := range map[string]bool{"the reply is lost": false, "and so is the look after it": true} {
		t.Run(name, func(t *testing.T) {
			d := openChange(t, "github")
			if blind {
				d.server.Once(githubtest.MergePull, func(w http.ResponseWriter, req *http.Request) {
					d.Merge(1)
					d.server.Once(githubtest.GetPull, outage)
					outage(w, req)
				})
				wantRetry(t, d.merge())
			} else {
				d.server.LoseReply(githubtest.MergePull)
			}
			wantIs(t, d.merge(), nil)
			d.wantOnBase("cart.go", "new")
			if n := d.requests(http.MethodPut); n != 1 {
				t.Errorf("it asked to merge %d times", n)
			}
		})
	}
}

func TestAMergeThatDoesNotHappen(t *testing.T) {
	refuse := githubtest.Refuse
	baseMoved := func(t *testing.T, err error) { wantIs(t, err, forge.ErrBaseMoved) }
	refusal := func(part string) func(*testing.T, error) {
		return func(t *testing.T, err error) { wantRefusal(t, err, part) }
	}
	wait := func(part string) func(*testing.T, error) {
		return func(t *testing.T, err error) { wantWait(t, err, part) }
	}
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		want    func(*testing.T, error)
	}{
		"base modified":     {refuse(405, "Base branch was modified. Review and try the merge again."), baseMoved},
		"mergeable is null": {refuse(405, "Pull Request is not mergeable"), baseMoved},
		"merge queue": {refuse(405, "Changes must be made through the merge queue"),
			wait("its turn in the merge queue")},
		"review is required": {refuse(405, "At least 1 approving review is required"), wait("approving review")},
		"no right":           {refuse(403, "Resource not accessible"), refusal("check the token")},
		"rate limit":         {refuse(429, "Slow down"), wantRetry},
		"outage":             {outage, wantRetry},
		"not confirmed":      {answer("{}"), wantRetry},
	} {
		t.Run(name, func(t *testing.T) {
			d := openChange(t, "github")
			d.server.Once(githubtest.MergePull, tc.handler)
			tc.want(t, d.merge())
		})
	}
}

func TestTheMergeMethodIsOneThatIsAllowed(t *testing.T) {
	for _, method := range []string{"merge", "squash", "rebase"} {
		d := openChange(t, "github")
		d.AllowOnly(method)
		wantIs(t, d.merge(), nil)
		d.wantOnBase("cart.go", "new")
	}
}
