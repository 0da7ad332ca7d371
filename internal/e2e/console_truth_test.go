package e2e

import (
	"fmt"
	"html"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

var htmlTag = regexp.MustCompile(`<[^>]*>`)

// words returns what a page says, without its markup. With an id, the text starts at that element
// and ends at the next element of that kind.
func (v visitor) words(path, id string) string {
	v.t.Helper()
	page, _ := v.expect(200, "GET /console/"+path)
	if id != "" {
		match := regexp.MustCompile(`<(\w+) id="` + id + `"`).FindStringSubmatch(page)
		if match == nil {
			v.t.Fatalf("%s has no %s:\n%s", path, id, page)
		}
		_, page, _ = strings.Cut(page, match[0])
		page, _, _ = strings.Cut(page, "</"+match[1]+">")
	}
	return html.UnescapeString(htmlTag.ReplaceAllString(page, ""))
}

func TestSigningOutEndsEveryCookieOfThatBrowser(t *testing.T) {
	h := newHub(t, nil).up()
	first := h.visitor()
	second := first.holding(h.consoleLink()).entered()
	first.expect(401, "GET /console/work")
	second.holding("#used").expect(204, "POST /console/enter")
	second.proof = ""
	second.expect(200, "POST /console/leave")
	second.expect(401, "GET /console/work")
}

func TestASessionsPageTellsItsWholeAndPresentState(t *testing.T) {
	h := newHub(t, crew{"scout": briefing("trivial", new(byeAnd()))}.script)
	h.listGreeter("auto", nil)
	h.replace("config.yml", ", test:", ", setup: 'sleep 600', test:")
	h.allow("sleep")
	owner := h.up().visitor()
	id := h.owner.say("general", dispatch+strings.Repeat(", and more", 60)+" to the end")
	first := h.nth(id, "receipt", 1).tag("session")
	eventually(t, "the set-up", func() bool {
		found, _ := filepath.Glob(filepath.Join(h.dir, "cache/*/*/*"))
		return len(found) > 0
	})
	h.owner.say("general", "!stop "+first)
	lacks(t, h.result(id, 1, "stopped").Content, "branch")
	page := owner.words("work/"+first, "")
	contains(t, page, "more to the end")
	lacks(t, page, "bad revision", "cannot be shown")
	owner.reads(200, "GET /console/work/"+first, "/console/message/"+id)

	h.replace("config.yml", "sleep 600", "echo "+strings.Repeat("noise ", 100)+"; echo the $((40+2)) cause; false")
	second := h.build("!resume "+first, "failed").tag("session")
	contains(t, owner.words("work/"+second, ""), "the 42 cause", "more to the end")

	h.replace("config.yml", "; false", "")
	h.build("!resume "+second, "done")
	contains(t, owner.words("work/"+second, "ending"), "A later session has taken this work over")
	cost := regexp.MustCompile(`\$[\d.]+ in all its sessions`).FindString(owner.words("work/"+first, ""))
	if cost == "" || strings.HasPrefix(cost, "$0.00 ") {
		t.Errorf("the first session tells of a cost of %q", cost)
	}
}

func TestASessionsPageTellsWhyACheckOrAReviewFailed(t *testing.T) {
	noise := strings.Repeat("noise ", 60)
	noisyCheck := byeAnd()
	noisyCheck.Todos[0].Checks = []string{"echo " + noise + "; echo the $((40+2)) cause; test -f absent"}
	for name, c := range map[string]crew{
		"a check":  {"planner": planning(noisyCheck)},
		"a review": {"scout": briefing("trivial", new(byeAnd())), "auditor": making(rejection(noise + "the 42 cause"))},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHub(t, c.script)
			h.listGreeter("auto", nil)
			owner := h.up().visitor()
			session := h.build(dispatch, "failed").tag("session")
			header, _, _ := strings.Cut(owner.words("work/"+session, ""), "Goal")
			contains(t, header, "the 42 cause")
		})
	}
}

func TestALargeDiffIsFoldedAndAnyNameOrLineEndingIsReadable(t *testing.T) {
	small := byeAnd("*.txt", "logo.bin")
	h := newHub(t, crew{"scout": briefing("trivial", &small),
		"executor": making(writeBye, write("café menu.txt", "tea\r\ncake\r\n"),
			bash(`seq -f 'row %g' 20000 > long.txt; head -c 3000 /bin/sh > logo.bin`), handIn)}.script)
	h.allow("seq", "head")
	h.listGreeter("approve", nil)
	_, request := h.up().owner.request(dispatch)
	contains(t, request.Content, "b/café menu.txt")
	owner := h.visitor()
	page := owner.words("work", "")
	contains(t, page, "café menu.txt+2−0CRLF", "+cake", "long.txt+20000−01 untested hunkShow",
		"logo.binbinary1 untested hunkShow", "Stop")
	lacks(t, page, "U+000D", `\303`, "row 300", "\uFFFD")
	contains(t, owner.words("approval/"+request.tag("approval")+"?file=3", ""), "+row 20000")
}

func TestTheFleetsPageTellsWhatTheHubDoes(t *testing.T) {
	h := newHub(t, nil)
	h.add("config.yml", "providers: [{kind: openai, base_url: 'http://"+freeAddr(t)+"'}]\n")
	h.write("keys/reviewer", "no key")
	owner := h.up().visitor()
	h.owner.outcome("general", h.owner.say("general", "!channel oaks architect About oaks"))
	id, request := h.owner.request("!close channel bouw")
	h.yes(request)
	h.result(id, 1, "done")
	architect := owner.words("fleet", "agent-architect")
	contains(t, architect, "#oaks", "WebFetch", "SearchChat")
	lacks(t, architect, "WebSearch")
	lacks(t, owner.words("fleet", "agent-bouwer")+owner.words("fleet", "agent-odin"), "#bouw")
	contains(t, owner.words("fleet", "absent"), "reviewer does not run, because", "no usable key")
}

