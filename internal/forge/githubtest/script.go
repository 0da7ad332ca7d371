package githubtest

import (
	"net/http"
	"slices"
)

// script answers in the server's place. The newest script that matches wins.
type script struct {
	mux  *http.ServeMux
	once bool
}

// Override has handler answer the requests that match a ServeMux pattern, until
// undo is called.
func (s *Server) Override(pattern string, handler http.HandlerFunc) (undo func()) {
	added := s.addScript(pattern, handler, false)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dropScript(added)
	}
}

// Once has handler answer the next request that matches pattern.
func (s *Server) Once(pattern string, handler http.HandlerFunc) { s.addScript(pattern, handler, true) }

// Before calls do just before the next request that matches pattern is served.
func (s *Server) Before(pattern string, do func()) {
	s.Once(pattern, func(w http.ResponseWriter, req *http.Request) {
		do()
		s.mux.ServeHTTP(w, req)
	})
}

// LoseReply carries out the next request that matches pattern, and then drops
// the connection without a word.
func (s *Server) LoseReply(pattern string) {
	s.Once(pattern, func(w http.ResponseWriter, req *http.Request) {
		s.mux.ServeHTTP(w, req)
		panic(http.ErrAbortHandler)
	})
}

// SetPageSize makes every page hold at most n items, whatever is asked for.
func (s *Server) SetPageSize(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pageSize = n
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

func (s *Server) addScript(pattern string, handler http.HandlerFunc, once bool) *script {
	added := &script{http.NewServeMux(), once}
	added.mux.Handle(pattern, handler)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts = append(s.scripts, added)
	return added
}

// dropScript needs the lock.
func (s *Server) dropScript(old *script) {
	s.scripts = slices.DeleteFunc(s.scripts, func(sc *script) bool { return sc == old })
}

// handlerFor needs the lock.
func (s *Server) handlerFor(req *http.Request) http.Handler {
	for _, sc := range slices.Backward(s.scripts) {
		// A mux also offers to redirect /a to /a/, with a handler of another type.
		handler, pattern := sc.mux.Handler(req)
		if _, ours := handler.(http.HandlerFunc); ours && pattern != "" {
			if sc.once {
				s.dropScript(sc)
			}
			return sc.mux
		}
	}
	return s.mux
}
