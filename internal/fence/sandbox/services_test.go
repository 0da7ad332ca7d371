package sandbox

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func runsServices(f *fixture) {
	f.Services = []Service{
		{"first", `sleep 0.1; echo noise; echo 1 >>"$TMPDIR/up"; sleep 100`, `test -s "$TMPDIR/up"`, time.Minute},
		{"daemon", `(echo 2 >>"$TMPDIR/up"; sleep 100) &`, `grep 2 "$TMPDIR/up"`, time.Minute},
	}
	if got, want := f.run(`wait; cat "$TMPDIR/up"; exit 3`), (Result{Output: "1\n2\n", Exit: 3}); got != want {
		f.Errorf("got %+v, want %+v", got, want)
	}
}

func explainsServicesThatFail(f *fixture) {
	f.Services = []Service{{"db", "echo no such folder; exit 4", "false", time.Minute}}
	r := f.stops("touch ran", "the service db exited with 4 before it was ready")
	f.Services = []Service{{"db", "echo listening; sleep 100", "echo refused; sleep 100", 300 * time.Millisecond}}
	r.Output += f.stops("touch ran", "the service db was not ready within 300ms").Output
	f.Services = []Service{{"db", "until [ -e go ]; do sleep 0.01; done; echo crashed; exit 5", "true", time.Minute}}
	r.Output += f.run(`touch go; until [ -s "$TMPDIR/.services/db.exit" ]; do sleep 0.01; done; false`).Output
	for _, want := range []string{"no such folder", "listening", "refused", "db exited with 5", "crashed"} {
		if !strings.Contains(r.Output, want) {
			f.Errorf("got %q, want %q in it", r.Output, want)
		}
	}
	if exists(f.Dir + "/ran") {
		f.Error("the command ran without its service")
	}
}

func TestPostgreSQLRunsBesideACommand(t *testing.T) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if len(found) == 0 {
		t.Skip("needs PostgreSQL under /usr/lib/postgresql")
	}
	for _, setting := range []string{"bubblewrap", "landlock"} {
		t.Run(setting, func(t *testing.T) {
			f := newFixture(t, setting, open(t, setting))
			f.Env = []string{"PATH=" + found[0] + ":/usr/bin:/bin", "PGHOST=127.0.0.1", "PGUSER=postgres"}
			f.Services = []Service{{
				Name: "db", Ready: "pg_isready", Patience: time.Minute,
				Run: `initdb -D "$TMPDIR/db" -U postgres -A trust -N && ` +
					`postgres -D "$TMPDIR/db" -k "$TMPDIR" -F -c dynamic_shared_memory_type=mmap`,
			}}
			f.allows(`psql -Atc 'create table t as select 6 * 7' -c 'table t'`, "42")
		})
	}
}
