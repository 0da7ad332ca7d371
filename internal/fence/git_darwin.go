package fence

import "syscall"

// tethered asks for nothing: macOS has no signal for a parent's death.
func tethered() syscall.SysProcAttr { return syscall.SysProcAttr{} }
