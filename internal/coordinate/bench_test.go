package coordinate

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// BenchmarkBrief renders the brief of a mission in which ten workers cite 500
// files of 8 KiB. Each key has four findings, every tenth key is in conflict,
// and a twentieth of the files has changed.
func BenchmarkBrief(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			dir, files := b.TempDir(), testenv.Files{}
			path := func(i int) string { return fmt.Sprintf("pkg/file%d.go", i%500) }
			for i := range 500 {
				files[path(i)] = strings.Repeat("// Thirty-two bytes, in a line.\n", 256)
			}
			client := Client{Store: openStore(b), By: owner, Checkouts: func(context.Context, string) (string, error) {
				return dir, nil
			}}
			add := func(tx *store.Tx, i int) error {
				r := Reporter{Mission: "m", Worker: fmt.Sprint("worker", i%10), Files: repo(files).read}
				m := store.Mission{ID: "m", Objective: "Look.", Repo: "shop"}
				if err := Join(tx, owner, m, store.Worker{ID: r.Worker}); err != nil {
					return err
				}
				rec, err := r.check(tx, claim(fmt.Sprint("service.cause.", i/4), fmt.Sprint("expired-cache-", i%40 == 1), path(i)))
				if err == nil {
					_, err = r.add(tx, rec, fmt.Sprint(i))
				}
				return err
			}
			for start := 0; start < size; start += 500 {
				must(b, client.Store.Update(b.Context(), func(tx *store.Tx) error {
					for i := range 500 {
						must(b, add(tx, start+i))
					}
					return nil
				}))
			}
			for i := 0; i < 500; i += 20 {
				files[path(i)] += "// changed\n"
			}
			testenv.Write(b, dir, files)
			for b.Loop() {
				brief, err := client.Brief(b.Context(), "m")
				must(b, err)
				says(b, brief.String(), fmt.Sprintf("Stale (%d)", size/20), fmt.Sprintf("Conflicts (%d)", size/40))
			}
		})
	}
}
