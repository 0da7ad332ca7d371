package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/console"
	"github.com/ratatoskr/ratatoskr/internal/files"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/metrics"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/server"
	"github.com/ratatoskr/ratatoskr/internal/schedule"
	"github.com/ratatoskr/ratatoskr/internal/status"
)

type upCmd struct{}

// Run holds the home's lock while the hub serves. A hub that fails on a full disk
// says so, and starts again once there is room.
func (*upCmd) Run(ctx context.Context, dir homeDir) error {
	go relay.Prepare()
	lock, err := lockHome(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	for {
		err := serve(ctx, dir)
		full := status.FullDisk(string(dir))
		if err == nil || full == "" || ctx.Err() != nil {
			return err
		}
		warnings().Error("the hub cannot run, and waits for room. "+full, "err", err)
		if !awaitRoom(ctx, dir) {
			return nil
		}
	}
}

// awaitRoom reports whether the disk got room before ctx ended. Until then, /healthz says that the disk is full.
func awaitRoom(ctx context.Context, dir homeDir) bool {
	if cfg, err := dir.salvage(); err == nil {
		web := &http.Server{Addr: cfg.Listen, ReadHeaderTimeout: 10 * time.Second}
		web.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, cmp.Or(status.FullDisk(string(dir)), "starting"), http.StatusServiceUnavailable)
		})
		var serving sync.WaitGroup
		serving.Go(func() { _ = web.ListenAndServe() }) // the next start reports an address that is taken
		defer serving.Wait()
		defer web.Close()
	}
	for tick := time.Tick(time.Second); status.FullDisk(string(dir)) != ""; {
		select {
		case <-ctx.Done():
			return false
		case <-tick:
		}
	}
	return true
}

// serve starts the parts from the bottom up. On a signal the listener and the jobs
// end first, leaving their unfinished work in the store; then the deferred calls
// close the relay, the sockets and the store.
func serve(ctx context.Context, dir homeDir) error {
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
		options := server.Options{Access: h.access(ctx), Verifier: &h.verifier, Log: log}
		embedded, err := server.Open(ctx, filepath.Join(state.Dir, home.RelayFile), options)
		if err != nil {
			return err
		}
		defer embedded.Close()
		front = embedded
	}
	mux.Handle("/{$}", console.Front(front))
	mux.Handle("/{file}", files.Blossom{Home: h.home, Store: h.store})
	mux.Handle("/console", http.RedirectHandler(console.Path, http.StatusSeeOther))
	mux.Handle(console.Path, h.console(url))
	web := &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	consoleNotice, err := h.consoleNotice(ctx, socket.Addr().String())
	if err != nil {
		return err
	}
	greet(state, url, consoleNotice)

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

func greet(state *home.State, url, consoleNotice string) {
	fmt.Printf("Ratatoskr is running from %s, on the relay %s.\n", state.Dir, url)
	fmt.Println(consoleNotice)
	if channel, err := findChannel(state.Config, ""); err == nil {
		fmt.Printf("You can also chat with `ratatoskr chat`, or join #%s (group %s) "+
			"from a NIP-29 client with the owner's key.\n",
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
	mux.Handle("GET /metrics", metrics.Handler{
		Home: h.home, Store: h.store, Ready: h.listener.Ready, Failures: schedule.Failures, Log: warnings(),
	})
}

func (h *hub) healthz(w http.ResponseWriter, _ *http.Request) {
	if full := status.FullDisk(h.home.State().Dir); full != "" {
		http.Error(w, full, http.StatusServiceUnavailable)
		return
	}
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
		if !ok || !identity.Active { // the key may have been added a moment ago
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
