package fence

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const branch = BranchPrefix + "work"

// work is a worktree of a repository, with the mirrors that it comes from.
type work struct {
	*Worktree
	t    *testing.T
	m    *Mirrors
	repo config.Repo
	base string
}

func startWork(t *testing.T, url string) work {
	t.Helper()
	m, repo := NewMirrors(t.TempDir(), withToken(secret)), shop(url)
	base := must(m.Fetch(t.Context(), repo)).Head()
	return work{must(m.Worktree(t.Context(), repo, branch, filepath.Join(t.TempDir(), "tree"), base)), t, m, repo, base}
}

// sh runs a script in dir, with no configuration of git's but the repository's own.
func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func wantOutput(t *testing.T, dir, script, want string) {
	t.Helper()
	if got := sh(t, dir, script); got != want {
		t.Errorf("%s: got %q, want %q", script, got, want)
	}
}

// do runs a script as an executor would, commits, and expects these paths to have changed.
func (w work) do(script string, want ...string) Snapshot {
	w.t.Helper()
	sh(w.t, w.Dir, script)
	snapshot := must(w.Commit(w.t.Context(), "Work"))
	var got []string
	for _, change := range snapshot.Changes {
		got = append(got, change.Path)
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("after %q the changes are %q, want %q", script, got, want)
	}
	return snapshot
}

func (w work) checkOut(commit string) string {
	w.t.Helper()
	dir := w.t.TempDir()
	if err := w.m.CheckoutAt(w.t.Context(), w.repo, commit, dir); err != nil {
		w.t.Fatal(err)
	}
	return dir
}

// land pushes a commit, and merges it into main as it is now.
func (w work) land(commit string) {
	w.t.Helper()
	ctx := w.t.Context()
	if err := w.m.Push(ctx, w.repo, branch, "", commit); err != nil {
		w.t.Fatal(err)
	}
	base := must(w.m.Fetch(ctx, w.repo)).Head()
	merged := must(w.m.TryMerge(ctx, w.repo, branch, commit, base, w.t.TempDir(), config.Commits{}))
	if err := w.m.Advance(ctx, w.repo, "main", base, branch, merged); err != nil {
		w.t.Fatal(err)
	}
}

func TestTagsFollowTheRemote(t *testing.T) {
	source := testenv.Repo(t, testenv.Files{"a": "1"})
	testenv.Git(t, source, "tag", "-am", "One", "v1.0")
	testenv.Git(t, source, "tag", "gone")
	w := startWork(t, source)
	wantOutput(t, w.Dir, "git describe --dirty; git rev-parse --abbrev-ref origin/main", "v1.0\norigin/main")

	testenv.Git(t, source, "tag", "-d", "gone")
	testenv.Commit(t, source, "Two", nil)
	testenv.Git(t, source, "tag", "-fam", "Moved", "v1.0")
	wantOutput(t, w.checkOut(must(w.m.Fetch(t.Context(), w.repo)).Head()), "git describe; git tag", "v1.0\nv1.0")
}

func TestAShallowRepositoryHasALog(t *testing.T) {
	source, shallow := testenv.Repo(t, nil), t.TempDir()
	testenv.Commit(t, source, "Two", nil)
	testenv.Git(t, source, "clone", "-q", "--depth=1", "file://"+source, shallow)
	wantOutput(t, startWork(t, shallow).Dir, "git log --format=%s", "Two")
}

func TestTheUsersSettingsDoNotApply(t *testing.T) {
	home, source := t.TempDir(), testenv.Repo(t, testenv.Files{"a.txt": "1\n"})
	testenv.Write(t, home, testenv.Files{
		".gitconfig": "[core]\nautocrlf = true\nsymlinks = false\n[diff]\nnoprefix = true\n" +
			"[i18n]\ncommitEncoding = latin1\n",
		".config/git/attributes": "*.txt text eol=crlf\n",
		".config/git/ignore":     "*.new\n",
	})
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "core.autocrlf")
	t.Setenv("GIT_CONFIG_VALUE_0", "true")
	w := startWork(t, source)
	wantFiles(t, w.Dir, testenv.Files{"a.txt": "1\n"})
	commit := w.do(`printf 'x\r\n' | tee b.txt > c.new`, "b.txt", "c.new").Commit
	wantFiles(t, w.checkOut(commit), testenv.Files{"a.txt": "1\n", "b.txt": "x\r\n", "c.new": "x\r\n"})
	wantOutput(t, w.m.Dir(w.repo), "git cat-file -p "+commit+" | grep -c -e encoding -e '^tree'", "1")
}

