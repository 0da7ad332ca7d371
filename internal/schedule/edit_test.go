package schedule

import (
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

func TestAnAdditionIsReadAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]string{
		"0 8 * * * !digest": "0 8 * * *||here|!digest",
		"“30 7  * * MON-FRI” Europe/Amsterdam #Review !digest": "30 7 * * MON-FRI|Europe/Amsterdam|review|!digest",
		"`*/5 0,12 * * *` UTC \"@odin What is new?\"":          "*/5 0,12 * * *|UTC|here|@odin What is new?",
		"@every 1h30m\r\n@odin Is it 'done'\r\n\r\nor \"not\"": "@every 1h30m||here|@odin Is it 'done'\n\nor \"not\"",
		"@daily !sessie research #1 @x":                        "@daily||here|!sessie research #1 @x",
		"@daily What is new?":                                  "",
		"0 8 * * *":                                            "",
		"every morning !digest":                                "",
	} {
		got := ""
		if a, err := parseAddition("x", text, "here"); err == nil {
			got = strings.Join([]string{a.Cron, a.Timezone, a.Channel, a.Command}, "|")
		}
		if got != want {
			t.Errorf("%q is read as %q, want %q", text, got, want)
		}
	}
}

func TestAQuestionToAnAgentThatDoesNotRunFails(t *testing.T) {
	b := newFixture(t)
	b.configure("schedules: {job: {cron: '0 8 * * *', timezone: UTC, channel: general, command: '@odin Hi'}}")
	b.expect(0, "no agent named odin", 2)
	b.expect(day, "did not run", 1)
	turns, err := store.Get(t.Context(), b.store, func(tx *store.Tx) ([]store.Turn, error) { return tx.Turns("a", 9) })
	if len(turns) > 0 || err != nil {
		t.Fatalf("queued %v: %v", turns, err)
	}
}
