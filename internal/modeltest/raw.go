package modeltest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// Raw serves bodies in turn, for replies that a script cannot express. Only
// Body is set in its Requests.
func Raw(t testing.TB, bodies ...string) *Server {
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		n := s.record(Request{Body: body})
		if err != nil || n >= len(bodies) {
			fail(w, http.StatusBadRequest, "unexpected request")
			return
		}
		if strings.HasPrefix(bodies[n], "data:") || strings.HasPrefix(bodies[n], "event:") {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		_, _ = io.WriteString(w, bodies[n]) // fails when the caller has hung up
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}
