package e2e

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// A full PostgreSQL still takes small rows where a table has a gap, so a build can
// start its paid work and then find no room for the result.
func TestABuildWaitsWithoutCostWhilePostgreSQLHasNoRoom(t *testing.T) {
	for _, c := range []struct{ name, rows, role string }{
		{"for its work", "bundles FOR EACH ROW", "executor"},
		{"for a call's cost", "log FOR EACH ROW WHEN (NEW.kind = 'spend' AND NEW.actor = 'scout')", "scout"},
		{"for the end of a step", "log FOR EACH ROW WHEN (NEW.kind = 'step' AND NEW.actor = 'scout')", "scout"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := newHub(t, crew{"planner": planning(planOf(saying("bye")))}.script)
			address := testenv.Database(t)
			h.add("config.yml", "database: "+address+"\n")
			t.Cleanup(h.stop)
			o := h.listGreeter("auto", nil)
			h.up()
			db, err := sql.Open("pgx", address)
			must(t, err)
			defer db.Close()
			_, err = db.Exec(`
				CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
				CREATE TRIGGER work BEFORE INSERT ON ` + c.rows + ` EXECUTE FUNCTION no_room();
				CREATE TRIGGER wait BEFORE INSERT ON log FOR EACH ROW WHEN (NEW.kind = 'waiting') EXECUTE FUNCTION no_room()`)
			must(t, err)

			id := h.owner.say("general", dispatch)
			eventually(t, "a second try to store the wait", func() bool {
				return strings.Count(h.output.String(), "a session is held up") >= 2
			})
			equal(t, "runs while it is full", len(h.runsOf(c.role)), 1)

			_, err = db.Exec(`DROP FUNCTION no_room CASCADE`)
			must(t, err)
			h.result(id, 1, "done")
			equal(t, "merged", o.changed(), "bye.sh")
			contains(t, h.owner.sync("general").text(), "The disk is full")
		})
	}
}