func TestOnlyTheExecutorsFinalTreeCounts(t *testing.T) {
	w := startWork(t, testenv.Repo(t, testenv.Files{"a": "1", "b": "1", "c": "1"}))
	refs := sh(t, w.m.Dir(w.repo), "git for-each-ref refs/tags refs/stash refs/remotes")
	commit := w.do(`echo 2 > a; git stash -q; git mv b moved; git commit -qm Mine; git stash pop -q; git tag mine
		git switch -qc other; echo draft > draft; git add draft; git commit -qm Draft; rm draft
		git update-index --assume-unchanged c; echo 2 > c; echo hidden | tee hidden > .git/info-exclude
		git config core.excludesFile .git/info-exclude`, "a", "b", "c", "hidden", "moved").Commit
	wantOutput(t, w.checkOut(commit), "git log --format=%s", "Work\nFirst commit")
	wantOutput(t, w.m.Dir(w.repo), "git for-each-ref refs/tags refs/stash refs/remotes", refs)
	w.do("rm -rf .git", "a", "b", "c", "hidden", "moved")
}

// A repository whose configuration is broken fails any git that reads it.
func TestTheHubReadsNoGitFolderOfTheExecutors(t *testing.T) {
	source := testenv.Repo(t, testenv.Files{".gitignore": ".env*\n"})
	testenv.Write(t, source, testenv.Files{".env.example": ""})
	testenv.Git(t, source, "add", "-f", ".env.example")
	addSubmodule(t, source, "lib", testenv.Repo(t, testenv.Files{"x": "1"}))
	w := startWork(t, source)
	snapshot := w.do(`git init -q own; : > own/file; : > .env; git add -f .env; echo 2 > lib/x
		for dir in . lib own; do echo '[broken' > $dir/.git/config; done`, "own")
	if !snapshot.Changes[0].IsSubmodule() || !slices.Equal(snapshot.Ignored, []string{".env", "lib/x"}) {
		t.Errorf("got %+v", snapshot)
	}
	must(w.Untracked(t.Context()))
	for name, want := range map[string]bool{".env": true, ".env.example": false, "lib/x": false, "own/file": false} {
		if got := must(IsIgnored(t.Context(), filepath.Join(w.Dir, name))); got != want {
			t.Errorf("%s is ignored: %t", name, got)
		}
	}
	for dir, want := range map[string][]string{".": {filepath.Join(w.Dir, ".env")}, "lib": nil, "own": nil} {
		if got := must(Ignored(t.Context(), filepath.Join(w.Dir, dir))); !slices.Equal(got, want) {
			t.Errorf("ignored in %s: %q", dir, got)
		}
	}
}

func TestAFileThatBreaksALaterAttributeIsNoChange(t *testing.T) {
	for attribute, content := range map[string]string{
		"text eol=crlf": "one\r\ntwo\r\n", "text": "one\r\ntwo\n", "text eol=lf": "one\r\n", "ident": "$Id: old $\n",
		"working-tree-encoding=UTF-16": "one\n",
	} {
		t.Run(attribute, func(t *testing.T) {
			source := testenv.Repo(t, testenv.Files{"run.bat": content, "other.bat": content})
			testenv.Write(t, source, testenv.Files{".gitattributes": "*.bat " + attribute + "\n"})
			testenv.Git(t, source, "add", ".gitattributes")
			testenv.Git(t, source, "commit", "-qm", "Add attributes")
			w := startWork(t, source)
			w.do("touch run.bat; : > x; git add x; git stash -q; git stash pop -q; git rm -qf x")
			if altered := must(w.m.Altered(t.Context(), w.repo, w.base, w.Dir)); len(altered) > 0 {
				t.Errorf("altered: %q", altered)
			}
			commit := w.do("rm other.bat", "other.bat").Commit

			testenv.Write(t, source, testenv.Files{"news": ""})
			testenv.Git(t, source, "add", "news")
			testenv.Git(t, source, "commit", "-qm", "Move on")
			dir := t.TempDir()
			head := must(w.m.Fetch(t.Context(), w.repo)).Head()
			must(w.m.TryMerge(t.Context(), w.repo, branch, commit, head, dir, config.Commits{}))
			wantOutput(t, dir, "ls", "news\nrun.bat")
		})
	}
}

func TestChangingAnAttributeChangesNoOtherFile(t *testing.T) {
	w := startWork(t, testenv.Repo(t, testenv.Files{
		".gitattributes": "*.bat eol=crlf\n", "a.bat": "1\n", "b.txt": "1\r\n",
	}))
	wantOutput(t, w.Dir, "cat a.bat b.txt", "1\r\n1")
	w.do("echo '*.txt text' > .gitattributes", ".gitattributes")
	w.do(`printf '2\r\n' > b.txt`, ".gitattributes", "b.txt")
}

