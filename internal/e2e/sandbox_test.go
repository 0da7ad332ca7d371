package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// sandboxSetting is auto, except on a machine that has no sandbox and is not CI.
func sandboxSetting(t testing.TB) string {
	if _, err := sandbox.Choose(t.Context(), "landlock"); err != nil && os.Getenv("RATATOSKR_TEST_NODE_MODULES") == "" {
		return "none"
	}
	return "auto"
}

func TestARepositorysCommandsRunInTheSandbox(t *testing.T) {
	for _, name := range []string{"bubblewrap", "landlock"} {
		t.Run(name, func(t *testing.T) {
			if _, err := sandbox.Choose(t.Context(), name); err != nil {
				t.Skipf("needs %s: %v", name, err)
			}
			h := newHub(t, proposing(writing(change()), answers()))
			if name == "bubblewrap" {
				h.allow("bwrap")
			}
			outside := t.TempDir() + "/escaped"
			h.listShop(fmt.Sprintf(`read -r key <%s/keys/odin; echo x >%s; read -r made <made; `+
				`echo "saw [$key$MODEL_KEY] after $made"; exit 1`, h.dir, outside), withOpenSpec)
			h.replace("config.yml", "sandbox: "+sandboxSetting(t), "sandbox: "+name)
			h.replace("config.yml", ", test:", ", setup: echo set-up >made, test:")
			h.up()
			contains(t, h.owner.ask(propose, "receipt, progress, odin result").last().Content, "> saw [] after set-up")
			if _, err := os.Stat(outside); err == nil {
				t.Error("the test command wrote outside its checkout")
			}
		})
	}
}
