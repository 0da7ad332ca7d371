package e2e

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// lossyDatabase returns a new database's address, behind a proxy that passes on
// the first COMMIT after mark and hangs up in place of its reply.
func lossyDatabase(t *testing.T, mark string) (address string, lost *atomic.Bool) {
	direct := testenv.Database(t)
	settings, err := pgconn.ParseConfig(direct)
	must(t, err)
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { proxy.Close() })
	lost = new(atomic.Bool)
	serve := func(client net.Conn) {
		defer client.Close()
		network, address := pgconn.NetworkAddress(settings.Host, settings.Port)
		server, err := net.Dial(network, address)
		if err != nil {
			return
		}
		defer server.Close()
		replied := make(chan struct{})
		go func() {
			_, _ = io.Copy(client, server)
			client.Close()
			close(replied)
		}()
		for buf, marked := make([]byte, 1<<20), false; ; {
			n, err := client.Read(buf)
			if err != nil {
				return
			}
			marked = marked || bytes.Contains(buf[:n], []byte(mark))
			if marked && bytes.Contains(buf[:n], []byte("commit\x00")) && lost.CompareAndSwap(false, true) {
				client.Close()
				_, _ = server.Write(buf[:n])
				<-replied
				return
			}
			_, _ = server.Write(buf[:n])
		}
	}
	go func() {
		for client, err := proxy.Accept(); err == nil; client, err = proxy.Accept() {
			go serve(client)
		}
	}()
	u, err := url.Parse(direct)
	must(t, err)
	u.Host, u.RawQuery = proxy.Addr().String(), "sslmode=disable"
	return u.String(), lost
}

func TestACommitWhoseReplyIsLostHasOneOutcome(t *testing.T) {
	for name, c := range map[string]struct{ message, answer, want string }{
		"a message": {"hello ZEBRA", "Fine.", "odin answer"},
		"a command": {"!why ZEBRA", "Fine.", "refusal"},
		"an answer": {"hello", "ZEBRA", "odin answer"},
		"a marker":  {"hello", "!sessie research ZEBRA", "receipt, odin result"},
		"a result":  {"!sessie research oaks", "ZEBRA", "receipt, odin result"},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int32
			h := newHub(t, func(request) reply {
				if calls.Add(1) > 1 {
					return reply{Text: "Later."}
				}
				return reply{Text: c.answer}
			})
			database, lost := lossyDatabase(t, "ZEBRA")
			h.add("config.yml", "database: "+database+"\n")
			t.Cleanup(h.stop)
			id := h.up().owner.say("general", c.message)
			h.owner.outcome("general", id)
			h.owner.ask("and then", "odin answer") // which runs after any second try
			equal(t, "a reply was lost", lost.Load(), true)
			got := h.owner.sync("general").where(func(p post) bool { return p.follows(id) })
			equal(t, "posts", got.String(), c.want)
		})
	}
}

func TestAConnectionThatIsLostInsideAStepFailsNoSession(t *testing.T) {
	h := newHub(t, always("Found."))
	database, lost := lossyDatabase(t, "INTO spend")
	h.add("config.yml", "database: "+database+"\n")
	t.Cleanup(h.stop)
	h.up().build("!sessie research squirrels", "done")
	equal(t, "a reply was lost", lost.Load(), true)
}

func TestABuildGoesOnFromACheckpointWhoseReplyIsLost(t *testing.T) {
	h := newHub(t, crew{"planner": planning(planOf(saying("bye")))}.script)
	database, lost := lossyDatabase(t, "INTO bundles")
	h.add("config.yml", "database: "+database+"\n")
	t.Cleanup(h.stop)
	o := h.listGreeter("auto", nil)
	h.up().build(dispatch, "done")
	equal(t, "a reply was lost", lost.Load(), true)
	equal(t, "merged", o.changed(), "bye.sh")
	equal(t, "executors", len(h.runsOf("executor")), 1)
}
