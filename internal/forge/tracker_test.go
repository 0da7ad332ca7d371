package forge_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// eachTracker runs test on each forge that has issues, with the change's pull request open.
func eachTracker(t *testing.T, test func(t *testing.T, d *testChange, tracker forge.Tracker)) {
	for _, kind := range []string{"github", "gitea"} {
		t.Run(kind, func(t *testing.T) {
			d := openChange(t, kind)
			test(t, d, must(d.forges.Tracker(t.Context(), d.repo)))
		})
	}
}

func TestWhoLabelledAnIssueAndWhetherItWasEdited(t *testing.T) {
	eachTracker(t, func(t *testing.T, d *testChange, tracker forge.Tracker) {
		ctx := t.Context()
		d.people.AddIssue("Unlabelled", "")
		if tasks := must(tracker.Labelled(ctx, "build")); len(tasks) > 0 {
			t.Errorf("a label that does not exist is on %+v", tasks)
		}
		number := d.people.AddIssue("Leak", "It leaks.")
		d.people.Label(number, "bob", "Build")
		labelling := func() forge.Labelling {
			tasks := must(tracker.Labelled(ctx, "build"))
			if len(tasks) != 1 || tasks[0].Number != number {
				t.Fatalf("got %+v, want issue %d alone", tasks, number)
			}
			return must(tracker.Labelling(ctx, tasks[0], "build"))
		}
		first := labelling()
		if first.By != "bob" || first.ID == 0 || first.Edited {
			t.Errorf("got %+v, want bob's label on an unedited issue", first)
		}
		d.people.EditIssue(number, "Do something else.")
		if got := labelling(); got.ID != first.ID || !got.Edited || !got.Touched {
			t.Errorf("after an edit: got %+v", got)
		}
		d.people.AddComment(number, "bob", "This hides the edit.")
		if got := labelling(); !got.Touched {
			t.Errorf("after an edit and a comment: got %+v", got)
		}
		d.people.Label(number, "ann", "Build")
		if got := labelling(); got.ID == first.ID || got.By != "ann" || got.Edited {
			t.Errorf("after a new label: got %+v", got)
		}
	})
}

func TestWhatIsNoIssueIsRefused(t *testing.T) {
	eachTracker(t, func(t *testing.T, d *testChange, tracker forge.Tracker) {
		_, err := tracker.Task(t.Context(), 99)
		wantRefusal(t, err, "404")
		_, err = tracker.Task(t.Context(), d.number)
		wantRefusal(t, err, "is a pull request")
	})
}

func TestAnIssueHasOneStatusCommentAndIsClosed(t *testing.T) {
	eachTracker(t, func(t *testing.T, d *testChange, tracker forge.Tracker) {
		number := d.people.AddIssue("Leak", "")
		for _, text := range []string{"Building.", "Building.", "Built."} {
			wantIs(t, tracker.Say(t.Context(), number, "status 1", text), nil)
			d.people.AddComment(number, "bob", "Any news?")
		}
		if got := d.people.HubsComments(number); len(got) != 1 || !strings.HasSuffix(got[0], "\nBuilt.") {
			t.Errorf("got %q", got)
		}
		for range 2 {
			wantIs(t, tracker.Close(t.Context(), number), nil)
		}
		issue := must(must(d.forges.Open(t.Context(), d.repo)).Issue(t.Context(), number))
		if issue.Title != "Leak" || issue.State != "closed" || len(issue.Comments.Items) != 4 {
			t.Errorf("the read shell sees %+v", issue)
		}
	})
}

func TestEachRemarkGetsOneReplyWhichAsksForNothing(t *testing.T) {
	eachTracker(t, func(t *testing.T, d *testChange, tracker forge.Tracker) {
		d.people.AddComment(d.number, "ann", "Why?")
		d.people.AddRemark(d.number, "ann", "cart.go", 1, "Not this.")
		d.people.AddReview(d.number, "bob", "APPROVED", "Fine by me.")
		asking := func() []forge.Remark {
			return slices.DeleteFunc(must(tracker.Remarks(t.Context(), d.number)), func(r forge.Remark) bool {
				return !r.Asks()
			})
		}
		for range 2 {
			var got []string
			for _, r := range asking() {
				got = append(got, fmt.Sprintf("%s %s %s", r.Author, r.About(), r.Body))
				wantIs(t, tracker.Reply(t.Context(), d.number, r, "reply "+r.Key(), "Done."), nil)
			}
			if want := []string{"ann  Why?", "ann cart.go:1 Not this."}; !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
		got := d.people.HubsComments(d.number)
		if len(got) != 2 || !strings.HasSuffix(got[0], "> Why?\n\n@ann Done.") || !strings.HasSuffix(got[1], "-->\nDone.") {
			t.Errorf("got %q", got)
		}
	})
}

func TestAProposalIsItsOwnChangeAlone(t *testing.T) {
	eachLander(t, func(t *testing.T, d *testChange) {
		fork := d.git("rev-parse", "main")
		d.pushByHand("main", "main", testenv.Files{"README": "later"})
		id := strconv.Itoa(d.number)
		if d.repo.Forge == "git" {
			id = d.change.Branch
		}
		p := must(d.forges.Proposal(t.Context(), d.repo, id))
		changes := must(d.forges.Mirrors.Changes(t.Context(), d.repo, p.Fork, p.Squashed))
		if p.Commit != d.change.Commit || p.Fork != fork || len(changes) != 1 || changes[0].Path != "cart.go" {
			t.Errorf("got %+v, which changes %+v", p, changes)
		}
		_, err := d.forges.Proposal(t.Context(), d.repo, "https://elsewhere.example/a/b/pull/1")
		wantError(t, err, "pull request")
	})
}

func TestCommitsAreFromTheTokensAccountUnlessTheSettingsSay(t *testing.T) {
	eachLander(t, func(t *testing.T, d *testChange) {
		want := map[string]config.Commits{
			"github": {Name: "The Hub", Email: "7+hub@users.noreply.127.0.0.1"},
			"gitea":  {Name: "The hub", Email: "hub@example.com"},
		}[d.repo.Forge]
		if got := must(d.forges.Author(t.Context(), d.repo)); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		d.repo.Commits.Email, want.Email = "own@example.com", "own@example.com"
		if got := must(d.forges.Author(t.Context(), d.repo)); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
