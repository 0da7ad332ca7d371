package fence

import "syscall"

// endWithHub asks for nothing: macOS has no signal for a parent's death.
func endWithHub() syscall.SysProcAttr { return syscall.SysProcAttr{} }
