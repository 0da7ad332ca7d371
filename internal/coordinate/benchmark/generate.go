package benchmark

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
)

const (
	maxCases   = 500
	maxPerCase = 5 * 8 // findings: five parts, each with three true ones, three rivals, a guess and a stale one
)

var (
	parts   = []string{"auth", "cart", "search", "billing", "export", "mail", "upload", "queue"}
	culprit = []string{"cache", "index", "lock", "pool", "token", "schema", "quota", "clock"}
	faults  = []string{"expired", "missing", "leaking", "skewed", "doubled", "unbounded"}
)

// Generate returns the same workload for the same seed. Confidence says
// nothing of a finding's truth, and neither repetition nor evidence is always right.
func Generate(seed uint64, cases int) (Workload, error) {
	if cases < 1 || cases > maxCases {
		return Workload{}, fmt.Errorf("%d cases cannot be generated: ask for 1 to %d", cases, maxCases)
	}
	var w struct {
		Version string     `json:"version"`
		Cases   []testCase `json:"cases"`
	}
	w.Version = fmt.Sprint("generated, seed ", seed)
	// Numbering has a stream of its own, so that it has no effect on what the findings say.
	random, numbering := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
	for i := range cases {
		g := generator{Rand: random, numbers: numbering.Perm(maxPerCase)}
		g.ID, g.Objective = fmt.Sprint("case-", i+1), "Find the cause of each failure."
		g.Gold = gold{Claims: map[string]string{}, Duplicates: map[string][]string{}}
		for n := range 3 + g.IntN(8) {
			g.Workers = append(g.Workers, worker{ID: fmt.Sprint("worker-", n+1), Assignment: "Trace the failures."})
		}
		for _, part := range g.Perm(len(parts))[:3+g.IntN(3)] {
			g.investigate(parts[part])
		}
		w.Cases = append(w.Cases, g.testCase)
	}
	data, err := json.Marshal(w)
	if err != nil {
		return Workload{}, err
	}
	return Read(bytes.NewReader(data))
}

type generator struct {
	*rand.Rand
	testCase
	numbers []int // shuffled, because the true findings are made first
	made    int
}

// number goes into the next finding's id and evidence.
func (g *generator) number() int { return 1 + g.numbers[g.made] }

func (g *generator) investigate(part string) {
	key, names := part+".failure.cause", g.Perm(len(culprit))
	value := func(i int) string { return faults[g.IntN(len(faults))] + "-" + part + "-" + culprit[names[i]] }
	truth, rival, outdated, guess := value(0), value(1), value(2), value(3)
	file := func() evidence {
		return evidence{Citation: coordinate.Citation{
			Kind: "file", Reference: fmt.Sprintf("%s/file%d.go:%d", part, g.number(), 1+g.IntN(300)),
		}}
	}
	test := func() evidence {
		return evidence{Citation: coordinate.Citation{
			Kind: "command", Reference: fmt.Sprintf("go test ./%s -run Case%d", part, g.number()), Result: "passed",
		}}
	}
	independent := func(value string, most int, tested float64) (ids []string) {
		for _, w := range g.Perm(len(g.Workers))[:1+g.IntN(most)] {
			cited := file()
			if g.Float64() < tested {
				cited = test()
			}
			ids = append(ids, g.report(w, key, value, cited))
		}
		return ids
	}

	sides := map[string][]string{truth: independent(truth, 3, 0.5)}
	switch chance := g.Float64(); {
	case chance < 0.4: // a mistake with evidence of its own, at times more than the truth has
		sides[rival] = independent(rival, 2, 0.15)
	case chance < 0.7: // a rumour: three workers repeat one source
		source := file()
		for _, w := range g.Perm(len(g.Workers))[:3] {
			sides[rival] = append(sides[rival], g.report(w, key, rival, source))
		}
	}
	if g.Float64() < 0.4 {
		sides[guess] = []string{g.report(g.IntN(len(g.Workers)), key, guess)}
	}
	if g.Float64() < 0.5 {
		old := test()
		old.Stale = true
		g.Gold.Stale = append(g.Gold.Stale, g.report(g.IntN(len(g.Workers)), key, outdated, old))
	}

	g.Gold.Claims[key] = truth
	g.Gold.Questions = append(g.Gold.Questions,
		question{"Why does " + part + " fail?", []string{truth}, []string{rival, outdated, guess}})
	var leaders []string
	for _, f := range g.findings() {
		ids := sides[f.Value]
		if len(ids) == 0 {
			continue
		}
		for _, leader := range leaders {
			g.Gold.Conflicts = append(g.Gold.Conflicts, []string{leader, f.ID})
		}
		leaders = append(leaders, f.ID)
		if len(ids) > 1 {
			g.Gold.Duplicates[key+"="+f.Value] = ids
		}
		delete(sides, f.Value)
	}
}

func (g *generator) report(w int, key, value string, cited ...evidence) string {
	id := fmt.Sprint("finding-", g.number())
	g.made++
	f := finding{ID: id, Evidence: append([]evidence{}, cited...), Claim: coordinate.Claim{
		Summary: "The cause of the failure is " + value + ".", Key: key, Value: value,
		Confidence: new(float64(50+g.IntN(50)) / 100),
	}}
	// The position is random, so that order does not give the truth away.
	g.Workers[w].Findings = slices.Insert(g.Workers[w].Findings, g.IntN(len(g.Workers[w].Findings)+1), f)
	return f.ID
}
