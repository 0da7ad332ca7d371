package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// smallDisk is a tmpfs that holds a hub's home.
type smallDisk struct {
	t       testing.TB
	ballast string
}

// useSmallDisk mounts it where only this goroutine, and the processes that it
// starts, can see it. The mount ends with them.
func (h *hub) useSmallDisk() smallDisk {
	runtime.LockOSThread() // for good, so that the thread ends with the test
	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		h.t.Skipf("needs root, for a mount namespace: %v", err)
	}
	must(h.t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	old := h.dir + ".old"
	must(h.t, os.Rename(h.dir, old))
	must(h.t, os.Mkdir(h.dir, 0o700))
	must(h.t, syscall.Mount("tmpfs", h.dir, "tmpfs", 0, "size=32m,mode=0700"))
	h.t.Cleanup(func() { must(h.t, syscall.Unmount(h.dir, syscall.MNT_DETACH)) })
	must(h.t, exec.Command("cp", "-a", old+"/.", h.dir).Run())
	return smallDisk{h.t, filepath.Join(h.dir, "ballast")}
}

func (d smallDisk) fill() {
	if err := os.WriteFile(d.ballast, make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("the disk did not fill up: %v", err)
	}
}

func (d smallDisk) makeRoom() { must(d.t, os.Remove(d.ballast)) }

func TestAFullDiskLosesAndDoublesNothing(t *testing.T) {
	busy := newGate()
	h := newHub(t, crew{
		"executor": busy.holding(func(request) bool { return true }, honest),
		"chat":     busy.holding(func(r request) bool { return inSession(r) || askedAbout("before")(r) }, answers()),
	}.script)
	disk := h.useSmallDisk()
	h.keepChannels()
	h.useOutsideRelay() // that relay takes messages meanwhile
	o := h.listGreeter("auto", nil)
	h.up()

	// The disk fills with three model calls in flight, and a request that waits.
	update, request := h.owner.request("!role update reviewer\nmandate: Reviews harder.")
	build := h.owner.say("general", dispatch)
	session, turn := h.owner.say("general", "!sessie research oaks"), h.owner.say("general", "before")
	for range 3 {
		busy.awaitCall(h)
	}
	_, err := h.database("state.db").Exec(`PRAGMA wal_checkpoint(TRUNCATE)`) // so that each commit needs new room
	must(t, err)
	disk.fill()
	busy.open()
	yes, during := h.owner.say("general", "!yes "+request.tag("approval")), h.owner.say("general", "during")
	for _, complaint := range []string{"cannot store messages", "cannot store an answer", "a session is held up"} {
		eventually(t, complaint, func() bool { return strings.Contains(h.output.String(), complaint) })
	}
	contains(t, h.output.String(), "disk is full")
	disk.makeRoom()

	for id, shape := range map[string]string{
		turn: "odin answer", during: "odin answer", yes: "receipt", session: "receipt, odin result",
		update: "receipt, approval, odin result", build: "receipt, odin result",
	} {
		got := h.owner.outcome("general", id)
		equal(t, got.text(), got.where(func(p post) bool { return p.kind() != "progress" }).String(), shape)
		for _, result := range got.ofKind("result") {
			equal(t, result.Content, result.tag("outcome"), "done")
		}
	}
	equal(t, "final posts", len(h.owner.sync("general").finals()), 6)
	equal(t, "commits on main", o.git("rev-list", "--count", "main"), "2")
	equal(t, "the build", o.git("show", "main:bye.sh"), "echo bye")
	equal(t, "commits in the handbook", h.handbookGit("rev-list", "--count", "HEAD"), "2")
	contains(t, h.run("audit"), "The log is whole", "1 signed approval")
}

// SQLite writes over its log in place, so on a full disk it often outlasts git.
// Here it has a disk of its own.
func TestABuildWaitsWhileGitHasNoRoom(t *testing.T) {
	busy := newGate()
	h := newHub(t, crew{"executor": busy.holding(inSession, honest)}.script)
	for _, name := range []string{"state.db", "relay.db"} {
		elsewhere := filepath.Join(t.TempDir(), name)
		must(t, errors.Join(os.WriteFile(elsewhere, nil, 0o600), os.Symlink(elsewhere, filepath.Join(h.dir, name))))
	}
	disk := h.useSmallDisk()
	o := h.listGreeter("auto", nil)
	h.up()
	id := h.owner.say("general", dispatch)
	busy.awaitCall(h)
	disk.fill()
	busy.open()
	seen := h.owner.await("general", "a wait or a result", func(p post) bool {
		return p.kind() == "result" || strings.Contains(p.Content, "The disk is full")
	})
	equal(t, "results while it is full", seen.ofKind("result").text(), "")

	disk.makeRoom()
	h.add("config.yml", "limits: {parallel_todos: 1}\n") // an edit cuts the wait short
	h.result(id, 1, "done")
	equal(t, "the merge", o.changed(), "bye.sh")
}
