package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"regexp"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// card is a request for approval. The commit whose diff it shows is the one in
// the action, because the action is what a yes is to.
type card struct {
	store.Approval
	Place  place
	Detail template.HTML
	Diff   *diff  // nil if it names no commit, or is shown in short
	Build  string // the session of the build that a waiver is for
}

// The patterns of the actions that name a commit, as landing and the pipeline word them.
const (
	mergeAction = `^Commit ([0-9a-f]{40,64}), of .* will be merged into \S+ of (\S+)\.$`
	pushAction  = `^Commit ([0-9a-f]{40,64}) will be pushed to (\S+) as the branch \S+$`
	waiveAction = `^The gate [^,]+ will be waived for the (?:commit ([0-9a-f]{40,64})|plan \w+), on record`
)

var (
	// excerpt matches up to the last diff that a request's post quotes.
	excerpt = regexp.MustCompile("(?s)^(.*)\n> ```+diff\n")

	errNoCommit = errors.New("the request names no commit in a form that the console knows")
)

// Pending reports whether the request can still be answered.
func (k *card) Pending() bool { return k.State == store.Pending }

// Approvable is false when the owner cannot see what a yes would do.
func (k *card) Approvable() bool { return k.Pending() && (k.Diff == nil || k.Diff.Err == nil) }

// match compiles on the spot, which costs a card little and the hub's start nothing.
func (k *card) match(pattern string) []string {
	return regexp.MustCompile(pattern).FindStringSubmatch(k.Action)
}

// card reads a request. One that is settled comes in short, unless whole is set.
func (c *console) card(ctx context.Context, cfg *config.Config, code string, whole bool) (*card, error) {
	k := &card{}
	var session store.Session
	var post store.Message
	err := c.Store.View(ctx, func(tx *store.Tx) (err error) {
		if k.Approval, err = tx.Approval(code); err != nil {
			return missing(err, "request", code)
		}
		if session, err = tx.Session(k.Session); err != nil {
			return err
		}
		if post, err = tx.RequestPost(code); errors.Is(err, store.ErrNotFound) { // it was made at a terminal
			return nil
		}
		return err
	})
	if err != nil || !whole && !k.Pending() {
		return k, err
	}
	k.Place = placeOf(cfg, session.Origin)
	switch k.Kind {
	case store.ToMerge:
		k.Diff = parseDiff(c.patch(ctx, k.match(mergeAction)))
	case store.ToPush:
		k.Diff = parseDiff(c.patch(ctx, k.match(pushAction)))
	case store.ToWaive:
		if patch, err := c.waived(ctx, k, session); patch != "" || err != nil {
			k.Diff = parseDiff(patch, err)
		}
	default:
	}
	k.Detail, err = markdown(c.scrub(k.detail(post.Content)))
	return k, err
}

func (c *console) cards(ctx context.Context, cfg *config.Config, requests []store.Approval) (cards []*card, err error) {
	cards = make([]*card, len(requests))
	for i, a := range requests {
		if cards[i], err = c.card(ctx, cfg, a.Code, false); err != nil {
			return nil, err
		}
	}
	return cards, nil
}

// detail is a request's post, less what the card shows in a better form.
func (k *card) detail(post string) string {
	lead, rest, ok := strings.Cut(post, k.Action+"\n\nAnswer `!yes "+k.Code+"`")
	if !ok {
		return post
	}
	_, rest, _ = strings.Cut(rest, "\n\n")
	if match := excerpt.FindStringSubmatch(rest); match != nil && k.Diff != nil && k.Diff.Err == nil {
		rest = match[1]
	}
	return strings.TrimSpace(strings.TrimPrefix(lead, "Approval "+k.Code+".") + rest)
}

// patch takes an action's match: the commit, and the mirror that has it.
func (c *console) patch(ctx context.Context, match []string) (string, error) {
	if match == nil {
		return "", errNoCommit
	}
	return c.Mirrors.Patch(ctx, config.Repo{Name: match[2]}, match[1])
}

// waived sets the build that a waiver is for, and returns its patch unless the
// waiver is for a plan.
func (c *console) waived(ctx context.Context, k *card, waiver store.Session) (string, error) {
	var data struct{ Build string }
	if err := json.Unmarshal([]byte(waiver.Data), &data); err != nil {
		return "", err
	}
	k.Build = data.Build
	match := k.match(waiveAction)
	if match == nil {
		return "", errNoCommit
	}
	if match[1] == "" {
		return "", nil
	}
	session, err := store.Get(ctx, c.Store, func(tx *store.Tx) (store.Session, error) { return tx.Session(k.Build) })
	if err != nil {
		return "", fmt.Errorf("session %s: %w", k.Build, err)
	}
	build, _, err := c.Conductor.Build(session)
	if err != nil {
		return "", err
	}
	build.Head = match[1]
	return c.Conductor.Diff(ctx, build)
}

func (c *console) approval(r *http.Request, state *home.State) (page, error) {
	k, err := c.card(r.Context(), state.Config, r.PathValue("code"), true)
	return page{Title: "Request " + k.Code, Section: "work", Template: "approval", Data: k}, err
}
