package e2e

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func node(ctx context.Context, t testing.TB, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "node", args...)
	cmd.Env = append(testenv.Env(t), "NODE_PATH="+testenv.NodeModules(t))
	cmd.Stderr = os.Stderr
	return cmd
}

// The main job, with nothing of ours at either end: nostr-tools is the client,
// and the real Claude Code runs the agents.
func TestARealClientAndTheRealClaudeCode(t *testing.T) {
	claude := modeltest.ClaudeCode(t)
	h := newHub(t, func(r request) reply {
		switch {
		case inSession(r):
			return calling("Read", `{"file_path": "main.go"}`)(r)
		case speaker(r) == "architect":
			return reply{Text: "Keep it simple."}
		}
		return answers("You have consulted", "!route #bouw build a cart\n\nAgreed.",
			"cart", "!consult architect How?", "main", "!sessie shop What is in main.go?")(r)
	})
	h.replace("config.yml", "kind: anthropic", "kind: claude-code, command: "+claude)
	h.run("repo", "add", shop(t))
	h.up()
	ask := func(text string) string {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		out, err := node(ctx, t, "testdata/ask.cjs",
			h.url, h.owner.id.Key.Nsec(), h.owner.channelID("general"), text).Output()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return string(out)
	}
	equal(t, "answer", ask("hello"), "answer: ok\n")
	contains(t, ask("Please build a cart."), "receipt: odin consults architect", "answer: Keep it simple.",
		"answer: Agreed.", "receipt: Routed to #bouw")
	h.owner.hear("bouw", "> Please build a cart.")
	contains(t, ask("What is in main?"), "receipt: Session", "result: [0 failed=false]", "package main", "s, $0.")
}

func TestTheHubOnAnIndependentRelay(t *testing.T) {
	other := node(t.Context(), t, "../relay/testdata/relay.cjs")
	h := newHub(t, answers("pass", "!route #bouw"))
	_, err := other.StdinPipe() // the relay runs for as long as this pipe is open
	must(t, err)
	out, err := other.StdoutPipe()
	must(t, err)
	must(t, other.Start())
	t.Cleanup(func() { _ = other.Wait() }) // the test's end kills the relay
	url, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	h.url = strings.TrimSpace(url)
	h.add("config.yml", "relay: "+h.url+"\n")
	h.up()

	// This relay delivers every channel's events to every subscription.
	h.owner.ask("hello", "odin answer")
	id := h.owner.say("general", "pass this on")
	h.owner.expect(id, "receipt")
	h.owner.first("bouw", id, "route")
	equal(t, "model calls", h.calls(), 2)
}
