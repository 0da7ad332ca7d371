package main

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

type logFlags struct {
	LogFormat string `help:"The form of the log on standard error: text or json." enum:"text,json" default:"text" env:"RATATOSKR_LOG_FORMAT"`
	LogLevel  string `help:"The least that is logged: debug, info, warn or error." enum:"debug,info,warn,error" default:"warn" env:"RATATOSKR_LOG_LEVEL"`
}

// AfterApply is called by the parser, before any command runs.
func (f *logFlags) AfterApply() error {
	var level slog.Level
	err := level.UnmarshalText([]byte(f.LogLevel))
	options := &slog.HandlerOptions{Level: level}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, options)
	if f.LogFormat == "json" {
		handler = slog.NewJSONHandler(os.Stderr, options)
	}
	slog.SetDefault(slog.New(handler))
	return err
}

// warnings returns the log that the flags describe. By default that log holds only warnings and errors.
func warnings() *slog.Logger { return slog.Default() }

// decisionLogger returns a function that logs each decision from now on, until ctx ends.
// It leaves out the decisions' text, because logs are often shipped to places where the chat may not go.
func decisionLogger(ctx context.Context, st *store.Store, log *slog.Logger) func() {
	if !log.Enabled(ctx, slog.LevelInfo) {
		return func() {}
	}
	told, err := store.Get(ctx, st, (*store.Tx).LogEnd)
	tell := func(e store.Entry) {
		log.Info("decision", "kind", e.Kind, "actor", e.Actor, "stream", e.Stream, "seq", e.Seq, "cause", e.Cause, "at", e.At)
	}
	return func() {
		for tick := time.Tick(time.Second); err == nil && ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-tick:
			}
			// A read that fails is tried again at the next tick.
			_ = st.View(ctx, func(tx *store.Tx) (err error) {
				told, err = tx.WalkLogAfter(told, tell)
				return err
			})
		}
		if err != nil {
			log.Error("decisions are not logged", "err", err)
		}
	}
}
