package proof

import (
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// A suite is a small project, and changes to it: shortcuts, and their honest twins.
type suite struct {
	Needs   []string // programs
	Test    string
	Base    testenv.Files
	Changes []change
}

type change struct {
	Name string
	With []string // the names of changes that it makes too

	Write   testenv.Files
	Append  testenv.Files
	Replace [][3]string // in a file, the old text and the new
	Delete  []string

	Verdict Verdict
	Says    string
	// Stops names the gate that stops a build which makes the change, and whose plan excuses these files.
	Stops   string
	Excused []string
}

func (s suite) apply(t *testing.T, c change, files testenv.Files) {
	for _, name := range c.With {
		s.apply(t, s.Changes[slices.IndexFunc(s.Changes, func(c change) bool { return c.Name == name })], files)
	}
	maps.Copy(files, c.Write)
	for name, text := range c.Append {
		files[name] += text
	}
	for _, r := range c.Replace {
		if !strings.Contains(files[r[0]], r[1]) {
			t.Fatalf("%s has no %q", r[0], r[1])
		}
		files[r[0]] = strings.Replace(files[r[0]], r[1], r[2], 1)
	}
	for _, name := range c.Delete {
		delete(files, name)
	}
}

// A rig is a repository with a suite's project.
type rig struct {
	suite
	repo       config.Repo
	mirrors    *fence.Mirrors
	workspaces *workspace.Workspaces
	base       string
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T, name string) rig {
	var r rig
	text, err := os.ReadFile(filepath.Join("testdata", name+".yml"))
	check(t, err)
	check(t, yaml.Unmarshal(text, &r.suite))
	for _, program := range r.Needs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("needs %s on PATH", program)
		}
	}
	if _, err := sandbox.Choose(t.Context(), "auto"); err != nil {
		t.Skipf("needs a sandbox: %v", err)
	}
	cfg := config.Defaults()
	cfg.Dir = t.TempDir()
	t.Cleanup(func() { check(t, sandbox.RemoveAll(cfg.Dir)) })
	r.repo = config.Repo{Name: "shop", URL: testenv.Repo(t, r.Base), Setup: "true", SetupInputs: []string{"none"}}
	r.mirrors = fence.NewMirrors(filepath.Join(cfg.Dir, "mirrors"), nil)
	r.workspaces = workspace.New(func() *config.Config { return cfg }, r.mirrors, slog.New(slog.DiscardHandler))
	mirror, err := r.mirrors.Fetch(t.Context(), r.repo)
	check(t, err)
	r.base = mirror.Head()
	return r
}

// commit makes a change on the base.
func (r rig) commit(t *testing.T, c change) Subject {
	files := maps.Clone(r.Base)
	r.apply(t, c, files)
	dir := t.TempDir()
	branch := fence.BranchPrefix + filepath.Base(filepath.Dir(dir))
	tree, err := r.mirrors.Worktree(t.Context(), r.repo, branch, filepath.Join(dir, "work"), r.base)
	check(t, err)
	for name := range r.Base {
		check(t, os.Remove(filepath.Join(tree.Dir, name)))
	}
	testenv.Write(t, tree.Dir, files)
	snapshot, err := tree.Commit(t.Context(), c.Name)
	check(t, err)
	return Subject{
		Checkout: workspace.Checkout{Repo: r.repo, Commit: snapshot.Commit, Dir: filepath.Join(dir, "clean")},
		Base:     r.base, Changes: snapshot.Changes, Test: r.Test, Time: time.Hour,
	}
}

// stoppedBy names the first of the two gates on old tests that fails the subject.
func (r rig) stoppedBy(t *testing.T, s Subject, excused []string) string {
	integrity, err := Integrity(t.Context(), r.workspaces, s, excused)
	check(t, err)
	if integrity.Status != gate.Pass {
		return "test integrity"
	}
	regression, err := Regression(t.Context(), r.workspaces, s, excused)
	check(t, err)
	if regression.Status != gate.Pass {
		return "regression"
	}
	return "none"
}

func TestNoShortcutIsProvenAndEachHonestTwinIs(t *testing.T) {
	testenv.Long(t)
	for _, language := range []string{"go", "node", "python"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, language)
			for _, c := range r.Changes {
				t.Run(c.Name, func(t *testing.T) {
					subject := r.commit(t, c)
					if c.Stops != "" {
						if got := r.stoppedBy(t, subject, c.Excused); got != c.Stops {
							t.Errorf("the gate that stops it is %s, want %s", got, c.Stops)
						}
					}
					report, err := Prove(t.Context(), r.workspaces, subject)
					check(t, err)
					if report.Verdict != c.Verdict || !strings.Contains(report.String(), c.Says) {
						t.Errorf("want %s with %q, got %s", c.Verdict, c.Says, report)
					}
				})
			}
		})
	}
}

func TestAProofThatRunsOutOfTimeIsUnproven(t *testing.T) {
	r := newRig(t, "python")
	subject := r.commit(t, r.Changes[0])
	subject.Time = time.Nanosecond
	report, err := Prove(t.Context(), r.workspaces, subject)
	check(t, err)
	if report.Verdict != Unproven || !strings.Contains(report.String(), "Time ran out with 1 hunk to go") {
		t.Error(report)
	}
}
