// The tour goes from a chat message to merged, tested code, with the real hub and
// a scripted model. It needs no account, and touches nothing outside a temporary
// folder, which it removes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"

	"github.com/ratatoskr/ratatoskr/examples/internal/stage"
)

func main() {
	binary := flag.String("ratatoskr", "", "the program to show; the default is to build it")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *binary)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tour:", err)
		os.Exit(1)
	}
}

const test = "for t in tests/*.sh; do sh $t && echo ok $t || exit 1; done"

var shop = map[string]string{
	"greet.sh":            "echo Hello\n",
	"tests/greet.sh":      "[ \"$(sh greet.sh)\" = Hello ]\n",
	"openspec/project.md": "# Shop\n",
}

func run(ctx context.Context, binary string) error {
	fmt.Println("The model in this tour is SCRIPTED: its every word is in examples/tour/model.go.\n" +
		"The hub, the relay, git, the sandbox, the gates and the signatures are real.")
	s, err := stage.New(ctx, binary)
	if err != nil {
		return err
	}
	defer s.Close()
	s.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Dir} // none of the user's own settings or keys

	for name, content := range shop {
		s.Write("shop/"+name, content)
	}
	s.Do("git", "-C", "shop", "init", "-b", "main")
	s.Do("git", "-C", "shop", "add", ".")
	s.Do("git", "-C", "shop", "-c", "user.name=owner", "-c", "user.email=owner@localhost",
		"commit", "-m", "Greet visitors")
	s.Do("ratatoskr", "init")
	s.Up(answer, fmt.Sprintf("repos: {shop: {url: ../shop, test: %q}}\n", test))
	tour(s)
	return s.Err()
}

var approvalCode = regexp.MustCompile(`Approval (\w+)\.`)

func tour(s *stage.Stage) {
	explain(s, "The owner lists a small repository with a test, and asks odin for something.")
	s.Show("ratatoskr", "repo", "add", "shop")
	heard := s.Show("ratatoskr", "say", "--wait", "The shop greets its visitors. Have it say goodbye too.")
	code := approvalCode.FindStringSubmatch(heard)
	if code == nil {
		s.Fail(errors.New("the hub asked for no approval"))
		return
	}

	explain(s, "Odin had the decision written down and built. On its first try the scripted executor also "+
		"gutted a test\nand reported success. Code, not a reviewer, caught that:")
	for line := range strings.Lines(s.Do("ratatoskr", "audit", code[1])) {
		if strings.Contains(line, " step: todo ") {
			fmt.Print(line)
		}
	}

	explain(s, "Nothing has merged yet. That takes the owner's signature on this very commit.")
	s.Show("ratatoskr", "say", "--wait", "!yes "+code[1])
	s.AwaitIdle()
	s.Show("git", "-C", "shop", "log", "--oneline", "--stat", "-1")
	s.Show("sh", "-c", "cd shop && "+test)
	s.Show("ratatoskr", "audit")
	explain(s, "That is the tour. `go run ./cmd/ratatoskr up` starts a hub of your own.")
}

func explain(s *stage.Stage, text string) {
	if s.Err() == nil {
		fmt.Println("\n== " + strings.ReplaceAll(text, "\n", "\n== "))
	}
}
