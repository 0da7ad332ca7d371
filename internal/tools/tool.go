// Package tools holds the tools, which are an agent's only way to act. Every tool runs in the
// hub's process and checks its own bounds, whichever provider calls it.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// Tool is something that a model can call. An error from Call is shown to the
// model as a failed call; it does not end the run.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage // of its input
	Call        func(ctx context.Context, input json.RawMessage) (string, error)
}

// Spec is a tool's name and input, apart from what it is bound to. Deriving a
// schema is slow, so a Spec does that once, when it is first bound.
type Spec[In any] struct {
	name   string
	schema func() (*jsonschema.Resolved, json.RawMessage)
}

// Define takes a tool's schema from the struct In: a field is required
// unless it is omitempty, and its jsonschema tag describes it. Fields that In
// lacks are ignored, because models add the ones they know from elsewhere.
func Define[In any](name string) Spec[In] {
	return Spec[In]{name, sync.OnceValues(func() (*jsonschema.Resolved, json.RawMessage) {
		schema, err := jsonschema.For[In](nil)
		if err != nil {
			panic(err)
		}
		schema.AdditionalProperties = nil
		resolved, err := schema.Resolve(nil)
		encoded, encodeErr := json.Marshal(schema)
		if err := errors.Join(err, encodeErr); err != nil {
			panic(err)
		}
		return resolved, encoded
	})}
}

// Name is what a model calls the tool.
func (s Spec[In]) Name() string { return s.name }

// Bind returns the tool that passes checked input to run.
func (s Spec[In]) Bind(description string, run func(context.Context, In) (string, error)) Tool {
	call := func(ctx context.Context, input json.RawMessage) (string, error) {
		in, err := s.decode(input)
		if err != nil {
			return "", fmt.Errorf("bad input for %s: %w", s.name, err)
		}
		return run(ctx, in)
	}
	_, schema := s.schema()
	return Tool{Name: s.name, Description: description, Schema: schema, Call: call}
}

func (s Spec[In]) decode(input json.RawMessage) (in In, err error) {
	var instance any
	if err := json.Unmarshal(input, &instance); err != nil {
		return in, err
	}
	schema, _ := s.schema()
	if err := schema.Validate(instance); err != nil {
		return in, err
	}
	err = json.Unmarshal(input, &in)
	return in, err
}
