package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

const (
	transcriptEntry = 4 << 10  // bytes kept of one tool call's input, and of its output
	transcriptRecap = 32 << 10 // bytes that a run is given of the runs before it
)

// Transcripts returns the folder that holds the transcripts of a session's work.
func Transcripts(cfg *config.Config, work string) string {
	return filepath.Join(cfg.Dir, home.TranscriptsDir, work)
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

// record loses an entry rather than the run when the write fails.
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
	fmt.Fprintf(t.file, "%s %s\n%s\n\n",
		tool, prose.Clip(string(input), transcriptEntry), prose.Clip(output, transcriptEntry))
}

func (t *transcript) summary() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.calls == 0 {
		return "no tool calls yet"
	}
	return fmt.Sprintf("%s, the last to %s", prose.Count(t.calls, "tool call"), t.last)
}
