package fence

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
)

var (
	scpLike   = regexp.MustCompile(`^(?:(\w[\w.-]*)@)?(\w[\w.-]*):([^\s:@]+)$`)
	notInName = regexp.MustCompile(`[^a-z0-9_.-]+|\.\.+`)
)

// ParseURL parses a git URL, also in the form git@host:path. It reports false
// for anything that names no host, such as a path.
func ParseURL(raw string) (*url.URL, bool) {
	if m := scpLike.FindStringSubmatch(raw); m != nil && !strings.Contains(raw, "://") {
		return &url.URL{Scheme: "ssh", User: url.User(m[1]), Host: m[2], Path: "/" + strings.TrimPrefix(m[3], "/")}, true
	}
	u, err := url.Parse(raw)
	return u, err == nil && u.Hostname() != "" && !strings.HasPrefix(u.Host, "-")
}

// Locate gives the name and URL under which to list a repository, from its URL
// or from an absolute path in it. It contacts no server.
func Locate(ctx context.Context, pathOrURL string) (config.Repo, error) {
	if dir, ok := localPath(pathOrURL); ok {
		top, err := topFolder(ctx, dir)
		if err != nil {
			return config.Repo{}, fmt.Errorf("no git repository at %s (%w): check the path, or run `git init` there", dir, err)
		}
		return named(top, top)
	}
	// No refusal repeats the input, which may hold a secret.
	u, ok := ParseURL(pathOrURL)
	if !ok || u.Scheme != "https" && u.Scheme != "ssh" {
		return config.Repo{}, errors.New("that is no repository's address: " +
			"give an absolute path, or a URL such as https://host/owner/name.git or git@host:owner/name.git")
	}
	// Over https a lone user name is often a token.
	if _, password := u.User.Password(); password || u.Scheme == "https" && u.User != nil || u.RawQuery != "" {
		return config.Repo{}, errors.New("a URL with a password, token or query would be stored in config.yml: " +
			"leave that part out, and use git's credential helper, an ssh key or github.token_env")
	}
	return named(pathOrURL, u.Path)
}

func topFolder(ctx context.Context, dir string) (string, error) {
	out, err := usersGit(ctx, nil, "-C", dir,
		"rev-parse", "--is-bare-repository", "--is-inside-git-dir", "--absolute-git-dir")
	if err != nil {
		return "", err
	}
	if gitDir, bare := strings.CutPrefix(out, "true\ntrue\n"); bare {
		return gitDir, nil
	}
	if gitDir, inside := strings.CutPrefix(out, "false\ntrue\n"); inside {
		return strings.TrimSuffix(gitDir, "/.git"), nil
	}
	return usersGit(ctx, nil, "-C", dir, "rev-parse", "--show-toplevel")
}

// named names the repository at address after the last element of its path.
func named(address, repoPath string) (config.Repo, error) {
	name := path.Base(strings.TrimSuffix(strings.TrimRight(repoPath, "/"), ".git"))
	name = strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-._")
	if CheckName(name) != nil {
		return config.Repo{}, fmt.Errorf("no name follows from %s: "+
			"list it under repos in config.yml with a name of your choice", address)
	}
	return config.Repo{Name: name, URL: address}, nil
}

// Origin returns where a repository on this machine was cloned from. For a remote
// repository, and for a repository that has no origin, it returns repoURL.
func Origin(ctx context.Context, repoURL string) (string, error) {
	dir, ok := localPath(repoURL)
	if !ok {
		return repoURL, nil
	}
	origin, err := usersGit(ctx, nil, "-C", dir, "config", "--local", "--get", "remote.origin.url")
	if saidNo(err) {
		return repoURL, nil
	}
	return origin, err
}
