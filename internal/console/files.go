package console

import (
	"errors"
	"net/http"

	"github.com/ratatoskr/ratatoskr/internal/files"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// upload keeps a file that a message is about to name.
func (c *console) upload(w http.ResponseWriter, r *http.Request) error {
	data, err := files.Read(r.Body)
	var f store.File
	if err == nil {
		f, err = files.Save(r.Context(), c.Store, data)
	}
	if err != nil {
		return refuse(files.Status(err), "It was not attached: %v.", err)
	}
	writeJSON(w, f)
	return nil
}

func (c *console) file(w http.ResponseWriter, r *http.Request) error {
	err := files.Serve(w, r, c.Store, r.PathValue("hash"), r.URL.Query().Get("name"))
	if errors.Is(err, store.ErrNotFound) {
		return refuse(http.StatusNotFound,
			"This file is no longer kept: it was deleted, or is older than retention.transcript_days.")
	}
	return err
}
