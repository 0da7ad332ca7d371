package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/console"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/metrics"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/server"
	"github.com/ratatoskr/ratatoskr/internal/schedule"
)

type upCmd struct{}

// Run starts the parts from the bottom up. On a signal the listener and the jobs
// end first, leaving what they had in hand in the store; then the deferred calls
// close the relay, the sockets, the store and the lock.
func (*upCmd) Run(ctx context.Context, dir homeDir) error {
	go relay.Prepare()
	lock, err := lockHome(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if !home.Exists(string(dir)) {
		if err := new(initCmd).Run(ctx, dir); err != nil {
			return err
		}
	}
	log := warnings()
	h, err := openHub(ctx, dir, log)
	if err != nil {
		return err
	}
	defer h.close()
	if err := h.store.ClaimHub(ctx); err != nil {
		return err
	}
	state := h.home.State()

	socket, err := net.Listen("tcp", state.Listen)
	if err != nil {
		return fmt.Errorf("%w; set another address as listen: in %s", err, filepath.Join(state.Dir, home.SettingsFile))
	}
	defer socket.Close()
	url := relayURL(state.Config, socket.Addr().String())
	h.connect(url, log)
	mux := http.NewServeMux()
	h.monitor(mux)
	front := http.NotFoundHandler()
	if state.Relay == "" {
		embedded, err := server.Open(ctx, filepath.Join(state.Dir, home.RelayFile), server.Options{Access: h.access(ctx), Verifier: &h.verifier, Log: log})
		if err != nil {
			return err
		}
		defer embedded.Close()
		front = embedded
	}
	mux.Handle("/{$}", console.Front(front))
	mux.Handle(console.Path, h.console(url))
	web := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn)}
	invitation, err := h.invitation(ctx, socket.Addr().String())
	if err != nil {
		return err
	}
	greet(state, url, invitation)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := web.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		defer web.Close()
		return h.run(ctx, log)
	})
	return group.Wait()
}

// relayURL is the configured relay, or the embedded one at addr.
func relayURL(cfg *config.Config, addr string) string {
	if cfg.Relay != "" {
		return cfg.Relay
	}
	return "ws://" + webURL(addr).Host
}

func greet(state *home.State, url, invitation string) {
	fmt.Printf("Ratatoskr is running from %s, on the relay %s.\n", state.Dir, url)
	fmt.Println(invitation)
	if channel, err := findChannel(state.Config, ""); err == nil {
		fmt.Printf("You can also chat with `ratatoskr chat`, or join #%s (group %s) from a NIP-29 client with the owner's key.\n",
			channel.Name, channel.ID)
	}
	if providers := agent.Providers(state.Config); len(providers) == 0 {
		fmt.Printf("Note: %v.\n", agent.ErrNoModel)
	} else {
		fmt.Printf("Models come from the provider %s (%s).\n", providers[0].Name, providers[0].Kind)
	}
}

// monitor adds the routes that are for programs which watch the hub.
func (h *hub) monitor(mux *http.ServeMux) {
	mux.HandleFunc("GET /healthz", h.healthz)
	mux.Handle("GET /metrics", metrics.Handler{Home: h.home, Store: h.store, Ready: h.listener.Ready, Failures: schedule.Failures, Log: warnings()})
}

func (h *hub) healthz(w http.ResponseWriter, _ *http.Request) {
	if !h.listener.Ready() {
		http.Error(w, "not subscribed to every channel", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// access lets the active identities, and nobody else, into the embedded relay.
func (h *hub) access(ctx context.Context) func(string) server.Access {
	return func(pubkey string) server.Access {
		identity, ok := h.home.State().Author(pubkey)
		if !ok || !identity.Active { // it may have been added a moment ago
			identity, ok = h.home.Refresh(ctx).Author(pubkey)
		}
		switch {
		case !ok || !identity.Active:
			return server.Stranger
		case identity.Role == config.Orchestrator:
			return server.Admin
		}
		return server.Member
	}
}
