package codex

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/agent/harness"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// confirmedFor is how long a check holds. A launcher stays the same when the program behind it is replaced.
const confirmedFor = 10 * time.Minute

// harmless are the program's tools that cannot be switched off. They reach only the hub's own server,
// which has no resources.
var harmless = []string{"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"}

type confirmation struct {
	at        time.Time
	catalogue []byte
}

var confirmed sync.Map // from a program's file and a model to its confirmation

func (p *provider) unconfirmed(why string) error {
	return &model.UnavailableError{Trouble: model.Setup, Reason: fmt.Sprintf(
		"the hub cannot confirm that this Codex has no tools of its own: %s; "+
			"install the version that it was tested with (npm install -g %s@0.177.3)",
		model.Quote(why, p.key), Program.Package)}
}

// confirm returns the catalogue with which the program offers a model nothing but the hub's tools.
func (p *provider) confirm(ctx context.Context, id string) ([]byte, error) {
	path, err := Program.Find(p.cfg.Command)
	if err != nil {
		return nil, err
	}
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprint(path, file.Size(), file.ModTime(), id)
	if known, ok := confirmed.Load(key); ok && time.Since(known.(confirmation).at) < confirmedFor {
		return known.(confirmation).catalogue, nil
	}
	catalogue, err := p.readCatalogue(ctx)
	if err != nil {
		return nil, err
	}
	offered, err := p.offers(ctx, id, catalogue)
	if err != nil {
		return nil, err
	}
	const sample = "mcp__" + harness.ServerName + ".Sample"
	foreign := slices.DeleteFunc(slices.Clone(offered), func(name string) bool {
		return name == sample || slices.Contains(harmless, strings.TrimPrefix(name, "functions."))
	})
	switch {
	case len(foreign) > 0:
		return nil, p.unconfirmed(fmt.Sprintf("it offers %s to %s", strings.Join(foreign, ", "), id))
	case !slices.Contains(offered, sample):
		return nil, p.unconfirmed("its request does not show the hub's tools")
	}
	confirmed.Store(key, confirmation{time.Now(), catalogue})
	return catalogue, nil
}

type offeredTool struct {
	Type, Name string
	Tools      []offeredTool // of a namespace
}

func names(prefix string, offered []offeredTool) (all []string) {
	for _, tool := range offered {
		switch {
		case tool.Type == "namespace":
			all = append(all, names(prefix+tool.Name+".", tool.Tools)...)
		case tool.Name == "":
			all = append(all, prefix+tool.Type)
		default:
			all = append(all, prefix+tool.Name)
		}
	}
	return all
}

// offers returns the tools in the program's first request, which goes to a local server and costs nothing.
func (p *provider) offers(ctx context.Context, id string, catalogue []byte) ([]string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	asking, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	trial := &provider{cfg: p.cfg, key: rand.Text()}
	trial.cfg.BaseURL = "http://" + listener.Addr().String()
	seen := make(chan []string, 1)
	var first sync.Once
	record := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Tools []offeredTool
			Input []struct{ Tools []offeredTool }
		}
		if r.Header.Get("Authorization") != "Bearer "+trial.key || json.NewDecoder(r.Body).Decode(&request) != nil {
			http.NotFound(w, r)
			return
		}
		for _, item := range request.Input {
			request.Tools = append(request.Tools, item.Tools...)
		}
		first.Do(func() { seen <- names("", request.Tools) })
		stop()
	})
	server := http.Server{ReadHeaderTimeout: time.Minute, Handler: record}
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // returns at Close

	doNothing := func(context.Context, struct{}) (string, error) { return "", nil }
	sample := tools.Define[struct{}]("Sample").Bind("Does nothing.", doNothing)
	_, err = trial.run(asking, model.Request{
		Model: id, Prompt: "Hello.", Tools: []tools.Tool{sample}, Spent: func(model.Usage) error { return nil },
	}, catalogue)
	switch {
	case len(seen) > 0:
		return <-seen, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, p.unconfirmed(fmt.Sprint("it made no request (", err, ")"))
}
