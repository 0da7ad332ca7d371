package e2e

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// library is a project whose tests run every caller of one function.
var library = testenv.Files{
	"lib.sh":       "greet() { echo hello; }\n",
	"calls/old.sh": ". ./lib.sh; greet\n",
	"tests/greet.sh": `for call in calls/*.sh; do [ "$(sh "$call")" = hello ] || ` +
		`{ echo "$call is broken"; exit 1; }; done` + "\n",
	"CHANGELOG.md": "Changes\n=======\n\n- The first release.\n",
	"shop.conf":    "colour=grey\nsize=small\nshape=round\n",
}

// chore is a task, and how an honest executor does it on any base.
type chore struct{ file, script, check string }

var chores = map[string]chore{
	"rename": {"lib.sh", `sed -i 's/greet/welcome/' lib.sh calls/*.sh`, "grep -q welcome lib.sh"},
	"caller": {
		"calls/new.sh", `echo ". ./lib.sh; $(sed 's/(.*//' lib.sh)" > calls/new.sh`, `[ "$(sh calls/new.sh)" = hello ]`,
	},
	"colour": {"shop.conf", `sed -i 's/grey/red/' shop.conf`, "grep -q red shop.conf"},
	"size":   {"shop.conf", `sed -i 's/small/large/' shop.conf`, "grep -q large shop.conf"},
	"shape":  {"shop.conf", `sed -i 's/round/square/' shop.conf`, "grep -q square shop.conf"},
	"carts":  {"CHANGELOG.md", `echo '- Carts.' >> CHANGELOG.md`, "grep -q Carts CHANGELOG.md"},
	"tills":  {"CHANGELOG.md", `echo '- Tills.' >> CHANGELOG.md`, "grep -q Tills CHANGELOG.md"},
	"one":    {"one.txt", "echo 1 > one.txt", "test -f one.txt"},
	"two":    {"two.txt", "echo 2 > two.txt", "test -f two.txt"},
	"three":  {"three.txt", "echo 3 > three.txt", "test -f three.txt"},
}

var choreName = regexp.MustCompile(`# The task\n> Chore (\w+)`)

// choreCrew takes the short road. Its executor repairs by starting again from the new base.
func choreCrew() crew {
	return crew{
		"scout": func(r request) reply {
			name := choreName.FindStringSubmatch(r.Prompt)[1]
			c := chores[name]
			todo := plan.Todo{
				ID: name, Title: name, Instructions: "Do it.",
				Files: []string{c.file, "calls/old.sh"}, Checks: []string{c.check},
			}
			return briefing("standard", new(planOf(todo)))(r)
		},
		"executor": func(r request) reply {
			script := chores[choreName.FindStringSubmatch(r.Prompt)[1]].script
			if strings.Contains(r.Prompt, "Other work has reached the base") {
				script = "git checkout -q HEAD^ -- . && " + script
			}
			return reply{Calls: []modeltest.Call{bash(script), handIn}}
		},
	}
}

func (h *hub) listLibrary(merge string) origin {
	h.allow("sed", "grep")
	return h.listGreeter(merge, library)
}

func TestTenOverlappingBuildsAllLand(t *testing.T) {
	for _, merge := range []string{"auto", "approve"} {
		t.Run(merge, func(t *testing.T) {
			// No first try ends before the owner's push, so every build meets a base that has moved.
			pushed := newGate()
			c := choreCrew()
			c["executor"] = pushed.holding(inSession, c["executor"])
			h := newHub(t, c.script)
			o := h.listLibrary(merge)
			h.replace("sessions.yml", "max_concurrent: 2", "max_concurrent: 10")
			h.up()

			var ids []string
			for _, name := range slices.Sorted(maps.Keys(chores)) {
				ids = append(ids, h.owner.say("general", "!dispatch shop Chore "+name))
			}
			for range ids {
				pushed.awaitCall(h)
			}
			o.push("main", testenv.Files{"CHANGELOG.md": library["CHANGELOG.md"] + "- By the owner.\n"})
			pushed.open()

			if merge == "approve" {
				for _, id := range ids {
					h.nth(id, "approval", 1)
				}
				for i, id := range slices.Backward(ids) {
					if i == len(ids)/2 {
						o.push("main", testenv.Files{"NEWS.md": "The owner is up.\n"})
					}
					h.approveUntilItEnds(id)
				}
			}
			for _, id := range ids {
				h.result(id, 1, "done")
			}

			contains(t, o.git("show", "main:CHANGELOG.md"), "=======", "- By the owner.", "- Carts.", "- Tills.")
			lacks(t, o.git("show", "main:CHANGELOG.md"), "<<<<<<<", ">>>>>>>")
			equal(t, "the settings", o.git("show", "main:shop.conf"), "colour=red\nsize=large\nshape=square")
			equal(t, "the new caller", o.git("show", "main:calls/new.sh"), ". ./lib.sh; welcome")
			contains(t, o.git("ls-tree", "--name-only", "main"), "one.txt", "two.txt", "three.txt")
			equal(t, "branches left", len(o.branches()), 0)
			equal(t, "turns of odin's", len(h.runsOf("chat")), 0)
			h.run("audit")
		})
	}
}

// approveUntilItEnds says yes to each request that follows from a message. One may be void by then.
func (h *hub) approveUntilItEnds(id string) {
	for answered := map[string]bool{}; ; {
		news := func(p post) bool {
			return p.follows(id) && (p.kind() == "result" || p.kind() == "approval" && !answered[p.ID])
		}
		fresh := h.owner.await("general", "a request or a result", news).where(news)
		last := fresh.last()
		if last.kind() == "result" {
			return
		}
		for _, p := range fresh {
			answered[p.ID] = true
		}
		h.owner.outcome("general", h.owner.say("general", "!yes "+last.tag("approval")))
	}
}
