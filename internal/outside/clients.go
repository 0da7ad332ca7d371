package outside

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/harness"
)

const (
	startTimeout, callTimeout = 30 * time.Second, 2 * time.Minute
	// A connection is kept for idleFor, since a program can take seconds to start.
	idleFor = 5 * time.Minute
)

// toolSpec is what a server says about one of its tools. The server's claim that a tool only reads is not trusted, so
// it is left out.
type toolSpec struct {
	description string
	schema      json.RawMessage
	required    []string
}

// clients keeps a connection to each server that is in use.
type clients struct {
	mu   sync.Mutex
	open map[string]*client // by the server's settings
}

type client struct {
	connect sync.Once
	session *mcp.ClientSession
	err     error
	idle    *time.Timer
}

// session connects if need be. A connection that has ended is made anew the next time.
func (cs *clients) session(server config.MCPServer) (*mcp.ClientSession, error) {
	key := fmt.Sprintf("%q", []string{
		server.Name, server.URL, server.TokenEnv, fmt.Sprint(server.Command, server.Env, server.Credentials),
	})
	cs.mu.Lock()
	if cs.open == nil {
		cs.open = map[string]*client{}
	}
	c := cs.open[key]
	if c == nil {
		c = &client{}
		c.idle, cs.open[key] = time.AfterFunc(idleFor, c.close), c
	}
	c.idle.Reset(idleFor)
	cs.mu.Unlock()

	c.connect.Do(func() {
		c.session, c.err = connect(server)
		go func() {
			if c.err == nil {
				_ = c.session.Wait() // the next caller finds out what is wrong
			}
			cs.mu.Lock()
			defer cs.mu.Unlock()
			delete(cs.open, key)
		}()
	})
	return c.session, c.err
}

func (c *client) close() {
	c.connect.Do(func() { c.err = errors.New("the hub is stopping") })
	if c.err == nil {
		_ = c.session.Close() // the connection is no longer needed, so an error does not matter
	}
}

func (cs *clients) close() {
	cs.mu.Lock()
	open := slices.Collect(maps.Values(cs.open))
	cs.mu.Unlock()
	for _, c := range open {
		c.close()
	}
}

// connect opens a connection that outlives the run which first needs it, since other runs share it.
func connect(server config.MCPServer) (*mcp.ClientSession, error) {
	for _, variable := range append([]string{server.TokenEnv}, server.Credentials...) {
		if variable != "" && os.Getenv(variable) == "" {
			return nil, fmt.Errorf("%s is not set in the hub's environment", variable)
		}
	}
	var transport mcp.Transport = &mcp.StreamableClientTransport{
		Endpoint: server.URL, DisableStandaloneSSE: true, MaxRetries: -1,
		HTTPClient: &http.Client{
			Transport: bearer(os.Getenv(server.TokenEnv)),
			// A redirect could carry the token to another host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	if server.URL == "" {
		cmd := exec.Command(server.Command[0], server.Command[1:]...)
		cmd.Dir = "/"
		cmd.Env = harness.Environment(func(name string) bool {
			return name == "HOME" || slices.Contains(server.Credentials, name)
		})
		for name, value := range server.Env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		transport = &mcp.CommandTransport{Command: cmd, TerminateDuration: time.Second}
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	return mcp.NewClient(&mcp.Implementation{Name: "ratatoskr", Version: "1"},
		&mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}).Connect(ctx, transport, nil)
}

type bearer string

func (token bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if token != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+string(token))
	}
	return http.DefaultTransport.RoundTrip(req)
}

// list returns the server's tools that config.yml lists.
func (cs *clients) list(ctx context.Context, server config.MCPServer) (map[string]toolSpec, error) {
	session, err := cs.session(server)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	specs := map[string]toolSpec{}
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			_ = session.Close() // the server may have restarted and forgotten the session
			return nil, err
		}
		if !slices.Contains(server.Tools, tool.Name) {
			continue
		}
		var schema struct {
			Type     string
			Required []string
		}
		raw, err := json.Marshal(tool.InputSchema)
		if err != nil || json.Unmarshal(raw, &schema) != nil || schema.Type != "object" {
			return nil, fmt.Errorf("the input of its tool %s is no object", tool.Name)
		}
		specs[tool.Name] = toolSpec{tool.Description, raw, schema.Required}
	}
	return specs, nil
}

func (cs *clients) call(ctx context.Context, server config.MCPServer, c call) (string, error) {
	session, err := cs.session(server)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: c.Tool, Arguments: c.Input})
	if err != nil {
		return "", err
	}
	if result.IsError {
		return "", fmt.Errorf("%w: %s", errRefused, textOf(result))
	}
	return textOf(result), nil
}

var errRefused = errors.New("the tool reports an error")

func textOf(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, c.Text)
		case *mcp.ResourceLink:
			parts = append(parts, c.Name+": "+c.URI)
		case *mcp.EmbeddedResource:
			if c.Resource != nil {
				parts = append(parts, c.Resource.URI+":\n"+c.Resource.Text)
			}
		default:
			parts = append(parts, "[a picture or a sound, which the hub does not pass on]")
		}
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		data, _ := json.Marshal(result.StructuredContent) // it came as JSON
		return string(data)
	}
	return strings.Join(parts, "\n")
}

// Missing connects to a server for the doctor, and returns the listed tools that it lacks.
func Missing(ctx context.Context, server config.MCPServer) ([]string, error) {
	var cs clients
	defer cs.close()
	specs, err := cs.list(ctx, server)
	return slices.DeleteFunc(slices.Clone(server.Tools), func(tool string) bool { return specs[tool].schema != nil }), err
}