func TestSpendingAndTheStatusNameTheCapInForce(t *testing.T) {
	h := newHub(t, always("ok"))
	h.add("config.yml", "limits: {tokens_per_day: 1000}\n")
	owner := h.up().visitor()
	st, err := store.Open(t.Context(), h.dir, "")
	must(t, err)
	defer st.Close()
	spend := func(cost store.Cost) {
		must(t, st.Update(t.Context(), func(tx *store.Tx) error {
			tx.AddSpend(store.Entry{Stream: store.HubStream, Actor: "odin"}, "", cost)
			return nil
		}))
	}
	spend(store.Cost{USD: 5, UnpricedTokens: 900, NotionalUSD: 7})
	owner.reads(200, "GET /console/spending", `value="900.000000" max="1000.000000"`,
		"Sessions wait until midnight", "By agent, in the last 30 days")
	spend(store.Cost{UnpricedTokens: 100})
	h.owner.ask("hello", "refusal")
	for _, text := range []string{owner.words("spending", "held"), h.owner.ask("!status", "notice").text()} {
		contains(t, text, "the chat is refused", "limits.tokens_per_day")
	}
	contains(t, h.run("status"), "The daily cap is 1000 tokens")

	h.write("config.yml", "listen: "+h.addr+"\nproviders: [{kind: claude-code}]\n")
	contains(t, h.owner.ask("!status", "notice").text(), "No daily cap holds")
	h.add("config.yml", "limits: {usd_per_day: 12}\n")
	contains(t, h.owner.ask("!status", "notice").text(), "the chat is refused")
	owner.reads(200, "GET /console/spending", `value="12.000000" max="12.000000"`)
}

func TestEachFindingIsShownAsItStandsAndCanBeReached(t *testing.T) {
	h := newHub(t, nil)
	h.listGreeter("auto", nil)
	owner := h.up().visitor()
	folder := filepath.Dir(h.dir)
	startMission(h, "--repo", "shop")
	h.run("coordinate", "start", "--mission", "team/other", "--repo", "shop", "Another")
	h.run("coordinate", "worker", "create", "--mission", "team/other", "--worker", "api")
	report := func(mission, key, value string, more ...string) string {
		return findingID.FindString(h.run(append([]string{"coordinate", "report", "--mission", mission, "--worker", "api",
			"--summary", "About " + key, "--claim-key", key, "--claim-value", value}, more...)...))
	}
	offersAccept := func(id string) bool {
		page, _ := owner.expect(http.StatusOK, "GET /console/finding/"+id)
		return strings.Contains(page, `data-command="!accept `+id)
	}
	testenv.Write(t, folder, testenv.Files{"greet.sh": greeter["greet.sh"]})
	ours := report("m", "cause", "token", "--evidence", "file:greet.sh")
	equal(t, "Accept is offered", offersAccept(ours), true)
	h.build("!accept "+ours, "done")
	contains(t, owner.words("findings", "mission-m"), "reviewed")

	theirs := report("team/other", "cause", "cookie", "--evidence", "file:greet.sh")
	contains(t, owner.words("findings", "mission-m"), "1 conflict")
	lacks(t, owner.words("findings", "mission-m"), "reviewed")
	owner.reads(200, "GET /console/findings/m", "/console/finding/"+theirs)
	contains(t, owner.words("findings/team/other", theirs), "cannot be accepted: it is in an open conflict")
	h.owner.ask("!reject "+theirs+" It was the token", "receipt")
	contains(t, owner.words("finding/"+theirs, theirs), "Why it was rejected: It was the token")
	equal(t, "Accept is offered for a side that would be in conflict again", offersAccept(theirs), false)

	h.run("coordinate", "decide", "--mission", "m", "--finding", ours,
		"--status", "accepted", "--superseded-by", "the manual")
	lacks(t, owner.words("findings/m", ours), "promoted")

	oldest := report("m", "k", "v")
	equal(t, "Accept is offered with no evidence", offersAccept(oldest), false)
	for i := range 20 {
		report("m", fmt.Sprint("k", i), "v")
	}
	lacks(t, owner.words("findings/m", "section-pending"), oldest)
	owner.reads(200, "GET /console/findings/m", "?show=40")
	contains(t, owner.words("findings/m?show=40", "section-pending"), oldest)
}

func TestAPromotedFindingWhoseFileHasChangedIsShownAsStale(t *testing.T) {
	h := newHub(t, nil)
	o := h.listGreeter("auto", nil)
	owner := h.up().visitor()
	startMission(h, "--repo", "shop")
	testenv.Write(t, filepath.Dir(h.dir), testenv.Files{"greet.sh": greeter["greet.sh"]})
	id := findingID.FindString(h.run("coordinate", "report", "--mission", "m", "--worker", "api",
		"--summary", "It says hello", "--evidence", "file:greet.sh"))
	h.build("!accept "+id, "done")
	contains(t, owner.words("findings/m", id), "promoted")

	o.push("main", testenv.Files{"greet.sh": "echo hi\n"})
	card := owner.words("findings/m", id)
	contains(t, card, "Stale: greet.sh has changed", "not told to agents")
	lacks(t, card, "promoted", "Accept")
}
