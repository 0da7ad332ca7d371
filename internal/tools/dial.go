package tools

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
)

// globalIPv6 is the only IPv6 range in public use. Loopback, link-local, unique
// local, multicast and the NAT64 prefixes all lie outside it.
var globalIPv6 = netip.MustParsePrefix("2000::/3")

var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),        // this network
	netip.MustParsePrefix("10.0.0.0/8"),       // private
	netip.MustParsePrefix("100.64.0.0/10"),    // carrier-grade NAT
	netip.MustParsePrefix("127.0.0.0/8"),      // loopback
	netip.MustParsePrefix("168.63.129.16/32"), // Azure's host services
	netip.MustParsePrefix("169.254.0.0/16"),   // link-local
	netip.MustParsePrefix("172.16.0.0/12"),    // private
	netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
	netip.MustParsePrefix("192.0.2.0/24"),     // documentation
	netip.MustParsePrefix("192.88.99.0/24"),   // 6to4 relays
	netip.MustParsePrefix("192.168.0.0/16"),   // private
	netip.MustParsePrefix("198.18.0.0/15"),    // benchmarks
	netip.MustParsePrefix("198.51.100.0/24"),  // documentation
	netip.MustParsePrefix("203.0.113.0/24"),   // documentation
	netip.MustParsePrefix("224.0.0.0/3"),      // multicast, reserved and broadcast
	netip.MustParsePrefix("2001::/23"),        // protocol assignments, with Teredo
	netip.MustParsePrefix("2001:db8::/32"),    // documentation
	netip.MustParsePrefix("2002::/16"),        // 6to4, which embeds any IPv4 address
	netip.MustParsePrefix("3fff::/20"),        // documentation
}

func isPublic(addr netip.Addr) bool {
	addr = addr.Unmap()
	return (addr.Is4() || globalIPv6.Contains(addr)) &&
		!slices.ContainsFunc(notPublic, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// allowList names hosts, as host or host:port, that need not be public.
type allowList []string

func (a allowList) has(hostPort string) bool {
	host, _, err := net.SplitHostPort(hostPort)
	return err == nil && slices.ContainsFunc(a, func(entry string) bool {
		return strings.EqualFold(entry, hostPort) || strings.EqualFold(strings.Trim(entry, "[]"), host)
	})
}

// dial judges the address that a socket is about to connect to, so neither a
// redirect nor a name that resolves differently the second time gets past it.
func (a allowList) dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	var dialer net.Dialer
	if !a.has(hostPort) {
		dialer.Control = func(_, address string, _ syscall.RawConn) error {
			if to, err := netip.ParseAddrPort(address); err != nil || !isPublic(to.Addr()) {
				return fmt.Errorf("%s is not a public address; the owner can list it under fetch_allow in config.yml", hostPort)
			}
			return nil
		}
	}
	return dialer.DialContext(ctx, network, hostPort)
}
