package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/console"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/server"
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

// lockHome makes this the only hub of its home. The lock goes with the process.
func lockHome(ctx context.Context, dir homeDir) (*flock.Flock, error) {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(lockPath(dir))
	// `status` holds it for an instant, to see whether a hub does.
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("another hub is already running on %s; stop that one, or name another home with --home", dir)
	}
	return lock, err
}

func lockPath(dir homeDir) string { return filepath.Join(string(dir), "hub.lock") }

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
