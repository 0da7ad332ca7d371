// Package modeltest is a scripted model for tests: a real HTTP server on
// loopback that speaks Anthropic's Messages API, and OpenAI's Chat
// Completions and Responses.
//
// The server keeps no conversation. Each request carries its whole history, so
// a script tells the steps of a run apart by the number of Results.
package modeltest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Request is one call to the model.
type Request struct {
	API     string // "anthropic", "openai" or "responses"
	Model   string
	System  string
	Prompt  string   // the user's text
	Tools   []string // without the prefix that a program adds
	Results []Result // all tool results so far, oldest first
	Key     string
	Body    []byte
	Done    <-chan struct{} // closed when the caller hangs up or the server closes
}

// Result is the outcome of a tool call, as the model sees it.
type Result struct {
	Text    string
	IsError bool
}

// Reply is the model's message or, with a Status other than 200, the API's error.
type Reply struct {
	Text  string
	Calls []Call
	// Unfinished, if set, holds Anthropic's stream open after the text, until this channel is closed.
	Unfinished <-chan struct{}

	Status    int
	Header    http.Header
	Error     string
	ErrorType string // in place of the status's usual type

	InputTokens  int // 10 when zero
	OutputTokens int // 5 when zero
}

// Call asks for a tool by the name that Request.Tools gives it.
type Call struct {
	Name  string
	Input string // JSON; empty means {}
}

// Server is a running scripted model.
type Server struct {
	URL string // the base URL for Anthropic's API; OpenAI's is URL + "/v1"

	script func(Request) Reply
	ids    atomic.Int64

	mu       sync.Mutex
	requests []Request
}

// Start serves script until the test ends. The script is called concurrently,
// and may block until Request.Done.
func Start(t testing.TB, script func(Request) Reply) *Server {
	s := &Server{script: script}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", s.messages)
	mux.HandleFunc("POST /v1/messages/count_tokens", countTokens)
	mux.HandleFunc("POST /v1/chat/completions", s.completions)
	mux.HandleFunc("POST /v1/responses", s.responses)
	const onVertex = "POST /v1/projects/{project}/locations/{region}/publishers/anthropic/models/{model}"
	mux.HandleFunc(onVertex, s.messages)

	ctx, release := context.WithCancel(context.Background())
	server := httptest.NewUnstartedServer(mux)
	server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	server.Start()
	t.Cleanup(func() {
		release()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Requests returns what the script has been asked so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// record keeps req and returns its index.
func (s *Server) record(req Request) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, req)
	return len(s.requests) - 1
}

// read decodes r's body into wire and begins the Request that describes it.
func read[T any](w http.ResponseWriter, r *http.Request, api string, wire *T) (Request, bool) {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, wire)
	}
	if err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return Request{}, false
	}
	key := cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	return Request{API: api, Key: key, Body: body, Done: r.Context().Done()}, true
}

// ask runs the script, and reports whether a message is still to be written.
func (s *Server) ask(w http.ResponseWriter, req Request) (Reply, bool) {
	s.record(req)
	reply := s.script(req)
	maps.Copy(w.Header(), reply.Header)
	if reply.Status != 0 && reply.Status != http.StatusOK {
		failAs(w, reply.Status, reply.ErrorType, cmp.Or(reply.Error, http.StatusText(reply.Status), "Overloaded"))
		return reply, false
	}
	reply.InputTokens = cmp.Or(reply.InputTokens, 10)
	reply.OutputTokens = cmp.Or(reply.OutputTokens, 5)
	return reply, true
}

func (s *Server) newID(prefix string) string {
	return fmt.Sprintf("%s_%d", prefix, s.ids.Add(1))
}

// object is JSON that is only written.
type object = map[string]any

func write(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails when the caller has hung up
}

// send writes one server-sent event. Only some APIs name their events, so kind may be empty.
func send(w http.ResponseWriter, kind string, event object) {
	w.Header().Set("Content-Type", "text/event-stream")
	if kind != "" {
		event["type"] = kind
		fmt.Fprintf(w, "event: %s\n", kind)
	}
	data, _ := json.Marshal(event) // holds only strings and numbers
	fmt.Fprintf(w, "data: %s\n\n", data)
}

var errorTypes = map[int]string{
	http.StatusBadRequest:      "invalid_request_error",
	http.StatusUnauthorized:    "authentication_error",
	http.StatusPaymentRequired: "billing_error",
	http.StatusForbidden:       "permission_error",
	http.StatusNotFound:        "not_found_error",
	http.StatusTooManyRequests: "rate_limit_error",
	529:                        "overloaded_error",
}

// fail writes an error in a shape that the clients of both APIs read.
func fail(w http.ResponseWriter, status int, message string) { failAs(w, status, "", message) }

func failAs(w http.ResponseWriter, status int, kind, message string) {
	write(w, status, object{
		"type":  "error",
		"error": object{"type": cmp.Or(kind, errorTypes[status], "api_error"), "message": message},
	})
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(s string) bool { return s == "" }), "\n\n")
}
