package config_test

import (
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
)

func TestARepositorysEnvironment(t *testing.T) {
	t.Setenv("HOME", "/home/owner")
	shop := load(t, newHome(t, files{"config.yml": `repos:
  shop:
    url: /shop
    setup_inputs: requirements/*.txt
    setup_credentials: [NPM_TOKEN, ~/.npmrc]
    env: {PORT: 0080, DEBUG: yes, EMPTY: }
    services:
      web: {run: serve, ready: curl, ready_seconds: 5}
      db: {run: postgres, ready: pg_isready}
`})).Repos["shop"]
	equal(t, shop.SetupInputs, []string{"requirements/*.txt"})
	equal(t, shop.SetupCredentials, []string{"NPM_TOKEN", "/home/owner/.npmrc"})
	equal(t, shop.Env, map[string]string{"PORT": "0080", "DEBUG": "yes", "EMPTY": ""})
	equal(t, shop.Services, map[string]config.Service{
		"web": {Run: "serve", Ready: "curl", ReadySeconds: 5},
		"db":  {Run: "postgres", Ready: "pg_isready", ReadySeconds: 60, Order: 1},
	})
}

func TestFaultsInARepositorysEnvironment(t *testing.T) {
	for setting, want := range map[string]string{
		"setup_inputs: ../x":                                   "inside the repository",
		"setup_inputs: [a, b/../c]":                            "inside the repository",
		`setup_inputs: [a, 'b\c']`:                             "inside the repository",
		"setup_inputs: [a, '{b,c']":                            "inside the repository",
		"setup_inputs: [a, ~/.npmrc]":                          "inside the repository",
		"setup_inputs: [a, .git/HEAD]":                         "inside the repository",
		"setup_inputs: [a, '{b,../c}']":                        "inside the repository",
		"setup_credentials: [A, TOKEN=sesame]":                 "item 2 must be the name of a variable",
		"env: {A-B: x}":                                        "env.A-B: cannot be a variable's name",
		"env: {HOME: /root}":                                   "private folder",
		`env: {A: "a\0b"}`:                                     "NUL",
		"services: {db: {run: x}}":                             "needs `ready`",
		"services: {db: {ready: x}}":                           "needs `run`",
		"services: {../db: {run: x, ready: x}}":                "cannot be a name",
		"services: {db: {run: x, ready: x, ready_seconds: 0}}": "more than 0",
	} {
		_, err := config.Load(newHome(t, files{"config.yml": "repos:\n  shop:\n    url: /shop\n    " + setting}))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}
