package claudecode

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
	serverName = "hub"
	toolPrefix = "mcp__" + serverName + "__"
	loopback   = "127.0.0.1"

	// maxHold ends the wait for a reply that broke off after it asked for a tool.
	maxHold = 5 * time.Second
)

// toolServer serves one run's tools, one call at a time, to whoever has that
// run's token.
type toolServer struct {
	address net.Addr
	token   string
	http    *http.Server
	cancel  context.CancelFunc

	// admit lets calls through, once the program has been checked.
	admit    func()
	admitted chan struct{}
	// paid holds a ticket for each call in a reply that has been paid for. The
	// program cannot ask the model again while its call waits for one, so a cap
	// stops the run before that request and not during it.
	paid chan struct{}

	calling sync.Mutex
}

// serve runs the tools under ctx until close.
func serve(ctx context.Context, offered []tools.Tool) (*toolServer, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, err
	}
	s := &toolServer{address: listener.Addr(), token: rand.Text(), admitted: make(chan struct{}), paid: make(chan struct{}, 256)}
	s.admit = sync.OnceFunc(func() { close(s.admitted) })
	ctx, s.cancel = context.WithCancel(ctx)

	server := mcp.NewServer(&mcp.Implementation{Name: serverName, Version: "1"}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, tool := range offered {
		server.AddTool(&mcp.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema,
			// Longer output is swapped for the path of a file that no tool can read.
			Meta: mcp.Meta{"anthropic/maxResultSizeChars": model.OutputBudget},
		}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text, err := s.call(ctx, tool, req.Params.Arguments)
			if err != nil {
				text = err.Error()
			}
			return &mcp.CallToolResult{IsError: err != nil, Content: []mcp.Content{&mcp.TextContent{Text: cmp.Or(text, "(no output)")}}}, nil
		})
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	s.http = &http.Server{Handler: s.guard(handler), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.http.Serve(listener) }() // returns at close
	return s, nil
}

func (s *toolServer) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// config returns the file that leads the program here.
func (s *toolServer) config() []byte {
	return fmt.Appendf(nil, `{"mcpServers":{%q:{"type":"http","url":"http://%s/","headers":{"Authorization":"Bearer %s"}}}}`,
		serverName, s.address, s.token)
}

func (s *toolServer) call(ctx context.Context, tool tools.Tool, input json.RawMessage) (string, error) {
	select {
	case <-s.admitted:
	case <-ctx.Done():
	}
	select {
	case <-s.paid:
	case <-time.After(maxHold):
	case <-ctx.Done():
	}
	s.calling.Lock()
	defer s.calling.Unlock()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if len(input) == 0 {
		input = json.RawMessage("{}")
	}
	return tool.Call(ctx, input)
}

// release lets the n calls of the latest reply run, and voids older tickets.
func (s *toolServer) release(n int) {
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
func (s *toolServer) close() {
	s.cancel()
	s.calling.Lock()
	defer s.calling.Unlock()
	s.http.Close()
}
