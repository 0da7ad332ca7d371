// Package mcpserver offers missions and findings to outside agents over MCP.
//
// What a client may do is fixed when the server starts, and no argument changes
// it. A refusal is a tool's result, so that the model can read it and go on.
package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// Options are what one client gets.
type Options struct {
	Client      coordinate.Client
	Coordinator bool             // the client may review, promote and approve
	Worker      string           // if set, the only worker that the client can be
	Place       coordinate.Place // finds the files that the client cites
	// Repo gives a new mission's repository, from the name that was asked for, if any.
	Repo  func(ctx context.Context, name string) (string, error)
	Extra []tools.Tool // further tools, all of which only read
}

type server struct {
	Options
	mcp      *mcp.Server
	withheld map[string]bool
}

// Serve speaks MCP on standard input and output, until the input or ctx ends.
func Serve(ctx context.Context, o Options) error {
	s := &server{Options: o, withheld: map[string]bool{}}
	s.mcp = mcp.NewServer(&mcp.Implementation{Name: "ratatoskr", Version: "1"}, &mcp.ServerOptions{
		Instructions: "Read what is accepted with coordination_checkout, and report what you learn, with evidence, with " +
			"coordination_report_finding. A finding is only a worker's claim until a coordinator accepts and promotes it.",
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	s.addWorking()
	s.addDeciding()
	for _, tool := range o.Extra {
		s.addExtra(tool)
	}
	s.mcp.AddReceivingMiddleware(s.explainWithheld, dropNulls)
	if err := s.mcp.Run(ctx, &mcp.StdioTransport{}); ctx.Err() == nil {
		return err
	}
	return nil
}

// access is what a tool does.
type access int

const (
	reads access = iota
	writes
	decides
)

func add[In, Out any](s *server, a access, name, description string, run func(context.Context, In) (Out, error)) {
	name = "coordination_" + name
	if a == decides && !s.Coordinator {
		s.withheld[name] = true
		return
	}
	tool := &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: a == reads}}
	mcp.AddTool(s.mcp, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		out, err := run(ctx, in)
		return nil, out, err
	})
}

func (s *server) addExtra(tool tools.Tool) {
	offered := &mcp.Tool{
		Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}
	s.mcp.AddTool(offered, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		input := req.Params.Arguments
		if len(input) == 0 {
			input = json.RawMessage("{}")
		}
		return result(tool.Call(ctx, input)), nil
	})
}

func result(text string, err error) *mcp.CallToolResult {
	if err != nil {
		text = err.Error()
	}
	return &mcp.CallToolResult{IsError: err != nil, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// explainWithheld only words the refusal. What keeps a worker from deciding is that the tools are not there.
func (s *server) explainWithheld(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil && s.withheld[call.Params.Name] {
			return result("", fmt.Errorf("%s is for a coordinator, and this server runs without --coordinator: "+
				"report your findings, and leave the decision to the owner", call.Params.Name)), nil
		}
		return next(ctx, method, req)
	}
}

// worker returns who a call is for.
func (s *server) worker(asked string) (string, error) {
	switch {
	case s.Worker != "" && asked != "" && asked != s.Worker:
		return "", fmt.Errorf("this server acts only as the worker %s: leave out worker_id", s.Worker)
	case s.Worker == "" && asked == "":
		return "", errors.New("worker_id is missing: name the worker")
	}
	return cmp.Or(s.Worker, asked), nil
}

// subject returns the worker to add or assign. A coordinator can name any worker.
func (s *server) subject(asked string) (string, error) {
	if s.Coordinator && asked != "" {
		return asked, nil
	}
	return s.worker(asked)
}
