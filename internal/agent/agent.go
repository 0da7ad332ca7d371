// Package agent runs one agent to the end of its answer, on whichever provider
// can serve, within the owner's spending caps.
//
// Every amount is stored as soon as a provider reports it, and so is a
// provider's pause, so a restart neither forgets spending nor calls a provider
// that is out of quota.
package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/bug"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// Runner runs agents.
type Runner struct {
	// Worker names this process, unless it is the hub. A provider is paused only where it has failed.
	Worker string
	// Inform, if set, may add to each task before it runs. A chat turn has no job.
	Inform func(context.Context, *config.Config, *jobs.Job, *Task) error
	// Outside, if set, returns the outside tools that a task is granted. The note
	// tells the task's model which granted tools are missing.
	Outside func(context.Context, *config.Config, Task) (granted []tools.Tool, note string)

	windows   sync.Map // from a provider's settings and a model to its *model.Window
	store     *store.Store
	readShell func(*config.Config) tools.Tool
}

// NewRunner returns a Runner that offers readShell to the tasks that list the ReadShell tool.
func NewRunner(st *store.Store, readShell func(*config.Config) tools.Tool) *Runner {
	return &Runner{store: st, readShell: readShell}
}

// Spare is a part of a prompt that may be shortened.
type Spare = model.Spare

// Draft is the message that a model is writing.
type Draft = model.Draft

// ErrLoop ends a run that repeats itself.
var ErrLoop = model.ErrLoop

// Task is one agent run.
type Task struct {
	Agent   string // who is charged
	Session string // empty for a chat turn
	Origin  store.Origin

	Provider string // to try first; empty for the default
	Model    string
	System   string
	Prompt   string
	Spare    []Spare // the parts of Prompt that may be shortened to fit a window

	Draft *Draft // if set, is given each message as it is written

	Timeout time.Duration // not counting a wait for the provider; zero for none
	Overdue error         // the error of a run that exceeds Timeout

	Tools []string // by name
	Root  tools.Root
	Scope []string // what Edit and Write may change; with no Scope the task gets neither tool
	// Extra are tools that the caller has bound itself.
	Extra []tools.Tool
	// Finished, if set, ends the run when it returns true after a round of tool calls.
	Finished func() bool
	// TakesPart, if set, is told of each provider that serves the run, before that provider's first tool call
	// has any effect. A provider that fails over to the next may have left work behind.
	TakesPart func(ctx context.Context, provider string) error
	// Part names a run that is one of many in its session. Such a run has a
	// transcript of its own, and sees no other run's.
	Part string

	// For Inform:
	Repo     string                                      // the listed repository that the run is about, if any
	Mission  string                                      // the mission that the run reports to, if not its session's
	Unbiased bool                                        // the run is told nothing but its prompt
	NoLedger bool                                        // the run neither reads nor adds to findings and notes
	Ran      func(command string) (status int, ran bool) // how a command ended in the run's shell, if it has one

	job      *jobs.Job
	clock    *clock
	pictures []model.Picture
	// observe, if set, sees each tool call when it has returned.
	observe func(tool string, input json.RawMessage, output string, err error)
}

// Result is an agent's last message.
type Result struct {
	Text      string
	Provider  string   // the provider that served the run
	Used      []string // the tools that the agent called; only Work sets it
	Shortened bool     // a part of the prompt was left out, to fit a window
	UsedTools bool     // also true if the provider could search by itself, which the hub cannot see
}

// Run runs t on the first provider that is neither paused nor over a cap. When
// there is none it returns a *PausedError if waiting helps, else a *CapError or
// ErrNoModel.
func (r *Runner) Run(ctx context.Context, cfg *config.Config, t Task) (Result, error) {
	providers, err := inOrder(cfg, t.Provider)
	if err != nil {
		return Result{}, err
	}
	var stop func()
	ctx, t.clock, stop = startClock(ctx, t.Timeout, t.Overdue)
	defer stop()
	if r.Outside != nil && slices.ContainsFunc(t.Tools, config.IsGrant) {
		granted, note := r.Outside(ctx, cfg, t)
		t.Extra, t.System = slices.Concat(t.Extra, granted), t.System+note
	}
	if r.Inform != nil {
		if err := r.Inform(ctx, cfg, t.job, &t); err != nil {
			return Result{}, err
		}
	}
	if err := r.attach(ctx, &t); err != nil {
		return Result{}, err
	}
	t.System += "\n\nToday is " + time.Now().Format("Monday 2 January 2006") + "."
	var paused *PausedError
	for i, p := range providers {
		var result Result
		result, err = r.try(ctx, cfg, t, p, i < len(providers)-1)
		if e, ok := errors.AsType[*PausedError](err); ok {
			if paused == nil || e.Until.Before(paused.Until) {
				paused = e
			}
			continue
		}
		_, capped := errors.AsType[*CapError](err)
		_, unavailable := errors.AsType[*model.UnavailableError](err)
		if !capped && !unavailable {
			return result, err
		}
	}
	if paused != nil {
		return Result{}, paused
	}
	return Result{}, err
}

