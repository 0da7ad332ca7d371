package store

// PlanKind is the Kind of a plan's session.
const PlanKind = "plan"

// PlanStep says that work is a step of a plan.
type PlanStep struct {
	Plan   string `json:"plan"` // the Work of the plan's session
	Number int    `json:"number"`
	// Chat is the Seq of the last message from before the plan. The step reads no later message, so
	// the only results that it gets are from the steps that it comes after.
	Chat int64 `json:"chat"`
}

// InPlan reports whether the work is a step of a plan.
func (o Origin) InPlan() bool { return o.Step.Plan != "" }

// LastMessage returns the Seq of the newest message.
func (tx *Tx) LastMessage() (int64, error) {
	return one(tx, column[int64], `SELECT COALESCE(MAX(seq), 0) FROM messages`)
}

func stepsStream(plan string) string  { return "steps/" + plan }
func resultStream(work string) string { return "result/" + work }
func inputStream(work string) string  { return "input/" + work }

// BeginStep records a session as the first of its plan's step, with what it gets of earlier results.
func (tx *Tx) BeginStep(s Session, input string) {
	tx.Log(Entry{Stream: stepsStream(s.Origin.Step.Plan), Kind: "begun", Text: s.Work})
	if input != "" {
		tx.Log(Entry{Stream: inputStream(s.Work), Kind: "input", Text: input})
	}
}

// Steps returns the latest session of each step of a plan that has begun, in the order in
// which they began.
func (tx *Tx) Steps(plan string) ([]Session, error) {
	works, err := all(tx, column[string], `SELECT text FROM log WHERE stream = $1 ORDER BY seq`, stepsStream(plan))
	steps := make([]Session, len(works))
	for i := 0; i < len(works) && err == nil; i++ {
		steps[i], err = tx.LatestOfWork(works[i])
	}
	return steps, err
}

// KeepResult records the result of a plan's step, for the steps after it.
func (tx *Tx) KeepResult(s Session, text string) {
	tx.Log(Entry{Stream: resultStream(s.Work), Kind: "result", Text: text})
}

// Result returns what KeepResult last recorded for some work, if anything.
func (tx *Tx) Result(work string) (string, error) { return tx.latestText(resultStream(work)) }

// Input returns what a plan's step was given of earlier results, if anything.
func (tx *Tx) Input(work string) (string, error) { return tx.latestText(inputStream(work)) }

func (tx *Tx) latestText(stream string) (string, error) {
	entries, err := tx.Latest(stream, 1)
	if len(entries) == 0 {
		return "", err
	}
	return entries[0].Text, err
}
