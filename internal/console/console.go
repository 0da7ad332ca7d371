// Package console is the owner's web page: chat, work, findings, the fleet and
// spending, rendered on the server from the store.
//
// It has no authority of its own. Every action is a chat message, signed with the
// owner's key and sent through the relay, which the hub then judges like any
// other. All that the console writes to the store is who may enter, who is notified,
// what has been read, and the files that a message is about to name. What a page says
// about a rule comes from the code that enforces that rule.
//
// Whatever people or models wrote stays text, and known secrets are scrubbed from
// every page. What cannot be read is shown as an error, never as nothing. While
// no page is open it runs no goroutine and holds no socket.
package console

import (
	"net/http"
	"strings"

	"github.com/ratatoskr/ratatoskr/handbook"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/notify"
	"github.com/ratatoskr/ratatoskr/internal/pipeline"
	"github.com/ratatoskr/ratatoskr/internal/plans"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Path is where the console is mounted.
const Path = "/console/"

// Parts is what the console works with.
type Parts struct {
	Home      *home.Home
	Store     *store.Store
	Table     *marker.Table
	Conductor *pipeline.Conductor
	Mirrors   *fence.Mirrors
	Secrets   func(*home.State) []string // what no page may hold
	Plans     *plans.Plans
	Notifier  *notify.Notifier
	Writing   func() []store.Post                        // the answers that are being written
	Offered   func(*home.State, handbook.Agent) []string // an agent's tools
	Relay     string                                     // the relay's URL, as the hub reaches it
}

type console struct{ Parts }

// New returns the handler for all under Path.
func New(parts Parts) http.Handler {
	c := &console{parts}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /console/static/{name}", serveStatic)
	mux.HandleFunc("GET /console/worker.js", serveWorker)
	mux.Handle("POST /console/leave", c.handle(c.leave))
	mux.Handle("GET /console/enter", c.handle(c.signInPage))
	mux.Handle("POST /console/enter", c.handle(c.enter))

	for pattern, h := range map[string]handler{
		"GET /console/{$}":                         c.toChat,
		"GET /console/chat/{channel}":              c.page(c.chat),
		"GET /console/chat/{channel}/{thread}":     c.page(c.chat),
		"GET /console/work":                        c.page(c.work),
		"GET /console/work/{id}":                   c.page(c.session),
		"GET /console/work/{id}/transcript/{name}": c.page(c.transcript),
		"GET /console/approval/{code}":             c.page(c.approval),
		"GET /console/why/{id}":                    c.page(c.why),
		"GET /console/findings":                    c.page(c.missions),
		"GET /console/findings/{mission...}":       c.page(c.mission),
		"GET /console/fleet":                       c.page(c.fleet),
		"GET /console/spending":                    c.page(c.spending),
		"GET /console/":                            c.page(noSuchPage),
		"GET /console/live":                        c.live,
		"GET /console/response/{id}":               c.response,
		"POST /console/send":                       c.send,
		"POST /console/draft":                      c.draft,
		"POST /console/files":                      c.upload,
		"GET /console/files/{hash}":                c.file,
		"GET /console/message/{id}":                c.toMessage,
		"GET /console/message/{id}/raw":            c.page(c.raw),
		"GET /console/finding/{id}":                c.page(c.finding),
		"GET /console/search":                      c.page(c.search),
		"GET /console/notifications":               c.page(c.notifications),
		"POST /console/notifications":              c.subscribe,
		"POST /console/notifications/test":         c.testNotifications,
	} {
		mux.Handle(pattern, c.handle(c.admitted(h)))
	}
	return c.handle(c.guarded(mux))
}

// Front sends a browser to the console, and leaves every other request to next.
func Front(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		accept := r.Header.Get("Accept")
		wantsPage := strings.Contains(accept, "text/html") && !strings.Contains(accept, "nostr+json")
		if wantsPage && r.Header.Get("Upgrade") == "" {
			http.Redirect(w, r, Path, http.StatusSeeOther)
			return
		}
		next.ServeHTTP(w, r)
	})
}
