package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

var installer = config.Repo{
	Setup: tally("setups") + `; mkdir -p deps/a; cp wanted deps/a/have; echo "$PWD" > deps/where; ` +
		`ln -sfn "$PWD/deps/a" deps/link; . ./hook`,
	SetupInputs: []string{"wanted"},
}

var installed = files{"wanted": "one", "hook": "", "main": ""}

func TestASetUpRunsOnceForItsInputs(t *testing.T) {
	r := newRig(t, installer, installed)
	const where = `[ "$(cat deps/where)" = "$PWD" ] && cat deps/link/have`
	var together sync.WaitGroup
	for range 3 {
		c := r.at(r.base)
		together.Go(func() { same(t, "the base", r.inGate(c, where), "one") })
	}
	together.Wait()
	tree := r.open(r.at(r.base), "main")
	same(t, "a worktree", r.inTree(tree, "echo new > main; "+where), "one")
	commit, changed := r.handIn(tree)
	same(t, "the work", changed, "main")
	same(t, "its commit", r.inGate(r.at(commit), where), "one")
	same(t, "set-ups", r.count("setups"), 1)
	same(t, "downloads reach the agents", r.inTree(tree, `wc -l < "$GOPATH.setups"`), "1")

	other := r.change(files{"wanted": "two"})
	same(t, "other inputs", r.inGate(r.at(other), where)+r.inGate(r.at(r.base), where)+r.inGate(r.at(other), where),
		"twoonetwo")
	same(t, "set-ups", r.count("setups"), 2)
}

func TestTheSetUpOfATreeServesOthersOnceItHasLanded(t *testing.T) {
	r := newRig(t, installer, installed)
	same(t, "before it lands", r.inGate(r.at(r.change(files{"wanted": "two"})), "cat deps/a/have"), "two")
	testenv.Commit(t, r.repo.URL, "Land", files{"wanted": "two"})
	mirror, err := r.mirrors.Fetch(t.Context(), r.repo)
	check(t, err)
	r.base = mirror.Head()
	same(t, "a later change", r.inGate(r.at(r.change(files{"main": "new"})), "cat deps/link/have"), "two")
	same(t, "a worktree", r.inTree(r.open(r.at(r.base)), "cat deps/link/have"), "two")
	same(t, "set-ups", r.count("setups"), 1)
}

func TestTheOwnersSetUpIsNotKeptWithoutItsInputs(t *testing.T) {
	r := newRig(t, config.Repo{Setup: installer.Setup}, installed)
	r.inGate(r.at(r.base), "true")
	r.inGate(r.at(r.base), "true")
	same(t, "set-ups", r.count("setups"), 2)
}

func TestNoCommandChangesWhatALaterCheckoutGets(t *testing.T) {
	r := newRig(t, installer, installed)
	const look = "cat deps/a/have; find . -name .git -prune -o -print | sort"
	// The first set-up is for a commit whose own code would spoil it.
	want := r.inGate(r.at(r.change(files{"hook": "echo bad > deps/a/have"})), look)
	same(t, "the base", r.inGate(r.at(r.base), look), want)
	for _, spoil := range []string{
		"cp -p deps/a/have old; printf bad > deps/a/have; touch -r old deps/a/have",
		"mkdir -p deps/b/c; touch deps/b/c/d; chmod 0 deps/b/c deps/a",
		"rm -r deps/a; ln -s .. deps/a", "mv deps moved; ln -s moved deps", "rm deps/a/have; mkfifo deps/a/have",
	} {
		tree := r.open(r.at(r.base))
		r.inTree(tree, spoil)
		tree.PassOn(t.Context())
		same(t, "a worktree after "+spoil, r.inTree(r.open(r.at(r.base)), look), want)
		r.inGate(r.at(r.base), spoil)
		same(t, spoil, r.inGate(r.at(r.base), look), want)
	}
	same(t, "set-ups", r.count("setups"), 1)
}

func TestAWorktreeTakesOverTheCopyOfAFinishedOne(t *testing.T) {
	r := newRig(t, installer, installed)
	file := func(tree *Worktree) stamp {
		info, err := os.Stat(filepath.Join(tree.Dir, "deps/a/have"))
		check(t, err)
		return stampOf(info)
	}
	first := r.open(r.at(r.base))
	before := file(first)
	first.PassOn(t.Context())
	second := r.open(r.at(r.base))
	same(t, "an untouched file", file(second), before)
	same(t, "what names its place", r.inTree(second, `[ "$(cat deps/where)" = "$PWD" ] && cat deps/link/have`), "one")
}

func TestAKeptResultHoldsNoHardLink(t *testing.T) {
	repo := config.Repo{Setup: "mkdir deps; echo one > deps/a; ln deps/a deps/b", SetupInputs: []string{"main"}}
	r := newRig(t, repo, installed)
	r.inGate(r.at(r.base), "true")
	found, err := filepath.Glob(r.cachePath(r.repo, keptDir, "*", "files", "deps", "a"))
	check(t, err)
	check(t, os.WriteFile(filepath.Join(filepath.Dir(found[0]), "b"), []byte("two"), 0o600))
	text, err := os.ReadFile(found[0])
	check(t, err)
	same(t, "a file after a write to its other name", string(text), "one\n")
}

func TestAKeptResultNeverReplacesACommitsOwnFile(t *testing.T) {
	r := newRig(t, installer, installed)
	r.inGate(r.at(r.base), "true")
	same(t, "the file", r.inGate(r.at(r.change(files{"deps/mine": "mine"})), "cat deps/mine deps/a/have"), "mineone")
}

