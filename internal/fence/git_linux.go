package fence

import "syscall"

// endWithHub has the kernel send git SIGTERM when the hub dies. On that signal git removes its own lock files.
func endWithHub() syscall.SysProcAttr { return syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
