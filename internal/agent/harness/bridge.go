package harness

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

const (
	// ServerName is what a program calls the bridge.
	ServerName = "hub"
	loopback   = "127.0.0.1"

	// maxHold ends the wait for a reply that broke off after it asked for a tool.
	maxHold = 5 * time.Second
)

// Bridge serves one run's tools, one call at a time, to whoever has that
// run's token.
type Bridge struct {
	URL, Token string

	http   *http.Server
	cancel context.CancelFunc

	stop func(error) // ends the run

	admit    sync.Once
	tickets  bool
	admitted chan struct{}
	// paid holds a ticket for each call in a reply that has been paid for. The
	// program cannot ask the model again while a call waits for its ticket, so a cap
	// stops the run before the next request and not during it.
	paid chan struct{}

	calling sync.Mutex
	repeats model.Repeats
}

// serve runs the tools under ctx until close.
func serve(ctx context.Context, offered []tools.Tool, stop func(error)) (*Bridge, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, err
	}
	s := &Bridge{
		URL: fmt.Sprintf("http://%s/", listener.Addr()), Token: rand.Text(),
		stop: stop, admitted: make(chan struct{}), paid: make(chan struct{}, 256),
	}
	ctx, s.cancel = context.WithCancel(ctx)

	server := mcp.NewServer(&mcp.Implementation{Name: ServerName, Version: "1"}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, tool := range offered {
		server.AddTool(&mcp.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema,
			// Longer output is swapped for the path of a file that no tool can read.
			Meta: mcp.Meta{"anthropic/maxResultSizeChars": model.OutputBudget},
		}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text, failed := s.call(ctx, tool, req.Params.Arguments)
			return &mcp.CallToolResult{IsError: failed, Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		})
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	s.http = &http.Server{Handler: s.guard(handler), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.http.Serve(listener) }() // returns at close
	return s, nil
}

func (s *Bridge) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.Token)) != 1 {
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Admit lets calls through, once the program has been checked. With tickets, each call also waits for a Release.
func (s *Bridge) Admit(tickets bool) {
	s.admit.Do(func() {
		s.tickets = tickets
		close(s.admitted)
	})
}

func (s *Bridge) call(ctx context.Context, tool tools.Tool, input json.RawMessage) (output string, failed bool) {
	select {
	case <-s.admitted:
		s.awaitTicket(ctx)
	case <-ctx.Done():
	}
	s.calling.Lock()
	defer s.calling.Unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx).Error(), true
	}
	if len(input) == 0 {
		input = json.RawMessage("{}")
	}
	output, err := tool.Call(ctx, input)
	if err != nil {
		output = err.Error()
	}
	output, loop := s.repeats.See(tool.Name, input, cmp.Or(output, "(no output)"))
	if loop != nil {
		s.stop(loop)
		return loop.Error(), true
	}
	return output, err != nil
}

func (s *Bridge) awaitTicket(ctx context.Context) {
	if s.tickets {
		select {
		case <-s.paid:
		case <-time.After(maxHold):
		case <-ctx.Done():
		}
	}
}

// Release lets the n calls of the latest reply run, and voids older tickets.
func (s *Bridge) Release(n int) {
	for range len(s.paid) {
		select {
		case <-s.paid:
		default:
		}
	}
	for range min(n, cap(s.paid)) {
		s.paid <- struct{}{}
	}
}

// close returns when no tool runs, and none will.
func (s *Bridge) close() {
	s.cancel()
	s.calling.Lock()
	defer s.calling.Unlock()
	s.http.Close()
}
