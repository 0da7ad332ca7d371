package e2e

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// Between them these use all of the store. newHub gives each a database.
func TestOnPostgreSQL(t *testing.T) {
	for _, test := range []func(*testing.T){
		TestAnAnswerGoesWhereTheQuestionWas, TestMessagesDuringATurnAreTakenTogether, TestOneMessageCausesAtMostEightTurns,
		TestAKillBetweenSendingAndOKLeavesOneCopy, TestAKillDuringATurnOrASessionLosesNeither,
		TestAPostThatTheRelayRefusesIsDiverted,
		TestAnExpiredLoginGetsOneNoticeAndKeepsTheQueue, TestTheDailyCapKeepsItsLastFifthForChat,
		TestASessionAtItsCapAsksToSpendAsMuchAgain,
		TestRequestsSurviveARestartAndExpireAloud, TestSessionsQueueAndStop, TestStatusTellsOfFaultsInTheSetUp,
		TestAProposalIsBuiltAndMergesOnAYes, TestANoWithAReasonOrASteerSendsABuildBack,
		TestARunThatWasKilledIsResumedOrStopped,
		TestAnAcceptedFindingIsMemoryUntilItsFileChanges, TestProcessesReportAtOnceBesideARunningHub,
		TestTwoCheckoutsOfOneFileConflict,
		TestTextThatADatabaseWouldRefuseIsStillAnswered, TestFilesReachTheModelAndFollowTheTask,
		TestBlossomIsForMembersAndServesNoPage,
		TestNtfyGetsNotificationsWithItsToken, TestASessionsPageTellsItsWholeAndPresentState,
	} {
		_, name, _ := strings.Cut(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name(), ".Test")
		t.Run(name, test)
	}
}

func TestTextThatADatabaseWouldRefuseIsStillAnswered(t *testing.T) {
	h := newHub(t, always("a \x00 too")).up()
	h.owner.ask("a \x00 in the middle", "odin answer")
	h.owner.ask("!why \x00", "refusal")
	h.run("audit")
}

func (h *hub) worker(key string) *hub {
	w, before := h.workersHome(key), h.liveWorkers()
	w.start("worker")
	eventually(h.t, "the worker's lease", func() bool { return h.liveWorkers() > before })
	return w
}

// workersHome is a copy of the hub's settings, with no keys. It has a model
// key of its own, by which its calls are known.
func (h *hub) workersHome(key string) *hub {
	w := &hub{t: h.t, dir: filepath.Join(h.t.TempDir(), "home"), env: append(slices.Clip(h.env), "MODEL_KEY="+key)}
	w.env = append(w.env, "RATATOSKR_HOME="+w.dir)
	for _, name := range []string{"config.yml", "identities.yml", "channels.yml", "sessions.yml"} {
		w.write(name, h.read(name))
	}
	must(h.t, os.CopyFS(filepath.Join(w.dir, "handbook"), os.DirFS(filepath.Join(h.dir, "handbook"))))
	h.t.Cleanup(func() {
		if w.process != nil {
			w.kill()
		}
		lacks(h.t, w.output.String(), "DATA RACE", "panic:")
		if _, err := os.Stat(filepath.Join(w.dir, "keys")); err == nil || h.t.Failed() {
			h.t.Errorf("the worker has keys (%t), and printed:\n%s", err == nil, w.output.String())
		}
	})
	return w
}

func (h *hub) liveWorkers() int { return strings.Count(h.run("status"), "worker-") }

func newSharedHub(t testing.TB, s script) *hub {
	h := newHub(t, s)
	h.add("config.yml", "database: "+testenv.Database(t)+"\n")
	t.Cleanup(h.stop) // before its database goes
	return h
}

func keysOf(runs []request) string {
	var keys []string
	for _, r := range runs {
		keys = append(keys, r.Key)
	}
	return strings.Join(keys, " ")
}

