package config

import (
	"net"
	"net/url"
	"path"
	"regexp"
	"strings"
)

// Notify is where notifications go, besides the browsers that ask for them.
type Notify struct {
	Ntfy     string `yaml:"ntfy"`      // a topic's address
	TokenEnv string `yaml:"token_env"` // the variable with its access token
}

var ntfyTopic = regexp.MustCompile(`^[-_A-Za-z0-9]{1,64}$`)

func readNotify(f *file, n Notify) Notify {
	n.Ntfy = strings.TrimRight(n.Ntfy, "/")
	f.checkURL("notify.ntfy", n.Ntfy, "http", "https")
	f.checkVariable("notify.token_env", n.TokenEnv)
	address, err := url.Parse(n.Ntfy)
	if err == nil && address.Host != "" && !ntfyTopic.MatchString(path.Base(address.Path)) {
		f.fail("notify.ntfy", "must end in the topic, as in https://ntfy.example.org/a-name-that-nobody-guesses")
	}
	return n
}

func readPublicURL(f *file, value string) string {
	value = strings.TrimRight(value, "/")
	f.checkURL("public_url", value, "http", "https")
	if address, err := url.Parse(value); err == nil && address.Host != "" && value != address.Scheme+"://"+address.Host {
		f.fail("public_url", "must be a scheme and a host with no path, such as https://hub.example.org")
	}
	return value
}

// WebURL is where the owner's devices reach the hub: PublicURL, or else Listen.
func (c *Config) WebURL() string {
	if c.PublicURL != "" {
		return c.PublicURL
	}
	return "http://" + LocalAddress(c.Listen)
}

// LocalAddress is the host and port at which a program on this machine reaches a server that listens at address.
func LocalAddress(address string) string {
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}