func TestACleanCheckoutKeepsThePathsAndTimesOfUnchangedFiles(t *testing.T) {
	r := newRig(t, config.Repo{}, files{"same": "", "edited": "", "touched": ""})
	look := func(commit, script string) (dir string, times map[string]time.Time) {
		times = map[string]time.Time{}
		check(t, r.Run(t.Context(), r.at(commit), ForGates, func(shell *Shell, root *os.Root) error {
			for _, name := range []string{"same", "edited", "touched"} {
				times[name] = modified(filepath.Join(root.Name(), name))
			}
			dir = r.passed(shell.Run(t.Context(), script, 0))
			return nil
		}))
		return dir, times
	}
	first, before := look(r.base, "pwd; echo > touched")
	second, after := look(r.change(files{"edited": "x"}), "pwd")
	same(t, "the path", second, first)
	for name := range before {
		same(t, name+" is newer", after[name].After(before[name]), name != "same")
	}
}

func TestAResultHoldsWhereverItsCommandIsNamed(t *testing.T) {
	r := newRig(t, config.Repo{}, files{"main": ""})
	command := tally("runs")
	for _, setting := range []string{"", command} { // a landing puts the detected command in the settings
		r.repo.Test = setting
		_, err := r.TestOnce(t.Context(), r.at(r.base), command)
		check(t, err)
	}
	same(t, "runs", r.count("runs"), 1)
}

func TestATreeIsTestedOnce(t *testing.T) {
	const tests = `echo 1..3; echo ok 1 - a; echo "ok 2 - b # SKIP"; . ./third`
	for name, third := range map[string]string{"green": "echo ok 3 - c", "red": "echo not ok 3 - c; exit 1"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config.Repo{}, files{"third": third})
			command := tally("runs") + "; " + tests
			for range 2 {
				_, err := r.TestBase(t.Context(), r.at(r.base), command)
				check(t, err)
			}
			same(t, "runs of the base", r.count("runs"), 1)
			compare := func() int {
				res, err := r.Regression(t.Context(), Comparison{
					Checkout: r.at(r.change(files{"new": ""})), Base: r.base, Test: command,
				})
				check(t, err)
				same(t, res.Detail, res.Status, gate.Pass)
				has(t, res.Detail, "1 skipped")
				return r.count("runs")
			}
			runs := compare()
			same(t, "runs for another commit of that tree", compare(), runs)
			r.repo.Env = map[string]string{"MODE": "other"}
			same(t, "runs under other settings", compare(), 2*runs)
		})
	}
}

func TestCredentialsWaitForTheOwnerOnceInputsChange(t *testing.T) {
	t.Setenv("NPM_TOKEN", "a-made-up-token")
	r := newRig(t, config.Repo{
		Setup:       `[ -n "$NPM_TOKEN" ] && [ ! -e "$GOPATH.planted" ] && cp package.json have && cp package.json yarn.lock`,
		SetupInputs: []string{"package.json"}, SetupCredentials: []string{"NPM_TOKEN"},
	}, files{"package.json": "one", "yarn.lock": "one"})
	withheld := func(c Checkout) string {
		inputs, err := r.Withheld(t.Context(), c)
		check(t, err)
		return strings.Join(inputs, " ")
	}
	harmless := r.at(r.change(files{"main": ""}))
	same(t, "withheld from the same inputs", withheld(harmless), "")
	same(t, "a gate", r.inGate(harmless, `cat have; echo "$NPM_TOKEN"; `+tally("planted")), "one")

	asked := r.at(r.change(files{"package.json": "two"}))
	same(t, "withheld", withheld(asked), "package.json")
	_, err := r.Test(t.Context(), asked, "true")
	if failure, ok := errors.AsType[*SetUpError](err); !ok || !strings.Contains(failure.Reason, "`!yes`") {
		t.Fatal(err)
	}

	from := r.at(r.base)
	from.Approved = asked.Commit
	tree := r.open(from, "package.json")
	testenv.Write(t, tree.Dir, files{"package.json": "two"})
	same(t, "the worktree", r.inTree(tree, `cat have; echo "$NPM_TOKEN"`), "two")
	done := from
	commit, changed := r.handIn(tree)
	done.Commit = commit
	same(t, "the work", changed, "package.json yarn.lock")
	same(t, "withheld after the yes", withheld(done), "")
	same(t, "a gate after the yes", r.inGate(done, "cat have"), "two")

	done.Commit = r.change(files{"package.json": "three"})
	same(t, "withheld from a further change", withheld(done), "package.json")
}

func TestCachesAreSweptByAgeAndSize(t *testing.T) {
	r := newRig(t, installer, installed)
	root := filepath.Dir(r.cachePath(r.repo))
	sweep := func(age time.Duration, limit int64) { check(t, sweepCaches(root, age, limit)) }
	tree := r.open(r.at(r.base))
	sweep(day, 1<<30)
	check(t, r.Run(t.Context(), r.at(r.base), ForGates, func(*Shell, *os.Root) error {
		sweep(0, 0)
		return nil
	}))
	same(t, "set-ups, with caches that are new or in use", r.count("setups"), 1)

	testenv.Write(t, root, files{"idle/gates/big": strings.Repeat("x", 4<<20)})
	check(t, os.Chtimes(filepath.Join(root, "idle/gates"), time.Time{}, time.Now().Add(-time.Hour)))
	sweep(day, 2<<20)
	same(t, "the least recently used goes", size(filepath.Join(root, "idle/gates")), 0)
	same(t, "the other stays", r.count("setups"), 1)

	sweep(0, 1<<30)
	same(t, "the old goes", r.count("setups"), 0)
	same(t, "a worktree gets its downloads again", r.inTree(tree, `wc -l < "$GOPATH.setups"`), "1")
}
