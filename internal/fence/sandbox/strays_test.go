package sandbox

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// strays starts processes that leave their parent, session, output and
// environment behind. All hold a lock, which is free once the last has died.
const strays = `exec 8>lock; flock 8
sleep 300 &
(setsid env -i sh -c 'sleep 300 & : >started; wait' >/dev/null 2>&1 &)
until [ -e started ]; do sleep 0.01; done
`

func (f *fixture) awaitStrays() {
	eventually(f, "the script has started", func() bool { return exists(f.Dir + "/started") })
}

func (f *fixture) straysAreGone() bool {
	lock, err := os.Open(f.Dir + "/lock")
	must(f, err)
	defer lock.Close()
	return syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

func leavesNothingAtExit(f *fixture) {
	f.needs("setsid", "flock")
	f.allows(strays, "")
	if !f.straysAreGone() {
		f.Error("a process outlives the run")
	}
}

func leavesNothingAtATimeout(f *fixture) {
	f.needs("setsid", "flock")
	// The short limits fall while the sandbox is being built. They grow until
	// the script gets far enough, however slow the machine is.
	for f.Timeout = time.Microsecond; !exists(f.Dir+"/started") && f.Timeout < time.Minute; f.Timeout *= 2 {
		if r := f.run(strays + "sleep 300"); !r.TimedOut || r.Exit == 0 {
			f.Fatalf("after %s: got %+v, want a timeout", f.Timeout, r)
		}
	}
	if !f.straysAreGone() {
		f.Error("a process outlives the run")
	}
}

func leavesNothingWhenCancelled(f *fixture) {
	f.needs("setsid", "flock")
	ctx, cancel := context.WithCancel(f.Context())
	go func() {
		defer cancel()
		f.awaitStrays()
	}()
	f.Script = strays + "sleep 300"
	if _, err := f.box.Run(ctx, f.Command); !errors.Is(err, context.Canceled) {
		f.Errorf("got %v, want a cancellation", err)
	}
	if !f.straysAreGone() {
		f.Error("a process outlives the run")
	}
}

func leavesNothingWhenTheHubIsKilled(f *fixture) {
	f.needs("setsid", "flock")
	hub := f.hub(strays + "sleep 300")
	must(f, hub.Start())
	f.awaitStrays()
	if f.straysAreGone() {
		f.Error("the lock is free while its holders run")
	}
	must(f, hub.Process.Kill())
	_ = hub.Wait()
	eventually(f, "every process is gone", f.straysAreGone)
}
