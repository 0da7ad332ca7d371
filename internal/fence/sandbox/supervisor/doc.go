// Package supervisor starts one command on Linux, and ends all that it leaves behind.
//
// Without a process namespace, only an ancestor that adopts orphans can find
// all that a command started, and only one outside the hub can act when the hub
// is killed. The supervisor is that ancestor: the hub's own program, started
// again under another name.
//
// It takes over in an init function. Go runs that once this package's imports
// are ready, so they are kept few: every command pays for whatever comes first.
package supervisor
