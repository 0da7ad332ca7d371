package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// giteaPageSize is the largest page that a Gitea gives by default. A server may be set to give smaller pages.
const giteaPageSize = 50

// gitea is a repository on a Gitea or a Forgejo.
type gitea struct {
	location
	token string
	http  *http.Client
}

func newGitea(at location, token string, b *budget) *gitea {
	g := &gitea{location: at, token: token}
	authorized := bearer{at.api, "the repository's url or api_url", token, b}
	g.http = &http.Client{Timeout: requestTimeout, Transport: giteaAnswers{g, authorized}}
	return g
}

// client returns a new SDK client, since each client keeps one context. The client is not told the server's version,
// because Forgejo numbers its versions differently.
func (g *gitea) client(ctx context.Context) *sdk.Client {
	// None of these options can fail.
	client, _ := sdk.NewClient(g.web.String(), sdk.SetGiteaVersion(""), sdk.SetHTTPClient(g.http), sdk.SetContext(ctx))
	return client
}

// giteaAnswers turns each unsuccessful answer into an error. The SDK would drop the status of some answers, and the
// message of others.
type giteaAnswers struct {
	*gitea
	next http.RoundTripper
}

func (a giteaAnswers) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := a.next.RoundTrip(req)
	if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	defer resp.Body.Close()
	status := resp.StatusCode
	if status == http.StatusTooManyRequests {
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		return nil, &BusyError{Until: time.Now().Add(time.Duration(cmp.Or(seconds, 60)) * time.Second)}
	}
	var body struct {
		Message string `json:"message"`
	}
	_ = json.NewDecoder(resp.Body).Decode(&body) // a proxy answers in HTML
	message, advice := cmp.Or(body.Message, http.StatusText(status)), "set "+a.tokenEnv
	if a.token != "" {
		message, advice = strings.ReplaceAll(message, a.token, "[secret]"), "check the token in "+a.tokenEnv
	}
	message = prose.Line(message, 500)
	text := fmt.Sprintf("Gitea answered %d (%s)", status, message)
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		text += ": " + advice
	case http.StatusNotFound:
		text += ": it does not exist, or if it is private, " + advice
	}
	return nil, &statusError{status, message, text}
}

// answered takes the results of a call to the SDK, and puts its error in plain words.
func answered[T any](value T, _ *sdk.Response, err error) (T, error) {
	failed, inTransit := errors.AsType[*url.Error](err)
	switch {
	case err == nil:
		return value, nil
	case !inTransit:
		return value, fmt.Errorf("could not read Gitea's answer: %w", err)
	case errors.As(err, new(*statusError)), errors.As(err, new(*BusyError)):
		return value, failed.Err
	}
	return value, fmt.Errorf("could not reach Gitea: %w", err)
}

// pages gathers up to limit items. Not every list links to its next page or gives a true total, and a page in the
// middle can be short, so only an empty page marks the end.
func pages[T any](limit int, read func(sdk.ListOptions) ([]T, *sdk.Response, error)) (List[T], error) {
	var items []T
	for page := 1; page <= maxPages && len(items) <= limit; page++ {
		more, err := answered(read(sdk.ListOptions{Page: page, PageSize: giteaPageSize}))
		if err != nil {
			return List[T]{}, err
		}
		if len(more) == 0 {
			return firstOf(items, limit), nil
		}
		items = append(items, more...)
	}
	return List[T]{Items: firstOf(items, limit).Items, Cut: true}, nil
}

func (g *gitea) repository(ctx context.Context) (*sdk.Repository, error) {
	repo, err := answered(g.client(ctx).GetRepo(g.owner, g.name))
	if err != nil {
		return nil, fmt.Errorf("%s/%s: %w", g.owner, g.name, err)
	}
	return repo, nil
}

func (g *gitea) defaultBranch(ctx context.Context) (string, error) {
	repo, err := g.repository(ctx)
	if err != nil {
		return "", err
	}
	return repo.DefaultBranch, nil
}

func (g *gitea) resolve(ctx context.Context, ref string) (string, error) {
	options := sdk.ListCommitOptions{SHA: ref, ListOptions: sdk.ListOptions{PageSize: 1}}
	commits, err := answered(g.client(ctx).ListRepoCommits(g.owner, g.name, options))
	empty := hasStatus(err, http.StatusConflict)
	switch {
	case ref == "" && empty:
		return "", nil
	case ref != "" && (empty || hasStatus(err, http.StatusNotFound)):
		return "", unknownRef(ref)
	case err != nil:
		return "", err
	case len(commits) == 0 || commits[0].CommitMeta == nil:
		return "", errors.New("could not read Gitea's answer: it is no commit")
	}
	return commits[0].SHA, nil
}

func (g *gitea) account(ctx context.Context) (config.Commits, error) {
	user, err := answered(g.client(ctx).GetMyUserInfo())
	if err != nil {
		return config.Commits{}, err
	}
	return config.Commits{Name: cmp.Or(user.FullName, user.UserName), Email: user.Email}, nil
}

func login(user *sdk.User) string {
	if user == nil {
		return ""
	}
	return user.UserName
}

func (g *gitea) rights(ctx context.Context, listed config.Repo, by config.Commits) (Rights, error) {
	repo, err := g.repository(ctx)
	if err != nil {
		return Rights{}, err
	}
	rights, base := Rights{Forge: "Gitea"}, repo.DefaultBranch
	limit := func(text string) { rights.Limits = append(rights.Limits, text) }
	switch {
	case g.token == "":
		limit("There is no token, so nothing can land; set " + g.tokenEnv + ".")
	case repo.Archived || repo.Mirror:
		limit("It is archived or a mirror, so nothing can land; change that in its settings.")
	case repo.Permissions != nil && !repo.Permissions.Push:
		limit(noPush)
	}
	if repo.Empty {
		return rights, nil
	}
	branch, err := answered(g.client(ctx).GetRepoBranch(g.owner, g.name, base))
	if err != nil {
		return Rights{}, fmt.Errorf("the protection of %s cannot be read: %w", base, err)
	}
	if branch.Protected && !branch.UserCanMerge && len(rights.Limits) == 0 {
		limit("The token's account may not merge into " + base + "; add it to the merge allowlist, or set `merge: never`.")
	}
	d := demands{reviews: branch.RequiredApprovals > 0, noMethod: mergeStyle(repo) == ""}
	if branch.EnableStatusCheck {
		d.checks = branch.StatusCheckContexts
	}

	// Only an administrator sees the rules themselves.
	protections, err := answered(g.client(ctx).ListBranchProtections(g.owner, g.name, sdk.ListBranchProtectionsOptions{}))
	if err != nil && !isRefusal(err) {
		return Rights{}, fmt.Errorf("its rules cannot be read: %w", err)
	}
	for _, p := range protections {
		d.signatures = d.signatures || p.RuleName == branch.EffectiveBranchProtectionName && p.RequireSignedCommits
		if p.RuleName == "**" || strings.HasPrefix(p.RuleName, fence.BranchPrefix) {
			limit(fmt.Sprintf("The rule %s protects the hub's own branches, "+
				"which it must be free to replace; narrow that rule.", p.RuleName))
		}
	}
	rights.Limits = append(rights.Limits, d.limits(listed, base, by)...)
	return rights, nil
}
