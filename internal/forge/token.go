package forge

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
)

const (
	ghTimeout = 10 * time.Second
	ghMaxAge  = time.Minute // after which a new login is noticed
)

// The variables that hold a token, unless the settings name another.
const gitHubTokenEnv, giteaTokenEnv = "GITHUB_TOKEN", "GITEA_TOKEN"

// Secrets returns every token known so far, for scrubbing. It runs nothing.
func (f *Forges) Secrets() []string {
	cfg := f.config()
	for _, repo := range cfg.Repos {
		f.tokens.remember(envToken(repo.TokenEnv))
	}
	f.tokens.remember(envToken(giteaTokenEnv))
	return f.tokens.remember(envToken(cmp.Or(cfg.GitHub.TokenEnv, gitHubTokenEnv)))
}

// gitToken is the mirrors' fence.Auth. A submodule on GitHub gets GitHub's token, wherever its repository is.
func (f *Forges) gitToken(ctx context.Context, repo config.Repo, gitURL string) (string, error) {
	at, err := f.locate(ctx, repo)
	if err != nil {
		return "", err
	}
	github, err := gitHubSite(f.config().GitHub)
	if err != nil {
		return "", err
	}
	for _, s := range []site{at.site, github} {
		if s.web != nil && strings.HasPrefix(strings.ToLower(gitURL), strings.ToLower(s.web.String())+"/") {
			return f.tokens.get(ctx, s)
		}
	}
	return "", nil
}

func envToken(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

// tokens finds tokens, and remembers each token that it has handed out.
type tokens struct {
	mu    sync.Mutex // never held while gh runs
	known []string
	gh    ghAnswer
}

type ghAnswer struct {
	host, token string
	at          time.Time
}

// get returns "" when there is no token, for anonymous access.
func (t *tokens) get(ctx context.Context, s site) (string, error) {
	token := envToken(s.tokenEnv)
	if token == "" && !s.isGitea {
		token = t.askGH(ctx, s.web.Host)
	}
	t.remember(token)
	return token, ctx.Err()
}

// remember adds token, unless it is empty, and returns all that are known.
func (t *tokens) remember(token string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if token != "" && !slices.Contains(t.known, token) {
		t.known = append(t.known, token)
	}
	return slices.Clone(t.known)
}

func (t *tokens) askGH(ctx context.Context, host string) string {
	t.mu.Lock()
	last := t.gh
	t.mu.Unlock()
	if last.host == host && time.Since(last.at) < ghMaxAge {
		return last.token
	}

	ctx, cancel := context.WithTimeout(ctx, ghTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname", host)
	cmd.WaitDelay = time.Second
	answer := ghAnswer{host: host, at: time.Now()}
	if out, err := cmd.Output(); err == nil {
		answer.token = strings.TrimSpace(string(out))
	}
	if ctx.Err() == nil {
		t.mu.Lock()
		t.gh = answer
		t.mu.Unlock()
	}
	return answer.token
}
