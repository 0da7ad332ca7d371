package fence

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"time"
)

// listTimeout bounds the first contact, so that a host that never answers is
// found out soon.
const listTimeout = time.Minute

// credentialHelper answers git from the environment.
const credentialHelper = `!f() { test "$1" != get || ` +
	`printf 'username=%s\npassword=%s\n' "$RATATOSKR_GIT_USER" "$RATATOSKR_GIT_PASSWORD"; }; f`

// remote is where a repository is fetched from.
type remote struct {
	url    string // free of credentials
	origin string // scheme and host, for http and https
	local  bool
	user   *url.Userinfo
	auth   tokenFor // may be nil
}

// tokenFor is an Auth for one repository.
type tokenFor func(ctx context.Context, url string) (string, error)

func parseRemote(raw string, auth tokenFor) (remote, error) {
	if _, local := localPath(raw); local || !strings.Contains(raw, "://") {
		return remote{url: raw, local: local, auth: auth}, nil
	}
	u, err := url.Parse(raw)
	if err != nil {
		// The parser's message would quote the URL, password and all.
		return remote{}, errors.New("its url is malformed: correct it in config.yml")
	}
	r := remote{url: raw, auth: auth}
	switch {
	case u.Scheme == "https" || u.Scheme == "http":
		r.origin, r.user, u.User = u.Scheme+"://"+u.Host, u.User, nil
		r.url = u.String()
	case u.User != nil:
		u.User = url.User(u.User.Username())
		r.url = u.String()
	}
	return r, nil
}

// localPath returns the folder that a URL names, if it is on this machine.
func localPath(raw string) (string, bool) {
	if u, err := url.Parse(raw); err == nil && u.Scheme == "file" {
		raw = u.Path
	}
	return raw, filepath.IsAbs(raw)
}

// git runs a command that talks to the remote. Credentials are offered to its
// host alone, so a redirect does not carry them off.
func (r remote) git(ctx context.Context, gitDir string, args ...string) (string, error) {
	user := r.user.Username()
	password, _ := r.user.Password()
	if password == "" && r.auth != nil && r.origin != "" {
		token, err := r.auth(ctx, r.url)
		if err != nil {
			return "", err
		}
		if token != "" {
			user, password = "x-access-token", token
		}
	}
	options := []string{"--git-dir", gitDir}
	if password != "" {
		// The user's own helpers would store the password.
		options = append(options, "-c", "credential.helper=")
	}
	var env []string
	if user+password != "" {
		options = append(options, "-c", "credential."+r.origin+".helper="+credentialHelper)
		env = []string{"RATATOSKR_GIT_USER=" + user, "RATATOSKR_GIT_PASSWORD=" + password}
	}
	out, err := usersGit(ctx, env, append(options, args...)...)
	if e, ok := errors.AsType[*gitError](err); ok && password != "" {
		// Git repeats what the server says, and the server may echo the password.
		e.stderr = strings.ReplaceAll(e.stderr, password, "[secret]")
	}
	return out, err
}

// base asks the remote for its default branch and that branch's commit. Both
// are empty when it has no branches.
func (r remote) base(ctx context.Context, gitDir string) (branch, commit string, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	out, err := r.git(ctx, gitDir, "ls-remote", "--symref", "--", r.url, "HEAD", "refs/heads/*")
	if err != nil {
		return "", "", err
	}
	var upstream, head, last string
	commits := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		value, ref, _ := strings.Cut(line, "\t")
		if name, ok := strings.CutPrefix(value, "ref: refs/heads/"); ok && ref == "HEAD" {
			head = name
		} else if name, ok := strings.CutPrefix(value, "ref: "+tracking); ok && ref == tracking+"HEAD" {
			upstream = name
		} else if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok && !strings.HasPrefix(name, BranchPrefix) {
			commits[name], last = value, name
		}
	}
	// In a person's clone, HEAD is whatever they happen to work on or look at, so HEAD
	// comes last. It may also be detached, or name a branch that nobody pushed.
	names := []string{upstream, head, "main", "master"}
	if dir, local := localPath(r.url); local && exists(filepath.Join(dir, ".git")) {
		names = []string{upstream, "main", "master", head}
	}
	for _, name := range names {
		if commit, ok := commits[name]; ok {
			return name, commit, nil
		}
	}
	if len(commits) > 1 {
		return "", "", errors.New("it has no default branch: " +
			"choose one there with `git symbolic-ref HEAD refs/heads/<branch>`")
	}
	return last, commits[last], nil
}
