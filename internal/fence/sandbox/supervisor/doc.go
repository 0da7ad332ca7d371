// Package supervisor starts one command on Linux, and ends all that it leaves behind.
//
// Without a process namespace, only an ancestor that adopts orphans can find
// all that a command started, and only a process outside the hub can act when the hub
// is killed. The supervisor is that ancestor: the hub's own program, started
// again under another name.
//
// The supervisor takes over in an init function. Go runs that function once this package's imports
// are ready, so the imports are kept few: every command pays for their initialisation.
package supervisor
