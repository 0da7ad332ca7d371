package githubtest

import (
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
	"github.com/google/go-github/v62/github"
)

// git returns the lines that a command prints, and none if it fails.
func (r *Repo) git(args ...string) []string {
	options := []string{"--git-dir", r.Dir, "-c", "user.name=GitHub", "-c", "user.email=noreply@github.example"}
	cmd := exec.Command("git", append(options, args...)...)
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	out, err := cmd.Output()
	if err != nil || len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

// line is git for a command that prints one line.
func (r *Repo) line(args ...string) string { return strings.Join(r.git(args...), "") }

// ref starts no process, since every poll reads a ref. A missing ref is the zero Reference.
func (r *Repo) ref(name plumbing.ReferenceName) *plumbing.Reference {
	if ref, err := dotgit.New(osfs.New(r.Dir)).Ref(name); err == nil {
		return ref
	}
	return &plumbing.Reference{}
}

func (r *Repo) base() string { return r.ref(plumbing.HEAD).Target().Short() }

// head returns a branch's commit, or "" if there is no such branch.
func (r *Repo) head(branch string) string {
	if hash := r.ref(plumbing.NewBranchReferenceName(branch)).Hash(); !hash.IsZero() {
		return hash.String()
	}
	return ""
}

// move takes a branch from one commit to another, unless a push was quicker.
func (r *Repo) move(branch, from, to string) bool {
	r.git("update-ref", "refs/heads/"+branch, to, from)
	return r.head(branch) == to
}

// heads maps each branch to its commit.
func (r *Repo) heads() map[string]string {
	heads := map[string]string{}
	for _, line := range r.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads") {
		name, commit, _ := strings.Cut(line, " ")
		heads[name] = commit
	}
	return heads
}

func (r *Repo) log(revisions string) (commits []*github.RepositoryCommit) {
	for _, line := range r.git("log", "--format=%H%x00%an%x00%cI%x00%s", "--end-of-options", revisions, "--") {
		field := strings.Split(line, "\x00")
		when, _ := time.Parse(time.RFC3339, field[2])
		author := &github.CommitAuthor{Name: &field[1], Date: &github.Timestamp{Time: when}}
		commits = append(commits, &github.RepositoryCommit{
			SHA: &field[0], Commit: &github.Commit{Author: author, Committer: author, Message: &field[3]},
		})
	}
	return commits
}
