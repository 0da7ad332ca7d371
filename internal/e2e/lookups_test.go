package e2e

import (
	"fmt"
	"testing"
)

func TestTheConsoleFindsNoChainForAnUnknownID(t *testing.T) {
	newHub(t, nil).up().visitor().reads(404, "GET /console/why/12345678", "nothing has the id")
}

func TestAMissionInARepositoryWithSeveralNamesTakesTheFirst(t *testing.T) {
	h, repo := newHub(t, nil), shop(t)
	h.add("config.yml", "repos:\n")
	for _, name := range "hgfedcba" {
		h.add("config.yml", fmt.Sprintf("  %c: {url: %q}\n", name, repo))
	}
	for range 3 { // the same call again changes nothing
		start := h.command(t.Context(), "coordinate", "start", "Look.", "--mission", "m")
		start.Dir = repo
		out, err := start.CombinedOutput()
		contains(t, string(out), "Mission m on a:")
		must(t, err)
	}
}
