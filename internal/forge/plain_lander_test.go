package forge_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func contentOf(dir, name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }

func TestCIRunsOnceOnEachMergedTree(t *testing.T) {
	d := openChange(t, "git")
	var trees []string
	var checkout string
	d.ci = func(_ context.Context, merge forge.Trial) (forge.Light, string, error) {
		trees, checkout = append(trees, contentOf(merge.Dir, "cart.go")+" "+contentOf(merge.Dir, "README")), merge.Dir
		return forge.Green, "passed", nil
	}
	d.turnGreen()
	d.pushByHand("main", "main", testenv.Files{"README": "theirs"})
	wantIs(t, d.merge(), forge.ErrBaseMoved)
	d.wantOnBase("cart.go", "old")

	d.turnGreen()
	wantIs(t, d.merge(), nil)
	if want := []string{"new old", "new theirs"}; !slices.Equal(trees, want) {
		t.Errorf("CI saw %q, want %q", trees, want)
	}
	if got := d.git("rev-parse", "main"); got != d.last.Tested {
		t.Errorf("the base is at %s, and %s was tested", got, d.last.Tested)
	}
	_, err := os.Stat(checkout)
	wantIs(t, err, os.ErrNotExist)
}

func TestTheBaseMovesByCompareAndSwap(t *testing.T) {
	d := openChange(t, "git")
	theirs := d.pushByHand("main", "theirs", testenv.Files{"README": "theirs"})
	d.turnGreen()
	// The hook runs after the hub's last look at the base, and before its update.
	d.hook("pre-receive", "env -u GIT_QUARANTINE_PATH git update-ref refs/heads/main "+theirs)
	wantIs(t, d.merge(), forge.ErrBaseMoved)
	d.wantOnBase("README", "theirs")
	d.wantOnBase("cart.go", "old")
}

func TestNoUntestedCommitBecomesTheBase(t *testing.T) {
	d := openChange(t, "git")
	for _, d.last = range []forge.Verdict{{}, {Light: forge.Green, Base: d.git("rev-parse", "main")}} {
		wantIs(t, d.merge(), forge.ErrBaseMoved)
		d.wantOnBase("cart.go", "old")
	}
}

func TestPlainFaultsAreNeverGreen(t *testing.T) {
	d := openChange(t, "git")
	green, broken := d.ci, errors.New("no sandbox")
	d.ci = func(context.Context, forge.Trial) (forge.Light, string, error) { return forge.Green, "", broken }
	if v, err := d.verdict(0); !errors.Is(err, broken) || v != (forge.Verdict{}) {
		t.Errorf("CI that cannot run: got %+v, %v", v, err)
	}

	d.ci = green
	d.turnGreen()
	wantIs(t, os.Rename(d.Dir, d.Dir+".away"), nil)
	if v, err := d.verdict(0); err == nil || v != (forge.Verdict{}) {
		t.Errorf("a remote out of reach: got %+v, %v", v, err)
	}
	_, err := d.pull()
	wantRetry(t, err)
	wantRetry(t, d.merge())
}

func TestRedCIKeepsItsOutput(t *testing.T) {
	d := openChange(t, "git")
	d.ci = func(context.Context, forge.Trial) (forge.Light, string, error) {
		return forge.Red, "FAIL: TestCart", nil
	}
	d.wantLight(0, forge.Red, "FAIL: TestCart")
}

func TestBranchesThatEndAlikeAreTestedApart(t *testing.T) {
	d := openChange(t, "git")
	other, lander := d.commit("elsewhere/cart", testenv.Files{"cart.go": "other"}), d.lander()
	d.ci = func(ctx context.Context, merge forge.Trial) (forge.Light, string, error) {
		must(lander.Verdict(ctx, other, forge.Verdict{}, d.now))
		text, err := os.ReadFile(filepath.Join(merge.Dir, "cart.go"))
		return forge.Green, string(text), err
	}
	d.wantLight(0, forge.Green, "new")
}

func TestACheckedOutBase(t *testing.T) {
	edit := func(t *testing.T, file string) *testChange {
		d := newChange(t, "git")
		d.repo.URL, d.bare = d.source, d.source
		d.push()
		d.turnGreen()
		testenv.Write(t, d.source, testenv.Files{file: "edited"})
		return d
	}
	t.Run("moves with its files, around an edit", func(t *testing.T) {
		d := edit(t, "README")
		wantIs(t, d.merge(), nil)
		d.wantOnBase("cart.go", "new")
		status, readme := d.git("status", "--porcelain"), contentOf(d.source, "README")
		if status != "M README" || readme != "edited" {
			t.Errorf("the status is %q, and README holds %q", status, readme)
		}
	})
	t.Run("stays when an edit is in the way", func(t *testing.T) {
		d := edit(t, "cart.go")
		wantRefusal(t, d.merge(), "merge "+d.change.Branch)
		d.wantOnBase("cart.go", "old")
		d.wantPull(forge.Open, d.change.Commit)
		if got := contentOf(d.source, "cart.go"); got != "edited" {
			t.Errorf("the edit became %q", got)
		}
	})
}
