package main

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/consult"
	"github.com/ratatoskr/ratatoskr/factory"
	"github.com/ratatoskr/ratatoskr/handbook"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/memory"
	"github.com/ratatoskr/ratatoskr/internal/notify"
	"github.com/ratatoskr/ratatoskr/internal/outside"
	"github.com/ratatoskr/ratatoskr/internal/pipeline"
	"github.com/ratatoskr/ratatoskr/internal/plans"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/schedule"
	"github.com/ratatoskr/ratatoskr/internal/status"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/tools"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
	"github.com/ratatoskr/ratatoskr/listener"
	"github.com/ratatoskr/ratatoskr/propose"
	"github.com/ratatoskr/ratatoskr/readshell"
	"github.com/ratatoskr/ratatoskr/routing"
	"github.com/ratatoskr/ratatoskr/sessions"
)

// hub holds the parts that `up` runs. A terminal uses the same parts, without the relay and the listener.
type hub struct {
	home       *home.Home
	forges     *forge.Forges
	store      *store.Store
	jobs       *jobs.Runner
	workspaces *workspace.Workspaces
	landings   *landing.Service
	agents     *agent.Runner
	memory     *memory.Memory
	outside    *outside.Tools
	conductor  *pipeline.Conductor
	plans      *plans.Plans
	table      *marker.Table
	scheduler  *schedule.Scheduler

	verifier relay.Verifier // shared by the client and the embedded relay
	relay    *relay.Client
	listener *listener.Listener
	notifier *notify.Notifier
}

func openHub(ctx context.Context, dir homeDir, log *slog.Logger) (*hub, error) {
	return openAs(ctx, dir, log, "")
}

// openAs opens a home for the named worker, or for the hub if worker is empty. A worker reads no keys.
func openAs(ctx context.Context, dir homeDir, log *slog.Logger, worker string) (*hub, error) {
	// A handbook that is a repository is fetched while the home is being loaded,
	// so the forges follow whichever settings were seen last.
	var settings atomic.Pointer[config.Config]
	h := &hub{}
	h.forges = forge.New(string(dir), func() *config.Config {
		if cfg := settings.Load(); cfg != nil {
			return cfg
		}
		return h.home.State().Config
	})
	var err error
	open := home.Open
	if worker != "" {
		open = home.OpenKeyless
	}
	h.home, err = open(ctx, string(dir), func(ctx context.Context, cfg *config.Config, repo config.Repo) (string, error) {
		settings.Store(cfg)
		defer settings.Store(nil)
		return h.forges.Mirrors.View(ctx, repo)
	})
	if err != nil {
		return nil, err
	}
	if h.store, err = store.Open(ctx, string(dir), h.home.State().Database); err != nil {
		return nil, err
	}
	if h.jobs, err = jobs.Open(ctx, h.store, worker, func() int { return h.home.State().MaxSessions }, log); err != nil {
		return nil, errors.Join(err, h.store.Close())
	}
	h.defineMarkers(log)
	h.agents.Worker = worker
	return h, nil
}

