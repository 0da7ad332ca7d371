package config_test

import (
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
)

func TestTheWebAddress(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "http://127.0.0.1:7447",
		"listen: ':80'":                  "http://127.0.0.1:80",
		"public_url: https://a.example/": "https://a.example",
	} {
		cfg, err := config.Load(newHome(t, files{"config.yml": text}))
		if err != nil || cfg.WebURL() != want {
			t.Errorf("%s: got %+v and %v, want %s", text, cfg, err, want)
		}
	}
}

func TestFaultsInAddressesForDevices(t *testing.T) {
	for text, want := range map[string]string{
		"public_url: a.example":                 "public_url",
		"public_url: https://a.example/console": "no path",
		"notify: {ntfy: 'https://a.example/'}":  "must end in the topic",
		"notify: {ntfy: topic}":                 "notify.ntfy",
		"notify: {token_env: tk_a-secret}":      "notify.token_env",
	} {
		if _, err := config.Load(newHome(t, files{"config.yml": text})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