func TestABuildOutlivesItsWorkerAndTheHub(t *testing.T) {
	for name, lose := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			first, second := newGate(), newGate()
			slow := func(key string) func(request) bool {
				return func(r request) bool { return r.Key == key && strings.Contains(r.Prompt, "# Your todo\n> Add slow") }
			}
			h := newSharedHub(t, crew{
				"planner":  planning(planOf(saying("bye"), saying("slow", "bye"))),
				"executor": first.holding(slow("one"), second.holding(slow("two"), honest)),
			}.script)
			o := h.listGreeter("auto", nil)
			one := h.up().worker("one")
			id := h.owner.say("general", dispatch)
			first.awaitCall(h)

			two := h.worker("two")
			must(t, one.process.Process.Signal(lose))
			second.awaitCall(h)
			_ = one.process.Process.Signal(syscall.SIGCONT) // a frozen one wakes, believing that the build is its own
			first.open()
			h.kill()
			second.open()
			eventually(t, "the audit, with no hub", func() bool { return len(h.runsOf("auditor")) > 0 })
			o.untouched()

			h.up()
			got := h.owner.outcome("general", id)
			equal(t, "results", got.ofKind("result").String(), "odin result")
			equal(t, "merged", o.changed(), "bye.sh slow.sh")
			equal(t, "who ran the executors", keysOf(h.runsOf("executor")), "one one two")
			equal(t, "who ran the auditor", keysOf(h.runsOf("auditor")), "two")
			left, err := filepath.Glob(filepath.Join(two.dir, "work", "*"))
			must(t, err)
			equal(t, "left on the worker", strings.Join(left, " "), "")
			h.run("audit")
		})
	}
}

// BenchmarkRescue times a session from the kill of its worker to its next model call on another.
func BenchmarkRescue(b *testing.B) {
	busy := newGate()
	h := newSharedHub(b, func(r request) reply {
		busy.hold(r)
		return reply{Text: "Found."}
	})
	holder := h.up().worker("0")
	h.owner.say("general", "!sessie research squirrels")
	busy.awaitCall(h)
	var longest time.Duration
	for i := 1; b.Loop(); i++ {
		next := h.worker(strconv.Itoa(i))
		start := time.Now()
		holder.kill()
		busy.awaitCall(h)
		longest, holder = max(longest, time.Since(start)), next
		equal(b, "who has it", h.model.Requests()[i].Key, strconv.Itoa(i))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(longest.Seconds(), "longest-s")
}

// BenchmarkWorkers gives each worker two slots, and a model that takes two seconds for a session.
func BenchmarkWorkers(b *testing.B) {
	for _, n := range []int{1, 8} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			h := newSharedHub(b, func(request) reply {
				time.Sleep(2 * time.Second)
				return reply{Text: "Found."}
			})
			h.replace("sessions.yml", "max_concurrent: 2", fmt.Sprint("max_concurrent: ", 2*n))
			h.up()
			for i := range n {
				h.worker(fmt.Sprint(i))
			}
			for b.Loop() {
				ids := make([]string, 10*n)
				for i := range ids {
					ids[i] = h.owner.say("general", "!sessie research squirrels")
				}
				for _, id := range ids {
					h.result(id, 1, "done")
				}
			}
			equal(b, "model calls", h.calls(), 10*n*b.N)
			lacks(b, keysOf(h.model.Requests()), modelKey)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(h.calls())/b.Elapsed().Minutes(), "sessions/min")
		})
	}
}

func TestAWorkersTroubleWithItsProviderIsItsOwn(t *testing.T) {
	h := newSharedHub(t, func(r request) reply {
		if r.Key == "spent" {
			return reply{Status: 402, Error: "No credit is left."}
		}
		return reply{Text: "Found."}
	})
	h.up().worker("spent")
	id := h.owner.say("general", "!sessie research squirrels")
	contains(t, h.owner.first("general", id, "notice").Content, "main on worker-", "No credit", "move to another worker")
	lacks(t, h.run("status"), "No credit")
	h.owner.ask("hello", "odin answer")
	h.result(id, 1, "done")
	calls := h.calls()
	h.build("!sessie research acorns", "done")
	equal(t, "who runs the next session", keysOf(h.model.Requests()[calls:]), modelKey)
}

func TestCapsAndStopHoldAcrossWorkers(t *testing.T) {
	busy := newGate()
	var dear atomic.Bool
	h := newSharedHub(t, func(r request) reply {
		if dear.Load() {
			return reply{Text: "Found.", InputTokens: 450_000}
		}
		busy.hold(r)
		return reply{Text: "Found."}
	})
	h.add("config.yml", "limits: {usd_per_day: 1}\n")
	one := h.up().worker("one")
	h.worker("two")
	ids := make([]string, 3)
	for i := range ids {
		ids[i] = h.owner.say("general", "!sessie research squirrels")
		h.owner.first("general", ids[i], "receipt")
	}
	contains(t, h.owner.first("general", ids[2], "receipt").Content, "is queued")
	busy.awaitCall(h)
	busy.awaitCall(h)
	contains(t, keysOf(h.model.Requests()), "one", "two")
	h.owner.ask("!stop all", "receipt")
	for _, id := range ids {
		h.result(id, 1, "stopped")
	}

	dear.Store(true)
	h.build("!sessie research acorns", "done")
	one.stop()
	equal(t, "workers", h.liveWorkers(), 1)
	contains(t, h.owner.first("general", h.owner.say("general", "!sessie research more"), "progress").Content,
		"after midnight")
	equal(t, "model calls", h.calls(), 3)

	checked, _ := one.try("doctor")
	checked += one.run("status")
	contains(t, checked, "loads as a worker's home", "provider  main", "sandbox", "This is a worker's home", "worker-")
	lacks(t, checked, "secret key", "ratatoskr up")

	second, status := one.try("up")
	equal(t, "exit status of a hub with no keys", status, 1)
	contains(t, second, "cannot sign")
	contains(t, one.run("status"), "This is a worker's home")
}

