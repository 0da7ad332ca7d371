package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
)

// site is a GitHub or a Gitea.
type site struct {
	isGitea  bool
	api      *url.URL // ends in a slash
	web      *url.URL // where its repositories are cloned from
	tokenEnv string
}

// location is a repository's place on a forge. It is zero for plain git.
type location struct {
	site
	owner, name string
	origin      string // the clone URL on the forge, if the location was read from one
}

// host returns repo's forge, or nil for plain git. It makes no request.
func (f *Forges) host(ctx context.Context, repo config.Repo) (host, error) {
	at, err := f.locate(ctx, repo)
	if err != nil || at.name == "" {
		return nil, err
	}
	if err := errors.Join(fence.CheckName(at.owner), fence.CheckName(at.name)); err != nil {
		return nil, err
	}
	token, err := f.tokens.get(ctx, at.site)
	if at.isGitea {
		return newGitea(at, token, &f.budget), err
	}
	return &gitHub{api: newAPI(at.site, token, &f.budget), owner: at.owner, path: "repos/" + at.owner + "/" + at.name}, err
}

func (f *Forges) locate(ctx context.Context, repo config.Repo) (location, error) {
	if repo.Forge == "git" {
		return location{}, nil
	}
	origin, err := fence.Origin(ctx, repo.URL)
	if err != nil && repo.Forge != "github" {
		return location{}, fmt.Errorf("could not open %s: %w", repo.Name, err)
	}
	if repo.Forge == "gitea" {
		return locateOnGitea(repo, origin)
	}
	settings := f.config().GitHub
	site, err := gitHubSite(settings)
	if err != nil {
		return location{}, err
	}
	site.tokenEnv = cmp.Or(repo.TokenEnv, site.tokenEnv)
	if owner, name, ok := site.repository(origin); ok {
		return location{site, owner, name, origin}, nil
	}
	if repo.Forge != "github" {
		return location{}, nil
	}
	if settings.Owner == "" {
		return location{}, fmt.Errorf(
			"%s has `forge: github` and its url is not on GitHub: set github.owner in config.yml", repo.Name)
	}
	return location{site: site, owner: settings.Owner, name: repo.Name}, nil
}

func gitHubSite(c config.GitHub) (site, error) {
	api, err := url.Parse(strings.TrimSuffix(cmp.Or(c.APIURL, "https://api.github.com"), "/") + "/")
	if err != nil || api.Host == "" {
		return site{}, errors.New("github.api_url in config.yml is not a URL: give one such as https://api.github.com/")
	}
	// GitHub's own API has a host to itself; an Enterprise Server's has a path.
	host := strings.ToLower(api.Host)
	if api.Path == "/" {
		host = strings.TrimPrefix(host, "api.")
	}
	return site{api: api, web: &url.URL{Scheme: "https", Host: host}, tokenEnv: cmp.Or(c.TokenEnv, gitHubTokenEnv)}, nil
}

// repository returns the owner and name in a URL on GitHub. A repository with
// no url of its own is at github.com whichever API is configured, so that host
// always counts.
func (s site) repository(gitURL string) (owner, name string, ok bool) {
	u, ok := fence.ParseURL(gitURL)
	if !ok {
		return "", "", false
	}
	host := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(u.Hostname()), "www."), "ssh.")
	if host != "github.com" && host != s.web.Hostname() {
		return "", "", false
	}
	return strings.Cut(strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"), "/")
}

// locateOnGitea takes the last two parts of a URL for the owner and the name. A Gitea may be served under a path.
func locateOnGitea(repo config.Repo, origin string) (location, error) {
	u, ok := fence.ParseURL(origin)
	if !ok {
		return location{}, fmt.Errorf(
			"%s has `forge: gitea`, and its url names no server: give the address that you clone from", repo.Name)
	}
	rest, name := path.Split(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), ".git"))
	under, owner := path.Split(strings.TrimSuffix(rest, "/"))
	if owner == "" || name == "" {
		return location{}, fmt.Errorf(
			"the url of %s must end in its owner and its name, as in https://host/ann/shop.git", repo.Name)
	}
	web := &url.URL{Scheme: u.Scheme, Host: u.Host, Path: under}
	if repo.APIURL != "" {
		var err error
		if web, err = url.Parse(strings.TrimSuffix(strings.TrimRight(repo.APIURL, "/"), "/api/v1")); err != nil {
			return location{}, fmt.Errorf("the api_url of %s is no URL", repo.Name)
		}
	} else if u.Scheme != "http" && u.Scheme != "https" {
		web = &url.URL{Scheme: "https", Host: strings.TrimSuffix(u.Host, ":"+u.Port())}
	}
	web = &url.URL{Scheme: web.Scheme, Host: strings.ToLower(web.Host), Path: strings.TrimSuffix(web.Path, "/")}
	api := &url.URL{Scheme: web.Scheme, Host: web.Host, Path: web.Path + "/api/v1/"}
	return location{site{true, api, web, cmp.Or(repo.TokenEnv, giteaTokenEnv)}, owner, name, origin}, nil
}