// defineMarkers builds the marker table, and with it every kind of session.
func (h *hub) defineMarkers(log *slog.Logger) {
	h.workspaces = workspace.New(func() *config.Config { return h.home.State().Config }, h.forges.Mirrors, log)
	h.landings = &landing.Service{Home: h.home, Forges: h.forges, Workspaces: h.workspaces, Secrets: h.secrets, Log: log}
	shell := readshell.New(h.forges)
	h.agents = agent.NewRunner(h.store, shell.Tool)
	ledger := &memory.Memory{Home: h.home, Store: h.store, Mirrors: h.forges.Mirrors, Secrets: h.secrets}
	h.memory, h.agents.Inform = ledger, ledger.Inform
	h.outside = outside.New(h.home, h.store, h.jobs, h.secrets)
	h.agents.Outside = h.outside.For
	h.conductor = pipeline.New(h.jobs, h.agents, h.landings, h.workspaces)
	rows := slices.Concat(
		[]marker.Row{routing.Marker(), consult.Marker()},
		sessions.Markers(h.home, h.jobs, h.agents, h.forges.Mirrors, h.conductor, ledger),
		[]marker.Row{sessions.TryMarker(h.home, h.jobs, h.agents, h.forges.Mirrors, h.workspaces)},
		[]marker.Row{propose.Marker(h.jobs, h.agents, h.landings)},
		factory.Markers(h.jobs, h.landings, func(ctx context.Context, channel string) error {
			return h.listener.SyncChannel(ctx, channel)
		}),
		[]marker.Row{shell.Marker(h.home, h.jobs)},
		repos.Markers(h.home, h.jobs, h.agents, h.forges.Mirrors, h.workspaces),
		status.Markers(),
	)
	h.plans = plans.New(h.home, h.jobs, h.conductor, rows)
	rows = append(rows, h.plans.Marker())
	// Schedules get only the rows so far. The rows added below need a person's judgement.
	h.scheduler = schedule.New(rows)
	h.table = approval.Table(h.home, h.jobs, slices.Concat(
		rows,
		approval.Markers(h.jobs, h.conductor),
		ledger.NoteMarkers(routing.OwnWords), ledger.Markers(h.jobs),
		schedule.Markers(), h.scheduler.EditingMarkers(h.home, h.jobs),
	))
}

// connect builds the listener, for the relay at url.
func (h *hub) connect(url string, log *slog.Logger) {
	embedded := h.home.State().Relay == ""
	h.relay = relay.NewClient(url, relay.Options{
		Paced:    !embedded,
		Steady:   embedded,
		Verifier: &h.verifier,
		Admin: func() relay.Identity {
			state := h.home.State()
			admin, _ := state.Signer(state.Orchestrator())
			return admin
		},
		Log: log,
	})
	h.notifier = &notify.Notifier{Home: h.home, Store: h.store, Secrets: h.secrets, Log: log}
	h.listener = listener.New(listener.Parts{
		Home: h.home, Store: h.store, Relay: h.relay, Table: h.table, Agents: h.agents, Log: log,
		Root:    func(state *home.State) tools.Root { return repos.ChatRoot(state, h.forges.Mirrors) },
		Tools:   h.turnTools,
		Secrets: h.secrets,
	})
}

func (h *hub) turnTools(c marker.Caller) []tools.Tool {
	extra := []tools.Tool{h.memory.SearchChat(c)}
	if c.Actor == c.Hub() {
		extra = append(extra, sessions.ReadSession(h.store, h.conductor, c))
	}
	return extra
}

// offered names the tools of a chat turn that the owner causes.
func (h *hub) offered(state *home.State, a handbook.Agent) []string {
	caller := marker.Caller{State: state, Actor: a.Handle, Origin: store.Origin{Person: state.Owner}, Turn: store.Asked}
	return h.agents.Offered(state.Config, agent.Task{Provider: a.Provider, Tools: a.Tools, Extra: h.turnTools(caller)})
}

func (h *hub) secrets(state *home.State) []string {
	return slices.Concat(state.Secrets(), agent.Secrets(state.Config), h.forges.Secrets())
}

func (h *hub) run(ctx context.Context, log *slog.Logger) error {
	ctx, cancel := context.WithCancel(ctx)
	var others sync.WaitGroup
	defer others.Wait()
	defer cancel()
	others.Go(decisionLogger(ctx, h.store, log))
	others.Go(func() { h.listener.Run(ctx) })
	others.Go(func() { h.notifier.Run(ctx) })
	others.Go(func() { h.workspaces.Sweep(ctx, h.store) })
	others.Go(func() { h.scheduler.Run(ctx, h.home, h.store, log) })
	others.Go(func() { h.conductor.Watch(ctx, h.store) })
	others.Go(func() {
		h.home.Watch(ctx, func(*home.State) {
			h.listener.Reloaded()
			if err := h.jobs.Reconsider(ctx); err != nil {
				log.Error("queued sessions may not see the new settings yet", "err", err)
			}
		})
	})
	return h.jobs.Run(ctx)
}

func (h *hub) close() {
	if h.relay != nil {
		h.relay.Close()
	}
	h.outside.Close()
	h.store.Close()
}
