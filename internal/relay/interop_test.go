package relay_test

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// awkward has what JSON encoders disagree about.
const awkward = "é 🐿 <&> \u2028 \"\\/ \n\t\x01\x1f\x7f"

func node(t *testing.T, args ...string) *exec.Cmd {
	modules := testenv.NodeModules(t)
	cmd := exec.CommandContext(t.Context(), "node", args...)
	cmd.Env = append(testenv.Env(t), "NODE_PATH="+modules)
	cmd.Stderr = t.Output()
	return cmd
}

func TestNostrToolsUsesTheEmbeddedRelay(t *testing.T) {
	e := newEmbedded(t)
	cmd := node(t, "testdata/client.cjs", e.url, admin.Key.Nsec())
	must(t, e.Publish(t.Context(), odin, message(t, general, awkward, nostr.Now())))
	w := follow(t, e.Client, odin, time.Time{}, nil)
	w.expect(t, awkward)

	must(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	w.expect(t, "re: "+awkward)
	must(t, e.Publish(t.Context(), odin, message(t, general, "bye", nostr.Now())))
	must(t, cmd.Wait())
}

func TestClientUsesAnIndependentRelay(t *testing.T) {
	cmd := node(t, "testdata/relay.cjs")
	_, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // killed when the test's context ends
	url, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)

	c, ctx, now := newClient(t, strings.TrimSpace(url), relay.Options{Paced: true}), t.Context(), nostr.Now()
	must(t, c.CreateChannel(ctx, admin, general, "general", "Talk"))
	must(t, c.AddMember(ctx, admin, general, odin.Key.Public()))
	must(t, c.SetProfile(ctx, odin, "odin", "The hub"))
	must(t, c.Typing(ctx, odin, general))
	if members, err := c.Members(ctx, admin, general); err != nil || members != nil {
		t.Errorf("members: %v, %v", members, err)
	}
	texts := []string{"a", "b", "c", "d", awkward}
	for i, text := range texts {
		ev := message(t, general, text, now-10+nostr.Timestamp(i))
		must(t, c.Publish(ctx, odin, ev))
		must(t, c.Publish(ctx, odin, ev))
		if have, err := c.Has(ctx, odin, general, ev.ID); err != nil || !have {
			t.Errorf("Has: %v, %v", have, err)
		}
	}

	w := follow(t, c, admin, now.Time().Add(-time.Hour), nil)
	w.live(t)
	must(t, c.Publish(ctx, odin, message(t, "other", "this relay sends it to every channel", now)))
	must(t, c.Publish(ctx, odin, message(t, general, "live", now)))
	w.expect(t, append(texts, "live")...)
}
