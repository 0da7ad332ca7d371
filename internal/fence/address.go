package fence

import (
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
)

var errNotOnAServer = errors.New("its address on the base names no server, and only a repository that is itself " +
	"on this machine may name a folder here, by an absolute path or one that starts with ./ or ../")

// address returns the remote for a submodule's URL in the repository of s.
func (s slot) address(ctx context.Context, declared string) (remote, error) {
	if strings.HasPrefix(declared, "./") || strings.HasPrefix(declared, "../") {
		parent := s.remote.url
		if s.remote.local && s.ownersClone() != "" { // a clone's submodules lie beside its origin
			var err error
			if parent, err = Origin(ctx, parent); err != nil {
				return remote{}, err
			}
		}
		declared = joinAddress(parent, declared)
	}
	if !s.remote.mayName(declared) {
		return remote{}, errNotOnAServer
	}
	r, err := parseRemote(declared, s.remote.auth)
	if r.user == nil && r.origin == s.remote.origin {
		r.user = s.remote.user
	}
	return r, err
}

// mayName reports whether a file in the remote's repository may send the hub to address.
func (r remote) mayName(address string) bool {
	if _, local := localPath(address); local {
		return r.local
	}
	u, ok := ParseURL(address)
	return ok && slices.Contains([]string{"https", "http", "ssh", "git"}, u.Scheme)
}

// joinAddress follows a relative path from a repository's address, and stays on its host.
func joinAddress(address, relative string) string {
	if dir, local := localPath(address); local {
		return path.Join(dir, relative)
	}
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		return u.JoinPath(relative).String()
	}
	host, dir, _ := strings.Cut(address, ":")
	return host + ":" + path.Join(dir, relative)
}
