package outline

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestPlansAsTheyAreTyped(t *testing.T) {
	want := Outline{"Cart", []Step{
		{1, nil, "!sessie research Who?"}, {2, nil, "!dispatch shop A cart"}, {3, []int{1, 2}, "!dispatch shop Pay"},
	}}
	for _, text := range []string{
		" Cart\n1. !sessie research Who?\n2. !dispatch shop A cart\n3. after 1, 2: !dispatch shop Pay",
		" Cart\r\n\r\n1) !sessie research Who?\r\n\r\n2) !dispatch shop A cart\r\n" +
			"3) After 1 and 2: !dispatch shop Pay\r\n",
		" Cart\n  1.!sessie research Who?\n  2.\u00a0！dispatch shop A cart\n  3. after steps 1,2,1 !dispatch shop Pay",
		" Cart\n```text\n1. !sessie research Who?\n2. !dispatch shop A cart\n3. after 1, 2: !dispatch shop Pay\n```",
		" Cart\n3. after 1, 2: !dispatch shop Pay\n1. !sessie research Who?\n2. !dispatch shop A cart",
	} {
		if got, faults := Parse(text); faults != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q is read as %v, with the faults %v", text, got, faults)
		}
	}
}

func TestATaskKeepsItsListsAndCode(t *testing.T) {
	for _, task := range []string{
		"!dispatch shop A cart\nwith a total.\n\n   1. Add\n   2. Remove",
		"!dispatch shop ```\nA cart.\n\n2. !dispatch shop Quoted\n!yes\n```",
		"!dispatch shop As in\n~~~\n2. Quoted\n~~~",
	} {
		steps := "1. " + task + "\n\n2. !try shop It\n"
		got, faults := Parse("Cart\n" + steps)
		if faults != nil || len(got.Steps) != 2 || got.Steps[0].Marker != task {
			t.Errorf("%q is read as %v, with the faults %v", task, got, faults)
		}
		if argument, rest := Cut(steps + "\nThat is my plan.\n1. Really."); argument != steps {
			t.Errorf("%q is cut into %q and %q", task, argument, rest)
		}
	}
}

func TestAllFaultsComeAtOnce(t *testing.T) {
	_, faults := Parse("\nFirst this.\n1. after 2: !a\n2. after 1: !b\n2. !c\n3. after 9, x: !d\n4. `!e`\n- !f\n" +
		"5. after 5: !g\n6. after: !h\n7. after 3: !i\n```")
	text := fmt.Sprint(faults)
	for _, want := range []string{
		"no title", `"First this." has no step's number`, "step 1: it is in a cycle", "step 2: an earlier step has",
		"step 3: it comes after step 9", `step 3: "x" is no`, "step 4: it does not start with a marker", `"- !f" has no`,
		"step 5: it is in a cycle", "step 6: `after` names no step", "step 7: its code block is not closed",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not among the faults: %s", want, text)
		}
	}
}

func TestLimits(t *testing.T) {
	text := "Many"
	for n := range MaxSteps {
		text += fmt.Sprintf("\n%d. !try shop It", n+1)
	}
	for text, want := range map[string]string{
		text: "[]", text + "\n51. !try shop It": "51 steps", text + strings.Repeat("x", MaxBytes): "bytes",
		"None": "no steps", "1. !try shop It\n2. !try shop That": "must be a title",
	} {
		if _, faults := Parse(text); !strings.Contains(fmt.Sprint(faults), want) {
			t.Errorf("the faults are %v, want %s", faults, want)
		}
	}
}

func TestEachStepIsSortedAfterThoseThatItFollows(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		lines := []string{"1. !a"}
		for n := 2; n <= 20; n++ {
			lines = append(lines, fmt.Sprintf("%d. after %d, %d: !a", n, 1+random.IntN(n-1), 1+random.IntN(n-1)))
		}
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		o, faults := Parse("Title\n" + strings.Join(lines, "\n"))
		if faults != nil || len(o.Steps) != 20 {
			t.Fatalf("seed %d: %d steps, and the faults %v", seed, len(o.Steps), faults)
		}
		for i, step := range o.Steps {
			for _, n := range step.After {
				if !slices.ContainsFunc(o.Steps[:i], numberIs(n)) {
					t.Fatalf("seed %d: step %d stands before step %d", seed, step.Number, n)
				}
			}
		}
	}
}
