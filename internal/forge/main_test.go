package forge_test

import (
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/forge/giteatest"
)

func TestMain(m *testing.M) {
	defer giteatest.Stop()
	m.Run()
}
