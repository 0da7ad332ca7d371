// Replay has a scripted, honest executor redo a repository's last commits through
// the real hub, and says of each whether it reached its request to merge. It works
// on a copy in a temporary folder, which it removes. See docs/replay.md.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/ratatoskr/ratatoskr/examples/internal/stage"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

var (
	binary  = flag.String("ratatoskr", "", "the program to try; the default is to build it")
	commits = flag.Uint("commits", 5, "how many commits to redo")
	timeout = flag.Duration("timeout", 20*time.Minute, "how long one build may take")
	asJSON  = flag.Bool("json", false, "print each commit as a line of JSON, with the hub's whole answer and its steps")
)

func main() {
	flag.Parse()
	if flag.NArg() != 1 || *commits == 0 {
		fmt.Fprintln(os.Stderr, "usage: replay [flags] <path of a repository>")
		flag.PrintDefaults()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, flag.Arg(0))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "replay:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, path string) error {
	s, err := stage.New(ctx, *binary)
	if err != nil {
		return err
	}
	defer s.Close()
	h := copyHistory(s, path)
	last := h.last(*commits)
	if s.Err() == nil && len(last) == 0 {
		return errors.New("the repository has only one commit, and so no base to redo a commit on")
	}
	var model script
	o, leave := startHub(ctx, s, model.answer)
	defer leave()
	s.Do("ratatoskr", "repo", "add", h.origin)

	missed := 0
	for _, id := range last {
		r := redo(ctx, h, o, &model, id)
		if s.Err() != nil {
			break
		}
		if r.Outcome == stopped {
			missed++
		}
		if *asJSON {
			s.Fail(json.NewEncoder(os.Stdout).Encode(r))
		} else {
			fmt.Println(r)
		}
	}
	if missed > 0 {
		s.Fail(fmt.Errorf("%d of %s reached no request to merge", missed, prose.Count(len(last), "commit")))
	}
	return s.Err()
}

// outcome is what became of a commit.
type outcome string

const (
	reached outcome = "reached" // its request to merge
	stopped outcome = "stopped"
	empty   outcome = "empty" // it changes no file, so there is nothing to build
)

// result is one line of the report.
type result struct {
	Commit  string   `json:"commit"`
	Subject string   `json:"subject"`
	Outcome outcome  `json:"outcome"`
	Seconds float64  `json:"seconds"`
	Why     string   `json:"why,omitempty"`     // why the build stopped
	Tests   string   `json:"tests,omitempty"`   // what the request says of the tests
	Differs []string `json:"differs,omitempty"` // where the build differs from the original commit
	Request string   `json:"request,omitempty"`
	Steps   string   `json:"steps,omitempty"`
}

func (r result) String() string {
	text := fmt.Sprintf("%.8s  %-7s  %6.1f s  %s", r.Commit, r.Outcome, r.Seconds, prose.Line(r.Subject, 70))
	if r.Why != "" {
		text += "\n" + prose.Quote(prose.Ends(r.Why, 2000))
	}
	if r.Outcome == reached && !strings.HasPrefix(r.Tests, "pass") {
		text += "\n" + prose.Quote("The request shows no tests that passed. "+r.Tests)
	}
	if len(r.Differs) > 0 {
		text += "\n" + prose.Quote("What would merge differs from the commit in "+strings.Join(r.Differs, ", "))
	}
	return text
}

// regressionGate finds the regression gate in a request: in the list of gates that passed, or on a line of its own.
var regressionGate = regexp.MustCompile(`(?m)^Passed: .*\bregression( \([^)]*\))?|^> - regression: (.*)`)

// redo builds one commit on its first parent.
func redo(ctx context.Context, h history, o *owner, model *script, id string) result {
	c := h.read(id)
	r := result{Commit: id, Subject: c.subject, Outcome: empty}
	if len(c.changes) == 0 {
		return r
	}
	r.Outcome = stopped
	work, err := h.prepare(c)
	if err != nil {
		r.Why = "The script cannot redo this commit: " + err.Error()
		return r
	}
	model.work.Store(work)
	h.rewind(c)

	began := time.Now()
	end := o.build(ctx, fmt.Sprintf("!dispatch %s Redo commit %s", repoName, id))
	r.Seconds = time.Since(began).Seconds()
	if end.toMerge == "" {
		r.Why = end.text
	} else {
		r.Outcome, r.Request, r.Differs = reached, end.text, h.differences(id, end.toMerge)
		if match := regressionGate.FindStringSubmatch(end.text); match != nil {
			r.Tests = cmp.Or(match[2], "pass"+match[1])
		}
	}
	r.Steps = o.clear(end)
	return r
}
