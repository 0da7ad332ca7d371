package console

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// transcriptBytes is how much of a transcript's end a page shows.
const transcriptBytes = 512 << 10

type transcriptFile struct {
	Name    string
	Written time.Time
}

// transcripts lists the transcripts of a session's work, in the order in which they ended.
func transcripts(cfg *config.Config, work string) (list []transcriptFile, err error) {
	entries, err := os.ReadDir(agent.Transcripts(cfg, work))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		if name, ok := strings.CutSuffix(entry.Name(), ".txt"); ok {
			list = append(list, transcriptFile{name, info.ModTime()})
		}
	}
	slices.SortStableFunc(list, func(a, b transcriptFile) int { return a.Written.Compare(b.Written) })
	return list, nil
}

type transcriptView struct {
	Session    store.Session
	Name, Text string
	Whole      string // the file's path, if Text is only its end
}

func (c *console) transcript(r *http.Request, state *home.State) (page, error) {
	s, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (store.Session, error) {
		return tx.Session(r.PathValue("id"))
	})
	if err != nil {
		return page{}, missing(err, "session", r.PathValue("id"))
	}
	v := transcriptView{Session: s, Name: r.PathValue("name")}
	file, err := os.OpenInRoot(agent.Transcripts(state.Config, s.Work), v.Name+".txt")
	if errors.Is(err, fs.ErrNotExist) {
		return page{}, missing(store.ErrNotFound, "transcript", v.Name)
	}
	if err != nil {
		return page{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return page{}, err
	}
	end := make([]byte, min(info.Size(), transcriptBytes))
	if _, err := file.ReadAt(end, info.Size()-int64(len(end))); err != nil {
		return page{}, err
	}
	v.Text = string(end)
	if info.Size() > transcriptBytes {
		// The cut may have halved a secret, which scrubbing would then miss.
		_, v.Text, _ = strings.Cut(v.Text, "\n")
		v.Whole = file.Name()
	}
	return page{Title: "Transcript " + v.Name, Section: "work", Template: "transcript", Data: v}, nil
}