func TestTrackedLitterStaysAsTheBaseHasIt(t *testing.T) {
	w := startWork(t, testenv.Repo(t, testenv.Files{"go.work.sum": "1", "gone": "1", "a": "1"}))
	w.Litter = []string{"go.work.sum", "gone", "made"}
	w.do("echo 2 | tee go.work.sum made > a; rm gone", "a")
}

func TestAWorktreeOutlivesAMoveOfTheHome(t *testing.T) {
	source := testenv.Repo(t, testenv.Files{"a": "1"})
	addSubmodule(t, source, "lib", testenv.Repo(t, testenv.Files{"x": "1"}))
	w := startWork(t, source)
	sh(t, w.Dir, "echo 2 > a; git commit -qam Mine")
	must(w.m.Worktree(t.Context(), w.repo, branch, w.Dir, ""))
	wantOutput(t, w.Dir, "git log -1 --format=%s", "Mine")

	moved := filepath.Join(t.TempDir(), "mirrors")
	if err := os.Rename(w.m.dir, moved); err != nil {
		t.Fatal(err)
	}
	w.Worktree = must(NewMirrors(moved, nil).Worktree(t.Context(), w.repo, branch, w.Dir, ""))
	wantOutput(t, w.Dir, "git status --short; git -C lib log --format=%s", "M a\nFirst commit")
	w.do(":", "a")
}

func TestAMergeInConflictHoldsItsMarkers(t *testing.T) {
	source := testenv.Repo(t, testenv.Files{"a": "1\n", "b": "1\n"})
	w := startWork(t, source)
	commit := w.do("echo ours | tee a > b", "a", "b").Commit
	testenv.Git(t, source, "rm", "-q", "b")
	testenv.Commit(t, source, "Theirs", testenv.Files{"a": "theirs\n"})
	base := must(w.m.Fetch(t.Context(), w.repo)).Head()

	_, err := w.m.TryMerge(t.Context(), w.repo, branch, commit, base, t.TempDir(), config.Commits{})
	wantError(t, err, "a, b")
	merged, _, err := w.slot.merge(t.Context(), t.TempDir(), base, commit, "Merge")
	wantOutput(t, w.checkOut(must(merged, err)), "cut -c-6 a b", "<<<<<<\ntheirs\n======\nours\n>>>>>>\nours")
}

func BenchmarkCheckout(b *testing.B) {
	for _, size := range []int{10, 1000} {
		files := testenv.Files{}
		for i := range size {
			files[fmt.Sprintf("%d/%d.txt", i/20, i)] = strings.Repeat(fmt.Sprintln("line of", i), 200)
		}
		m, repo, dir := NewMirrors(b.TempDir(), nil), shop(testenv.Repo(b, files)), filepath.Join(b.TempDir(), "tree")
		head := must(m.Fetch(b.Context(), repo)).Head()
		b.Run(fmt.Sprintf("make/%d", size), func(b *testing.B) {
			for b.Loop() {
				must(0, m.CheckoutAt(b.Context(), repo, head, dir))
			}
		})
		b.Run(fmt.Sprintf("commit/%d", size), func(b *testing.B) {
			w := must(m.Worktree(b.Context(), repo, branch, dir, head))
			for i := 0; b.Loop(); i++ {
				testenv.Write(b, dir, testenv.Files{"0/0.txt": fmt.Sprint(i)})
				must(w.Commit(b.Context(), "Work"))
			}
		})
	}
}

// Git runs in the worktree, and looks for git-lfs on its PATH.
func TestARelativeFolderOnPathDoesNotLeadIntoAWorktree(t *testing.T) {
	w, ran := startWork(t, testenv.Repo(t, nil)), filepath.Join(t.TempDir(), "ran")
	sh(t, w.Dir, `mkdir bin; printf '#!/bin/sh\n: >`+ran+`\n' | tee git-lfs >bin/git-lfs; chmod +x git-lfs bin/git-lfs
		echo '*.bin filter=lfs' >.gitattributes; echo 1 >a.bin`)
	path := os.Getenv("PATH")
	for _, folder := range []string{"", ".", "./bin"} {
		t.Setenv("PATH", folder+":"+path)
		_, _ = w.Commit(t.Context(), "Work") // the commit fails where git-lfs is not installed
		if os.Remove(ran) == nil {
			t.Errorf("with %q on PATH, the hub ran a program of the worktree", folder)
		}
	}
}