func (r *Runner) try(ctx context.Context, cfg *config.Config, t Task, p config.Provider, hasNext bool) (Result, error) {
	b := budget{limits: cfg.Limits, task: t, provider: p}
	var pause store.Pause
	err := r.store.View(ctx, func(tx *store.Tx) (err error) {
		if pause, err = r.pauseOf(tx, p); err != nil {
			return err
		}
		if pause.Until.After(tx.Now) {
			return &PausedError{pause}
		}
		return b.check(tx)
	})
	if err != nil {
		return Result{}, err
	}

	provider := Connect(p)
	windowKey := fmt.Sprint(settings(p), p.ContextTokens, cmp.Or(p.Models[t.Model], t.Model))
	window, _ := r.windows.LoadOrStore(windowKey, &model.Window{Set: p.ContextTokens})
	req := model.Request{
		Model: t.Model, System: t.System, Prompt: t.Prompt, Finished: t.Finished, Draft: t.Draft,
		Search: provider.Searches() && slices.Contains(t.Tools, "WebSearch"),
		Spent:  func(u model.Usage) error { return b.spend(ctx, r.store, u) },
		Spare:  t.Spare, Window: window.(*model.Window), Silence: time.Duration(cfg.Limits.SilenceSeconds) * time.Second,
		Waits: func(trouble *model.UnavailableError, wait time.Duration) {
			t.clock.extend(wait)
			if wait >= noticeableWait {
				pause.Provider = p.Name
				_ = r.pause(ctx, t.Origin, p, trouble, false) // this run waits anyway; the pause only holds other runs back
			}
		},
	}
	if hasNext && t.Timeout > 0 { // leave the next provider time to take over if this one hangs
		req.Silence = min(req.Silence, t.Timeout*2/3)
	}
	var used, shortened atomic.Bool
	req.Shortened = func() { shortened.Store(true) }
	takePart := sync.OnceValue(func() error {
		used.Store(true)
		if t.TakesPart == nil {
			return nil
		}
		return t.TakesPart(ctx, p.Name)
	})
	for _, tool := range r.toolbox(cfg, t, req.Search) {
		call := tool.Call
		tool.Call = func(ctx context.Context, input json.RawMessage) (output string, err error) {
			if err := takePart(); err != nil {
				return "", err
			}
			err = bug.Guard(func() (err error) { // a provider may call from a goroutine of its own
				output, err = call(ctx, input)
				return err
			})
			if t.observe != nil {
				t.observe(tool.Name, input, output, err)
			}
			return output, err
		}
		req.Tools = append(req.Tools, tool)
	}

	text, err := r.runWithPictures(ctx, provider, req, t, p.Name)
	if trouble, ok := errors.AsType[*model.UnavailableError](err); ok {
		return Result{}, r.pause(ctx, t.Origin, p, trouble, hasNext)
	}
	if err == nil && pause.Provider != "" {
		err = r.store.Update(ctx, func(tx *store.Tx) error {
			r.endPause(tx, p)
			return nil
		})
	}
	return Result{Text: text, Provider: p.Name, Shortened: shortened.Load(), UsedTools: used.Load() || req.Search}, err
}

// Offered names the tools that t gets on the provider that it tries first.
func (r *Runner) Offered(cfg *config.Config, t Task) (names []string) {
	providers, _ := inOrder(cfg, t.Provider) // with no provider, t gets only the hub's own tools
	searches := len(providers) > 0 && Connect(providers[0]).Searches() && slices.Contains(t.Tools, "WebSearch")
	for _, tool := range r.toolbox(cfg, t, searches) {
		names = append(names, tool.Name)
	}
	if searches {
		names = append(names, "WebSearch")
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.MCPServers)) {
		for _, tool := range cfg.MCPServers[name].Granted(t.Tools) {
			names = append(names, cfg.MCPServers[name].ToolName(tool))
		}
	}
	return names
}

// toolbox returns those of t's tools that exist.
func (r *Runner) toolbox(cfg *config.Config, t Task, providerSearches bool) []tools.Tool {
	all := append(t.Root.Reading(), r.readShell(cfg), tools.WebFetch(cfg.FetchAllow))
	if len(t.Scope) > 0 {
		all = append(all, t.Root.Writing(t.Scope)...)
	}
	if cfg.SearchURL != "" && !providerSearches {
		all = append(all, tools.WebSearch(cfg.SearchURL))
	}
	all = slices.DeleteFunc(all, func(tool tools.Tool) bool { return !slices.Contains(t.Tools, tool.Name) })
	return append(all, t.Extra...)
}
