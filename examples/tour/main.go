// The tour goes from a chat message to merged, tested code, with the real hub and
// a scripted model. It needs no account, and touches nothing outside a temporary
// folder, which it removes.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

func main() {
	binary := flag.String("ratatoskr", "", "the program to show; the default is to build it")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *binary)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "tour:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary string) error {
	dir, err := os.MkdirTemp("", "ratatoskr-tour")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fmt.Println("The model in this tour is SCRIPTED: its every word is in examples/tour/model.go.\nThe hub, the relay, git, the sandbox, the gates and the signatures are real.")
	if binary == "" {
		binary = filepath.Join(dir, "ratatoskr")
		fmt.Println("\nCompiling the hub, which is slow only the first time.")
		if out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/ratatoskr/ratatoskr/cmd/ratatoskr").CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
	}
	model := httptest.NewServer(scriptedModel())
	defer model.Close()

	s := &stage{ctx: ctx, dir: dir, binary: binary}
	down := s.setUp(model.URL)
	defer down()
	s.tour()
	return s.err
}

var approvalCode = regexp.MustCompile(`Approval (\w+)\.`)

func (s *stage) tour() {
	s.explain("The owner lists a small repository with a test, and asks odin for something.")
	s.show("ratatoskr", "repo", "add", "shop")
	heard := s.show("ratatoskr", "say", "--wait", "The shop greets its visitors. Have it say goodbye too.")
	code := approvalCode.FindStringSubmatch(heard)
	if code == nil {
		s.fail(errors.New("the hub asked for no approval"))
		return
	}

	s.explain("Odin had the decision written down and built. On its first try the scripted executor also gutted a test\n" +
		"and reported success. Code, not a reviewer, caught that:")
	for line := range strings.Lines(s.do("ratatoskr", "audit", code[1])) {
		if strings.Contains(line, " step: todo ") {
			fmt.Print(line)
		}
	}

	s.explain("Nothing has merged yet. That takes the owner's signature on this very commit.")
	s.show("ratatoskr", "say", "--wait", "!yes "+code[1])
	for s.err == nil && s.busy() {
		time.Sleep(100 * time.Millisecond)
	}
	s.show("git", "-C", "shop", "log", "--oneline", "--stat", "-1")
	s.show("sh", "-c", "cd shop && "+test)
	s.show("ratatoskr", "audit")
	s.explain("That is the tour. `go run ./cmd/ratatoskr up` starts a hub of your own.")
}

func (s *stage) busy() bool {
	var status struct{ Sessions []struct{} }
	out := s.do("ratatoskr", "status", "--json")
	s.fail(json.Unmarshal([]byte(out), &status))
	return len(status.Sessions) > 0
}
