package project

import (
	"strings"
	"testing"
)

func TestIsManifest(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "go.mod a/go.sum web/package.json bun.lockb requirements-dev.txt requirements/base.txt a.gemspec setup.py",
		false: "main.go tsconfig.json docs/requirements.md notes.txt",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsManifest(name) != want {
				t.Errorf("%s: want %t", name, want)
			}
		}
	}
}
