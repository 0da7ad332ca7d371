// Package githubtest is a fake GitHub for tests.
//
// Commits, branches, files and diffs come from real bare repositories, so what
// a test pushes there shows in the API, and what the API merges shows there.
// Issues, pull requests and checks live in memory. The fake keeps the habits
// that trip a client up: pull requests are listed among issues, links to the
// next page hold only a cursor, and an empty repository answers 409.
//
// Where GitHub's OpenAPI description is installed, a request that breaks it
// fails the test.
package githubtest

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
)

// Owner owns every repository.
const Owner = "acme"

// Server is a running fake. It is safe for concurrent use.
type Server struct {
	URL string // the value for github.api_url

	t           testing.TB
	mux         *http.ServeMux
	logHost     string
	description *description // nil when it is not installed

	mu       sync.Mutex // also guards every Repo
	repos    map[string]*Repo
	requests []Request
	counted  int
	scripts  []*script
	pageSize int
	logs     []string // the logs that logHost serves, by number
}

// Request is a request that the server received.
type Request struct {
	Method, Path, Authorization string
}

// New starts a server that stops when the test ends.
func New(t testing.TB) *Server {
	t.Helper()
	d, err := installedDescription()
	if err != nil {
		t.Fatalf("could not load GitHub's OpenAPI description: %v", err)
	}
	s := &Server{t: t, description: d, repos: map[string]*Repo{}, pageSize: 100}
	s.mux = s.routes()
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	logs := httptest.NewServer(http.HandlerFunc(s.serveLog))
	t.Cleanup(logs.Close)
	s.URL, s.logHost = server.URL+"/", logs.URL
	return s
}

func (s *Server) serve(w http.ResponseWriter, req *http.Request) {
	if s.description != nil {
		if err := s.description.check(req); err != nil {
			s.t.Errorf("%s %s breaks GitHub's OpenAPI description: %v", req.Method, req.URL, err)
		}
	}
	s.mu.Lock()
	s.requests = append(s.requests, Request{req.Method, req.URL.Path, req.Header.Get("Authorization")})
	s.counted++
	handler := s.handlerFor(req)
	s.mu.Unlock()

	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, req)
	if req.Method == http.MethodGet && answer.Code == http.StatusOK {
		// The tag covers the body alone, and a 304 repeats no other header.
		tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(answer.Body.Bytes()))
		w.Header().Set("ETag", tag)
		if req.Header.Get("If-None-Match") == tag {
			s.mu.Lock()
			s.counted--
			s.mu.Unlock()
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // the client may have left
}

// Config returns the settings that point a hub at the server.
func (s *Server) Config() config.GitHub { return config.GitHub{Owner: Owner, APIURL: s.URL} }

// Requests returns every request that the server has received.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Counted returns how many requests count against the rate limit: all but those
// that were answered with 304.
func (s *Server) Counted() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counted
}
