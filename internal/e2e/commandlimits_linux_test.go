package e2e

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestACommandCannotFillTheDisk(t *testing.T) {
	h := newHub(t, crew{"executor": runningFirst("yes > debug.log")}.script)
	h.allow("yes")
	h.useSmallDisk()
	o := h.listGreeter("auto", nil)
	h.up().build(dispatch, "done")
	contains(t, h.firstResult(), "was ended, because it wrote", "the disk had only", "removed debug.log")
	equal(t, "the merge", o.changed(), "bye.sh")
	equal(t, "health", h.healthy(), true)
	out, _ := h.try("doctor")
	contains(t, out, "disk: 10 GiB, by ", "processes: ", "memory: 8.0 GiB, by ")
}

func TestAFullDiskShowsInHealthAndStatusAndARestartWaitsForRoom(t *testing.T) {
	h := newHub(t, nil)
	disk := h.useSmallDisk()
	saysFull := func() bool {
		resp, err := http.Get("http://" + h.addr + "/healthz")
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		text, _ := io.ReadAll(resp.Body)
		return resp.StatusCode == http.StatusServiceUnavailable && strings.Contains(string(text), "The disk is full")
	}
	h.up()
	disk.fill()
	equal(t, "/healthz says that it is full", saysFull(), true)
	contains(t, h.run("status"), "Problem: The disk is full")

	disk.makeRoom()
	h.stop()
	disk.fill()
	h.launch()
	eventually(t, "a word in the log", func() bool { return strings.Contains(h.output.String(), "waits for room") })
	eventually(t, "/healthz to say that it is full", saysFull)
	disk.makeRoom()
	eventually(t, "/healthz", h.healthy)
	lacks(t, h.run("status"), "The disk is full")
}

func TestPostgreSQLServesTheTestsAndTheExecutor(t *testing.T) {
	testenv.Long(t)
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if len(found) == 0 || sandboxSetting(t) == "none" {
		t.Skip("needs a sandbox, and PostgreSQL under /usr/lib/postgresql")
	}
	h := newHub(t, crew{"executor": runningFirst(`psql -Atc 'select 6 * 7'`)}.script)
	h.extendPath(found[0])
	o := h.listGreeter("auto", testenv.Files{"tests/greet.sh": `[ "$(psql -Atc "select 'hello'")" = "$(sh greet.sh)" ]`})
	h.replace("config.yml", ", test:", `, env: {PGHOST: 127.0.0.1, PGUSER: postgres}, services: {db: {ready: pg_isready,
      run: 'initdb -D ~/db -U postgres -A trust -N && postgres -D ~/db -k ~ -F -c dynamic_shared_memory_type=mmap'}},
    test:`)
	h.up().build(dispatch, "done")
	contains(t, h.firstResult(), "42")
	equal(t, "the merge", o.changed(), "bye.sh")
}
