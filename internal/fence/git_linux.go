package fence

import "syscall"

// tethered asks for a signal on which git removes its own lock files.
func tethered() syscall.SysProcAttr { return syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
