package sandbox

import "net"

func (f *fixture) listen(address string) string {
	l, err := net.Listen("tcp", address)
	if err != nil {
		f.Skipf("needs to listen on %s: %v", address, err)
	}
	f.Cleanup(func() { l.Close() })
	return l.Addr().String()
}

func reachesLoopback(f *fixture) {
	f.allows(f.dialer()+"tcp self", "")
	f.Network = true
	f.allows(f.dialer()+"tcp "+f.listen("127.0.0.1:0"), "")
}

func hasANetworkOfItsOwn(f *fixture) {
	f.denies(f.dialer() + "tcp " + f.listen("127.0.0.1:0"))
}

func cannotReachALowPort(f *fixture) {
	script := f.dialer() + "tcp " + f.listen("127.0.0.1:1023")
	f.denies(script)
	f.Network = true
	f.allows(script, "")
}
