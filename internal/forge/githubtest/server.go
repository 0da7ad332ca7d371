// Package githubtest is a fake GitHub for tests.
//
// Commits, branches, files and diffs come from real bare repositories, so what
// a test pushes there shows in the API. Issues, pull requests and checks live
// in memory. The fake keeps the habits that trip a client up: pull requests are
// listed among issues, links to the next page hold only a cursor, and an empty
// repository answers 409.
package githubtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
)

// Owner owns every repository.
const Owner = "acme"

// Server is a running fake. It is safe for concurrent use.
type Server struct {
	URL string // the value for github.api_url

	t         testing.TB
	overrides *http.ServeMux

	mu       sync.Mutex // also guards every Repo
	repos    map[string]*Repo
	requests []Request
}

// Request is a request that the server received.
type Request struct {
	Method, Path, Authorization string
}

// New starts a server that stops when the test ends.
func New(t testing.TB) *Server {
	s := &Server{t: t, overrides: http.NewServeMux(), repos: map[string]*Repo{}}
	routes := s.routes()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, Request{req.Method, req.URL.Path, req.Header.Get("Authorization")})
		s.mu.Unlock()
		if _, pattern := s.overrides.Handler(req); pattern != "" {
			s.overrides.ServeHTTP(w, req)
			return
		}
		routes.ServeHTTP(w, req)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL + "/"
	return s
}

// Config returns the settings that point a hub at the server.
func (s *Server) Config() config.GitHub { return config.GitHub{Owner: Owner, APIURL: s.URL} }

// Override has handler answer the requests that match a ServeMux pattern.
func (s *Server) Override(pattern string, handler http.HandlerFunc) {
	s.overrides.Handle(pattern, handler)
}

// Requests returns all that were received.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refuse returns a handler that answers with an error in GitHub's form. header
// holds names and values in turn.
func Refuse(status int, message string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		exchange{w: w}.refuse(status, message)
	}
}

// exchange is one request and its response.
type exchange struct {
	w   http.ResponseWriter
	req *http.Request
}

func reply[T any](x exchange, status int, body T) {
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	_ = json.NewEncoder(x.w).Encode(body) // the client may have left
}

func (x exchange) refuse(status int, message string) {
	reply(x, status, struct {
		Message string `json:"message"`
	}{message})
}

func (x exchange) notFound() { x.refuse(http.StatusNotFound, "Not Found") }

// page returns the items that the request asks for, and links to the rest.
func page[T any](x exchange, items []T) []T {
	query := x.req.URL.Query()
	size, err := strconv.Atoi(query.Get("per_page"))
	if err != nil {
		size = 30
	}
	start, _ := strconv.Atoi(query.Get("after"))
	end := min(start+min(size, 100), len(items))
	if end < len(items) {
		query.Set("after", strconv.Itoa(end))
		x.w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, x.req.Host, x.req.URL.Path, query.Encode()))
	}
	return append([]T{}, items[min(start, end):end]...)
}

func replyPage[T any](x exchange, items []T) { reply(x, http.StatusOK, page(x, items)) }
