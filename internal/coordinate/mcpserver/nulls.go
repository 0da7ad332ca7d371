package mcpserver

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// argumentDepth reaches the fields of a piece of evidence: the arguments, a list in them, and an object in that.
const argumentDepth = 3

// dropNulls reads a null argument as one that was left out. CrewAI sends null for every optional argument.
func dropNulls(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
		if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil {
			call.Params.Arguments, err = withoutNulls(call.Params.Arguments, argumentDepth)
		}
		if err != nil {
			return nil, err
		}
		return next(ctx, method, req)
	}
}

func withoutNulls(value json.RawMessage, depth int) (_ json.RawMessage, err error) {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	switch {
	case depth == 0:
	case json.Unmarshal(value, &fields) == nil:
		for name, field := range fields {
			if string(field) == "null" {
				delete(fields, name)
				continue
			}
			if fields[name], err = withoutNulls(field, depth-1); err != nil {
				return nil, err
			}
		}
		return json.Marshal(fields)
	case json.Unmarshal(value, &items) == nil:
		for i, item := range items {
			if items[i], err = withoutNulls(item, depth-1); err != nil {
				return nil, err
			}
		}
		return json.Marshal(items)
	}
	return value, nil
}
