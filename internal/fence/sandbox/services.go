package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Service is a script that runs beside a command, in its sandbox, and ends with it.
type Service struct {
	Name     string // usable as a file's name
	Run      string // it may stay in the foreground, or start a daemon and exit with 0
	Ready    string // is tried until it passes
	Patience time.Duration
}

// startServices runs in the sandbox. Its arguments are the shell, a folder for what
// it has to tell, the command's script, and each service's name and two scripts.
// A service is detached, so that the command has no child that it did not start.
const startServices = `ratatoskr_dir=$1 ratatoskr_script=$2
shift 2
healthy() { ! [ -s "$ratatoskr_dir/$1.exit" ] || exit 1; }
while [ $# -gt 0 ]; do
	echo "$1" >"$ratatoskr_dir/starting"
	({ "$0" -c -- "$2" || echo $? >"$ratatoskr_dir/$1.exit"; } >"$ratatoskr_dir/$1.log" 2>&1 &)
	until "$0" -c -- "$3" >"$ratatoskr_dir/$1.ready" 2>&1; do
		healthy "$1"
		command -p sleep 0.05
	done
	healthy "$1"
	shift 3
done
: >"$ratatoskr_dir/starting"
exec "$0" -c -- "$ratatoskr_script"`

const serviceLogBytes = 2000

// services are the services of one command.
type services struct {
	all []Service
	dir *os.Root // nil when there are none
}

// addServices makes j start the command's services first.
func (h host) addServices(c Command, j *job) (services, error) {
	if len(c.Services) == 0 {
		return services{}, nil
	}
	dir := filepath.Join(j.temp, ".services")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return services{}, err
	}
	j.argv = []string{"/bin/sh", "-c", startServices, h.shell, dir, c.Script}
	for _, s := range c.Services {
		j.argv = append(j.argv, s.Name, s.Run, s.Ready)
	}
	j.notRoot = os.Geteuid() == 0 // PostgreSQL and others refuse to run as root
	root, err := os.OpenRoot(dir)
	return services{c.Services, root}, err
}

// watch calls end when a service is not ready in time.
func (s services) watch(end context.CancelCauseFunc) (quit func()) {
	if s.dir == nil {
		return func() {}
	}
	var awaited string
	var since time.Time
	return every(watchInterval, func() {
		service, ok := s.starting()
		if service.Name != awaited {
			awaited, since = service.Name, time.Now()
		}
		if ok && time.Since(since) > service.Patience {
			end(stop(fmt.Sprintf("the service %s was not ready within %s", service.Name, service.Patience)))
		}
	})
}

// starting returns the service that the command still waits for.
func (s services) starting() (Service, bool) {
	name := s.tail("starting")
	for _, service := range s.all {
		if service.Name == name {
			return service, true
		}
	}
	return Service{}, false
}

// explain adds to the result of a failed command what its services had to do with the failure.
func (s services) explain(r *Result) {
	if s.dir == nil {
		return
	}
	defer s.dir.Close()
	awaited, _ := s.starting()
	for _, service := range s.all {
		name := service.Name
		switch exit := s.tail(name + ".exit"); {
		case r.Exit == 0:
		case name == awaited.Name && exit != "" && r.Stopped == "":
			r.Stopped = fmt.Sprintf("the service %s exited with %s before it was ready", name, exit)
			r.Output += s.tail(name + ".log")
		case name == awaited.Name:
			r.Output += fmt.Sprintf("The service %s said:\n%s\nIts readiness check said:\n%s", name,
				s.tail(name+".log"), s.tail(name+".ready"))
		case exit != "" && r.Exit != killed:
			r.Output += fmt.Sprintf("\n[The service %s exited with %s.]\n%s", name, exit, s.tail(name+".log"))
		}
	}
}

// tail returns the end of a file that the command can have replaced by anything.
func (s services) tail(name string) string {
	file, err := s.dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	text, _ := io.ReadAll(io.NewSectionReader(file, max(info.Size()-serviceLogBytes, 0), serviceLogBytes))
	return strings.TrimSpace(strings.ToValidUTF8(string(text), "\uFFFD"))
}
