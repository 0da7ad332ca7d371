package forge_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestEveryStepOfLandingCanBeRepeated(t *testing.T) {
	eachLander(t, func(t *testing.T, d *testChange) {
		d.push()
		d.wantPull(forge.Open, d.change.Commit)
		d.turnGreen()
		d.wantOnBase("cart.go", "old")
		for range 2 {
			wantIs(t, d.merge(), nil)
			wantIs(t, d.lander().DeleteBranch(t.Context(), d.change), nil)
			d.wantPull(forge.Merged, "")
		}
		if pull := must(d.open()); pull.State != forge.Merged || pull.Number != d.number {
			t.Errorf("opened again: %+v", pull)
		}
		d.wantOnBase("cart.go", "new")
		commits, branches := d.git("rev-list", "--count", "main"), d.git("branch", "--format=%(refname:short)")
		if commits != "2" || branches != "main" {
			t.Errorf("got %s commits and the branches %q", commits, branches)
		}
	})
}

func TestSomeoneElsesCommitIsNeitherMergedNorLost(t *testing.T) {
	eachLander(t, func(t *testing.T, d *testChange) {
		d.turnGreen()
		theirs := d.pushByHand(d.change.Branch, d.change.Branch, testenv.Files{"unchecked": "x"})
		d.wantPull(forge.Open, theirs)
		wantIs(t, d.merge(), forge.ErrHeadMoved)
		wantIs(t, d.lander().Push(t.Context(), d.change), forge.ErrHeadMoved)
		wantIs(t, d.lander().DeleteBranch(t.Context(), d.change), nil)
		d.wantOnBase("cart.go", "old")
		if got := d.git("rev-parse", d.change.Branch); got != theirs {
			t.Errorf("the branch is at %s, want %s", got, theirs)
		}
	})
}

func TestMergedByHand(t *testing.T) {
	eachLander(t, func(t *testing.T, d *testChange) {
		d.AllowOnly("squash")
		if d.repo.Forge == "git" {
			d.AddPull(d.change.Branch, "Squashed", "")
		}
		d.people.Merge(1)
		base := d.git("rev-parse", "main")
		d.wantPull(forge.Merged, d.change.Commit)
		wantIs(t, d.merge(), nil)
		if d.git("rev-parse", "main") != base {
			t.Error("it was merged twice")
		}
	})
}

func TestADeletedBranchIsClosed(t *testing.T) {
	eachLander(t, func(t *testing.T, d *testChange) {
		d.turnGreen()
		testenv.Git(t, d.source, "push", "-q", d.pushURL, ":"+d.change.Branch)
		d.wantPull(forge.Closed, "")
		if d.merge() == nil {
			t.Error("it was merged")
		}
		d.wantOnBase("cart.go", "old")
	})
}

func TestAConflictIsFoundBeforeTheMerge(t *testing.T) {
	eachLander(t, func(t *testing.T, d *testChange) {
		d.turnGreen()
		d.pushByHand("main", "main", testenv.Files{"cart.go": "theirs"})
		wantIs(t, d.merge(), forge.ErrBaseMoved)
		_, err := d.verdict(0)
		conflict, ok := errors.AsType[*fence.ConflictError](err)
		if !ok || !slices.Equal(conflict.Paths, []string{"cart.go"}) {
			t.Fatalf("got %v, want a conflict over cart.go", err)
		}
		d.wantOnBase("cart.go", "theirs")
		d.wantPull(forge.Open, d.change.Commit)
	})
}

func TestAMovedBaseIsCheckedAgainBeforeTheMerge(t *testing.T) {
	eachLander(t, func(t *testing.T, d *testChange) {
		d.turnGreen()
		d.pushByHand("main", "main", testenv.Files{"README": "a new caller"})
		wantIs(t, d.merge(), forge.ErrBaseMoved)
		d.ci = func(_ context.Context, merge forge.Trial) (forge.Light, string, error) {
			return forge.Red, contentOf(merge.Dir, "cart.go") + " breaks " + contentOf(merge.Dir, "README"), nil
		}
		d.wantLight(0, forge.Red, "new breaks a new caller")
	})
}

func TestARefusedPush(t *testing.T) {
	eachLander(t, func(t *testing.T, d *testChange) {
		d.hook("pre-receive", "exit 1")
		wantRefusal(t, d.lander().Push(t.Context(), d.commit("hub/other", testenv.Files{"a": "a"})), "refused the push")
	})
}

func TestKeepCI(t *testing.T) {
	for text, want := range map[string]string{
		"Fix [skip ci] and [CI SKIP]":           "Fix (skip ci) and (CI SKIP)",
		"[no ci][skip actions][actions skip]":   "(no ci)(skip actions)(actions skip)",
		"Fix\n\n\nskip-checks: true":            "Fix\n\n\n(skip-checks) true",
		"Do not skip ci, as [the docs] explain": "Do not skip ci, as [the docs] explain",
	} {
		if got := forge.KeepCI(text); got != want {
			t.Errorf("KeepCI(%q) = %q, want %q", text, got, want)
		}
	}
}
