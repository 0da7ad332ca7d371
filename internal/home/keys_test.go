package home_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/home"
)

// A key that replaced another would void the link that was sealed with that one.
func TestAllWhoRaceToMakeTheConsolesKeyGetTheSame(t *testing.T) {
	dir, keys := t.TempDir(), make([]string, 8)
	var wg sync.WaitGroup
	for i := range keys {
		wg.Go(func() {
			key, err := home.ConsoleKey(dir)
			if err != nil {
				t.Error(err)
			}
			keys[i] = string(key)
		})
	}
	wg.Wait()
	if len(slices.Compact(keys)) != 1 || keys[0] == "" {
		t.Error("the keys differ, or are empty")
	}
}
