package files

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// downloadTimeout bounds the downloads for one message, which hold up its channel.
const downloadTimeout = 20 * time.Second

// Collect returns the files that a message's imeta tags name, and downloads those that the store lacks.
// A file that cannot be fetched is returned with its Problem set. An error
// means that the store has failed or ctx has ended.
func Collect(ctx context.Context, st *store.Store, state *home.State, ev *nostr.Event) (all []store.File, err error) {
	downloading, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	named := references(ev)
	for _, r := range named[:min(len(named), store.MaxFiles)] {
		f, err := store.Get(ctx, st, func(tx *store.Tx) (store.File, error) { return tx.File(r.hash) })
		if errors.Is(err, store.ErrNotFound) {
			data, problem := download(downloading, state, r)
			err = ctx.Err()
			if problem == nil {
				f, err = Save(ctx, st, data)
			}
			if errors.Is(err, store.ErrFilesFull) {
				problem, err = err, nil
			}
			if problem != nil {
				f.Problem = prose.Line(problem.Error(), 300)
			}
		}
		if err != nil {
			return nil, err
		}
		f.Name = r.name
		all = append(all, f)
	}
	if more := len(named) - len(all); more > 0 {
		problem := fmt.Sprintf("a message has at most %d", store.MaxFiles)
		all = append(all, store.File{Name: prose.Count(more, "more file"), Problem: problem})
	}
	return all, nil
}

// download may reach the same hosts as WebFetch, and also the hub's own
// relay, to which it signs in as the orchestrator.
func download(ctx context.Context, state *home.State, r reference) ([]byte, error) {
	if r.address == nil {
		return nil, errors.New("its tag has no address, and nobody has uploaded it")
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.address.String(), nil)
	if err != nil {
		return nil, err
	}
	allow := state.FetchAllow
	if relay, err := url.Parse(state.Relay); err == nil && relay.Host == r.address.Host {
		orchestrator, _ := state.Signer(state.Orchestrator())
		if err := sign(req, orchestrator.Key, "get", r.hash); err != nil {
			return nil, err
		}
		allow = append(slices.Clip(allow), relay.Host)
	}
	resp, err := tools.PublicClient(allow).Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %d", r.address.Host, resp.StatusCode)
	}
	data, err := Read(resp.Body)
	if err == nil && r.hash != "" && hashOf(data) != r.hash {
		err = fmt.Errorf("%s has sent other bytes than the message names", r.address.Host)
	}
	return data, err
}
