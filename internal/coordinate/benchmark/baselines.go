package benchmark

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
)

func (f finding) String() string {
	text := f.Summary
	if f.Key != "" {
		text = f.Key + " = " + f.Value + ": " + text
	}
	for _, e := range f.Evidence {
		text += " [" + e.Kind + ":" + e.Reference + "]"
	}
	return text
}

// telling is the outcome of giving later agents these findings.
func telling(findings []finding) (o outcome) {
	var text strings.Builder
	for _, f := range findings {
		o.accepted = append(o.accepted, f.ID)
		fmt.Fprintf(&text, "- %s\n", f)
	}
	o.injected, o.returned = text.String(), text.String()
	return o
}

// transcript passes on all that was said.
func transcript(s scenario) outcome { return telling(s.findings()) }

// notes is a shared page with one note for each key, which the last writer overwrites.
func notes(s scenario) outcome {
	var page []finding
	lines, merged, first := map[string]int{}, map[string]string{}, map[[2]string]string{}
	for _, f := range s.findings() {
		if i, ok := lines[fold(f.Key)]; ok && f.Key != "" {
			page[i] = f
		} else {
			lines[fold(f.Key)], page = len(page), append(page, f)
		}
		if claim := [2]string{fold(f.Key), fold(f.Value)}; f.Key != "" {
			first[claim] = cmp.Or(first[claim], f.ID)
			merged[f.ID] = first[claim]
		}
	}
	o := telling(page)
	o.merged = merged
	return o
}

// bm25 retrieves as many findings as there are keys, with the objective as its query.
func bm25(s scenario) outcome {
	const k1, b = 1.2, 0.75
	findings := s.findings()
	counts, lengths := make([]map[string]float64, len(findings)), make([]float64, len(findings))
	holders, keys := map[string]float64{}, map[string]bool{}
	n, mean := float64(len(findings)), 0.0
	for i, f := range findings {
		counts[i], keys[fold(f.Key)] = map[string]float64{}, true
		for _, word := range words(f.String()) {
			counts[i][word]++
			if counts[i][word] == 1 {
				holders[word]++
			}
			lengths[i]++
		}
		mean += lengths[i] / n
	}
	scores := map[string]float64{}
	for _, word := range words(s.Objective) {
		rarity := math.Log(1 + (n-holders[word]+0.5)/(holders[word]+0.5))
		for i, f := range findings {
			scores[f.ID] += rarity * counts[i][word] * (k1 + 1) / (counts[i][word] + k1*(1-b+b*lengths[i]/mean))
		}
	}
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(scores[b.ID], scores[a.ID]) })
	return telling(findings[:len(keys)])
}

// confident is a control: a workload that confidence alone solves says little about any system.
func confident(s scenario) outcome {
	unsure := func(f finding) bool { return f.Confidence == nil || *f.Confidence < 0.8 }
	return telling(slices.DeleteFunc(s.findings(), unsure))
}

func words(text string) []string {
	return strings.FieldsFunc(fold(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func fold(text string) string { return strings.ToLower(strings.TrimSpace(text)) }