func TestAHubThatHasLostItsKeysIsNoWorker(t *testing.T) {
	h := newSharedHub(t, nil)
	h.up().stop()
	must(t, os.RemoveAll(filepath.Join(h.dir, "keys")))
	checked, status := h.try("doctor")
	equal(t, "exit status", status, 1)
	lacks(t, checked+h.run("status"), "worker's home")
}

// Chat in any channel signs and sends a worker's result, before the hub looks for one.
func TestAWorkersResultWakesOdinInABusyHub(t *testing.T) {
	busy := newGate()
	h := newSharedHub(t, func(r request) reply {
		if r.Key == "one" {
			busy.hold(r)
			return reply{Text: "Found."}
		}
		return answers("has ended", "Awake.", "Go and look", "!sessie scout oaks")(r)
	})
	h.write("sessions.yml", "types:\n  scout: {starters: [owner, odin], wake: true}\n")
	h.up().worker("one")
	id := h.owner.say("general", "Go and look")
	busy.awaitCall(h)
	busy.open()
	eventually(t, "odin to wake", func() bool {
		h.owner.outcome("review", h.owner.say("review", "!help"))
		return h.owner.history(time.Unix(1, 0)).following(id).String() == "receipt, odin result, odin answer"
	})
}

func TestAHomeMovesToPostgreSQL(t *testing.T) {
	h := newHub(t, crew{}.script)
	database := testenv.Database(t)
	t.Cleanup(h.stop)
	o := h.listGreeter("approve", nil)
	h.up().owner.ask("Remember the acorns", "odin answer")
	id, request := h.owner.request(dispatch)
	fails := func(says string, args ...string) {
		t.Helper()
		out, status := h.try(args...)
		equal(t, "exit status", status, 1)
		contains(t, out, says)
	}
	fails("another hub is already running", "move", database)
	fails("needs a store that it can share", "worker")
	h.stop()

	settings, entries := h.read("config.yml"), h.run("audit")
	h.add("config.yml", "database: "+database+"\n")
	fails("ratatoskr move", "up")
	h.write("config.yml", settings)
	contains(t, h.run("move", database), "Moved")
	equal(t, "the audit", h.run("audit"), entries)

	h.up().yes(request)
	h.owner.outcome("general", id)
	equal(t, "merged", o.changed(), "bye.sh")
	h.owner.ask("What did I say?", "odin answer")
	contains(t, h.lastCall().Prompt, "Remember the acorns")

	copied := filepath.Join(t.TempDir(), "copy")
	must(t, os.CopyFS(copied, os.DirFS(h.dir)))
	keys, _ := filepath.Glob(filepath.Join(copied, "keys", "*"))
	for _, key := range keys {
		must(t, os.Chmod(key, 0o600))
	}
	fails("another hub seems to be running on this database", "up", "--home", copied)
}

func TestAHubOutlivesItsConnectionsAndKeepsItsClaim(t *testing.T) {
	h := newSharedHub(t, answers()).up()
	db, err := sql.Open("pgx", h.config().Database)
	must(t, err)
	defer db.Close()
	claimant := func() (pid int) {
		must(t, db.QueryRow(`SELECT COALESCE(MAX(l.pid), 0) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
			WHERE locktype = 'advisory' AND granted AND state = 'idle' AND datname = current_database()`).Scan(&pid))
		return pid
	}
	eventually(t, "a claim", func() bool { return claimant() != 0 })
	first := claimant()
	_, err = db.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity ` +
		`WHERE datname = current_database() AND pid <> pg_backend_pid()`)
	must(t, err)
	eventually(t, "a new claim", func() bool { now := claimant(); return now != 0 && now != first })
	h.owner.ask("!sessie research squirrels", "receipt, odin result")
}
