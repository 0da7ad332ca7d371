package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

const (
	// Progress is posted after firstProgress, or a fifth of the time allowed if
	// that is sooner, and then at doubling intervals.
	firstProgress   = 30 * time.Second
	longestSilence  = 10 * time.Minute
	transcriptEntry = 4 << 10  // bytes kept of one tool call's input, and of its output
	transcriptRecap = 32 << 10 // bytes that a run is given of the runs before it
)

// Work runs t as part of a session: charged to it, within timeout, with sparse
// progress in its channel and a transcript in the home folder. A run that
// follows an interrupted one is given the end of that transcript.
//
// Each run is told how people have steered the session. When they do so during a
// session's only run, it runs again.
func (r *Runner) Work(ctx context.Context, cfg *config.Config, job *jobs.Job, timeout time.Duration, t Task) (Result, error) {
	steering, err := job.Steering(ctx)
	for err == nil {
		var result Result
		if result, err = r.work(ctx, cfg, job, timeout, t, steering); err != nil || t.Part != "" {
			return result, err
		}
		told := len(steering)
		if steering, err = job.Steering(ctx); len(steering) == told {
			return result, err
		}
	}
	return Result{}, err
}

// Transcripts returns the folder that holds the transcripts of a session's work.
func Transcripts(cfg *config.Config, work string) string {
	return filepath.Join(cfg.Dir, home.TranscriptsDir, work)
}

func (r *Runner) work(ctx context.Context, cfg *config.Config, job *jobs.Job, timeout time.Duration, t Task, steering []string) (Result, error) {
	log, recap, err := openTranscript(filepath.Join(Transcripts(cfg, job.Work), cmp.Or(t.Part, "session")+".txt"))
	if err != nil {
		return Result{}, err
	}
	defer log.file.Close()
	if len(steering) > 0 {
		t.Prompt += "\n\n# Corrections\nWhoever asked for this work has since added the following. It amends the task and its criteria.\n" +
			prose.Quote(strings.Join(steering, "\n\n"))
	}
	if recap != "" {
		t.Prompt += "\n\nYou have worked on this before. Build on these tool calls, the last that you made:\n" + prose.Quote(recap)
	}
	t.job, t.Session, t.Origin, t.observe = job, job.ID, job.Origin, log.record

	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf(
		"it timed out after %s; ask for less at once (a session type's limit is max_seconds in sessions.yml)", timeout))
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	quiet := min(firstProgress, timeout/5)
	if t.Part != "" {
		quiet = longestSilence // its session tells of each phase
	}
	wg.Go(func() { showProgress(ctx, job, quiet, log) })
	result, err := r.Run(ctx, cfg, t)
	result.Used = log.used
	return result, err
}

func showProgress(ctx context.Context, job *jobs.Job, wait time.Duration, log *transcript) {
	for ; ; wait = min(2*wait, longestSilence) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		// Progress is a courtesy. If the store is failing, the result will say so.
		_ = job.Progress(ctx, fmt.Sprintf("Session %s is still working after %s: %s.",
			job.ID, time.Since(job.Created).Round(time.Second), log.summary()))
	}
}

// transcript is the record of a session's tool calls.
type transcript struct {
	mu    sync.Mutex
	file  *os.File
	calls int
	last  string
	used  []string
}

func openTranscript(path string) (t *transcript, recap string, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, "", err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, "", err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, "", errors.Join(err, file.Close())
	}
	tail := make([]byte, min(info.Size(), transcriptRecap))
	if _, err := file.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
		return nil, "", errors.Join(err, file.Close())
	}
	return &transcript{file: file}, prose.Scrub(string(tail), nil), nil
}

// record loses an entry rather than the run when the disk refuses it.
func (t *transcript) record(tool string, input json.RawMessage, output string, err error) {
	if err != nil {
		output = "error: " + err.Error()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.calls, t.last = t.calls+1, tool
	if !slices.Contains(t.used, tool) {
		t.used = append(t.used, tool)
	}
	fmt.Fprintf(t.file, "%s %s\n%s\n\n", tool, prose.Clip(string(input), transcriptEntry), prose.Clip(output, transcriptEntry))
}

func (t *transcript) summary() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.calls == 0 {
		return "no tool calls yet"
	}
	return fmt.Sprintf("%s, the last to %s", prose.Count(t.calls, "tool call"), t.last)
}
