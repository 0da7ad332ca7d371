package forge

import (
	"cmp"
	"context"
	"errors"
	"net/url"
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

// site is the configured GitHub.
type site struct {
	config.GitHub
	api *url.URL
	web *url.URL // where its repositories are cloned from
}

func tokenEnv(c config.GitHub) string { return cmp.Or(c.TokenEnv, "GITHUB_TOKEN") }

func parseSite(c config.GitHub) (site, error) {
	api, err := url.Parse(strings.TrimSuffix(cmp.Or(c.APIURL, "https://api.github.com"), "/") + "/")
	if err != nil || api.Host == "" {
		return site{}, errors.New("github.api_url in config.yml is not a URL: give one such as https://api.github.com/")
	}
	// GitHub's own API has a host to itself; an Enterprise Server's has a path.
	host := strings.ToLower(api.Host)
	if api.Path == "/" {
		host = strings.TrimPrefix(host, "api.")
	}
	return site{GitHub: c, api: api, web: &url.URL{Scheme: "https", Host: host}}, nil
}

// Secrets returns every token known so far, for scrubbing. It runs nothing.
func (f *Forges) Secrets() []string {
	return f.tokens.remember(envToken(f.github()))
}

// gitToken is the mirrors' fence.Auth.
func (f *Forges) gitToken(ctx context.Context, gitURL string) (string, error) {
	site, err := parseSite(f.github())
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(strings.ToLower(gitURL), site.web.String()+"/") {
		return "", nil
	}
	return f.tokens.get(ctx, site)
}

func envToken(c config.GitHub) string { return strings.TrimSpace(os.Getenv(tokenEnv(c))) }

// tokens finds tokens, and remembers each that it has handed out.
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
	token := envToken(s.GitHub)
	if token == "" {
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
