package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// fileRights are the rights that the kernel accepts in a rule for a single file.
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE |
		unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE

	ruleNetPort = 2 // LANDLOCK_RULE_NET_PORT
)

// denials is struct landlock_ruleset_attr: what a ruleset denies unless a rule allows it.
type denials struct{ files, network, scoped uint64 }

// landlock confines commands with nothing but the kernel.
type landlock struct {
	handled denials  // all that this kernel can deny
	offline *os.File // the port rules; nil when a namespace takes the network away
}

func openLandlock() (backend, error) {
	l, err := newLandlock()
	return l.run, err
}

// openLandlockByPort needs no namespace, but is weaker and slower: although the
// port rules are built once, the kernel copies them all for each command.
func openLandlockByPort() (backend, error) {
	l, err := newLandlock()
	if err == nil {
		l.offline, err = offlineRules()
	}
	return l.run, err
}

func newLandlock() (l landlock, err error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return l, fmt.Errorf("the kernel does not offer it: %w", errno)
	}
	if abi < 4 {
		return l, errors.New("it cannot limit the network before Linux 6.7")
	}
	l.handled.files = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	if abi >= 6 {
		l.handled.scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if abi >= 9 {
		l.handled.files |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	return l, nil
}

func (l landlock) run(ctx context.Context, j job) (int, error) {
	files, err := l.fileRules(j.view)
	if err != nil {
		return 0, err
	}
	j.env = withJavaTemp(j.env, j.temp)
	j.notRoot = j.notRoot && l.offline == nil // posing as another user needs a namespace
	if j.network || l.offline == nil {
		return supervised(ctx, j, !j.network, files)
	}
	offline, err := unix.FcntlInt(l.offline.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return 0, errors.Join(err, files.Close())
	}
	// The port rules come last, because each layer copies the layers before it.
	return supervised(ctx, j, false, files, os.NewFile(uintptr(offline), "ruleset"))
}

// withJavaTemp points Java, which ignores TMPDIR, away from the /tmp that Landlock denies.
func withJavaTemp(env []string, temp string) []string {
	const name = "JAVA_TOOL_OPTIONS="
	options := ""
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, name); ok {
			options = " " + value
		}
	}
	return append(env, name+`-Djava.io.tmpdir="`+temp+`"`+options)
}

func (l landlock) fileRules(v view) (*os.File, error) {
	rules, err := newRuleset(l.handled)
	if err != nil {
		return nil, err
	}
	paths := v.paths()
	hidden := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return v.rules[path] != hide })
	// The kernel keeps the memory and environment of outside processes out of /proc.
	err = allow(rules, "/proc", readRights)
	for _, device := range []string{"null", "zero", "full", "random", "urandom"} {
		err = errors.Join(err, allow(rules, "/dev/"+device, fileRights))
	}
	for _, path := range paths {
		switch v.rules[path] {
		case read:
			err = errors.Join(err, allowExcept(rules, path, readRights, hidden))
		case write:
			err = errors.Join(err, allowExcept(rules, path, l.handled.files, hidden))
		case hide:
		}
	}
	if err != nil {
		return nil, errors.Join(err, rules.Close())
	}
	return rules, nil
}

// allowExcept allows path without the hidden paths in it. Landlock has no rule that
// denies, so a folder with something to hide is allowed entry by entry.
func allowExcept(rules *os.File, path string, rights uint64, hidden []string) error {
	if slices.Contains(hidden, path) {
		return nil
	}
	if !slices.ContainsFunc(hidden, func(h string) bool { return within(h, path) }) {
		return allow(rules, path, rights)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			err = errors.Join(err, allowExcept(rules, filepath.Join(path, entry.Name()), rights, hidden))
		}
	}
	return err
}

// offlineRules is as near to no network as Landlock comes. Landlock knows ports but
// not addresses, and tests listen on loopback at any unprivileged port.
func offlineRules() (*os.File, error) {
	// A ruleset that does not mention moving files between folders may forbid such moves.
	rules, err := newRuleset(denials{
		files: unix.LANDLOCK_ACCESS_FS_REFER, network: unix.LANDLOCK_ACCESS_NET_CONNECT_TCP,
	})
	if err != nil {
		return nil, err
	}
	err = allow(rules, "/", unix.LANDLOCK_ACCESS_FS_REFER)
	for port := uint64(1024); err == nil && port <= math.MaxUint16; port++ {
		err = addRule(rules, ruleNetPort, unsafe.Pointer(&[2]uint64{unix.LANDLOCK_ACCESS_NET_CONNECT_TCP, port}))
	}
	if err != nil {
		return nil, errors.Join(err, rules.Close())
	}
	return rules, nil
}

func newRuleset(handled denials) (*os.File, error) {
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET,
		uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("landlock_create_ruleset", errno)
	}
	return os.NewFile(fd, "ruleset"), nil
}

// allow grants rights at and under path. A path that cannot be opened stays denied.
func allow(rules *os.File, path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	return addRule(rules, unix.LANDLOCK_RULE_PATH_BENEATH, unsafe.Pointer(&rule))
}

func addRule(rules *os.File, kind uintptr, rule unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, rules.Fd(), kind, uintptr(rule), 0, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_add_rule", errno)
	}
	return nil
}
