// Ratatoskr is a self-hosted chat hub: one owner talks to a meta-agent in a
// Nostr channel, and code decides what the agents may do.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Home string `help:"The home folder." env:"RATATOSKR_HOME" default:"~/.ratatoskr" type:"path" placeholder:"DIR"`

	Up     upCmd     `cmd:"" help:"Run the hub, after init if need be." example:"up --home ./hub"`
	Init   initCmd   `cmd:"" help:"Write a working home folder; overwrite nothing." example:"init --owner npub1…"`
	Chat   chatCmd   `cmd:"" help:"Chat in the terminal, as the owner." example:"chat --channel architectuur"`
	Say    sayCmd    `cmd:"" help:"Send one message, as the owner." example:"say --wait 'What changed in shop this week?'"`
	Status statusCmd `cmd:"" help:"Tell what runs, what waits and what was spent." example:"status --json"`
	Read   readCmd   `cmd:"" help:"Look at a repository." example:"read prs shop 12"`
	Repo   struct {
		Add repoAddCmd `cmd:"" help:"List a repository." example:"repo add ~/src/shop"`
	} `cmd:"" help:"Manage repositories." example:"repo add ~/src/shop"`
	Handbook struct {
		Check handbookCheckCmd `cmd:"" help:"Run the gate on a handbook's definitions." example:"handbook check ."`
	} `cmd:"" help:"Work with the handbook." example:"handbook check ."`
	Run        runCmd        `cmd:"" help:"Build a task in a repository, with live progress and no hub." example:"run . 'Add a --quiet flag'"`
	Check      checkCmd      `cmd:"" help:"Prove that commits do something, and that their tests would notice. Exit 0 only if proven." example:"check . main..HEAD"`
	Sessions   sessionsCmd   `cmd:"" help:"Look at sessions, and stop or resume one." example:"sessions list"`
	Roles      rolesCmd      `cmd:"" help:"Work with the pipeline's roles." example:"roles list"`
	Coordinate coordinateCmd `cmd:"" help:"Run missions, and decide which findings become memory." example:"coordinate brief --mission auth"`
	MCP        mcpCmd        `cmd:"" name:"mcp" help:"Serve missions and findings to an outside agent, over stdio." example:"mcp --worker codex"`
	Worker     workerCmd     `cmd:"" help:"Run sessions and builds for a hub whose store is in PostgreSQL." example:"worker --home ./hub-without-keys"`
	Move       moveCmd       `cmd:"" help:"Move the store from SQLite to PostgreSQL." example:"move postgres://ratatoskr@db.example/hub"`
	consoleCommands
	operatingCommands
	Audit   auditCmd   `cmd:"" help:"Verify the log's chain and every approval's signature." example:"audit"`
	Version versionCmd `cmd:"" help:"Print the version." example:"version"`
}

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	var cli commands
	parser := kong.Must(&cli, kong.Name("ratatoskr"), kong.Help(help), kong.NamedMapper("path", kong.MapperFunc(readPath)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Description("A chat hub in which one owner talks to agents, and code decides what they may do."))
	command, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "ratatoskr: %v; see `ratatoskr --help`\n", err)
		return 2
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills
	command.BindTo(ctx, (*context.Context)(nil))
	if err := command.Run(homeDir(cli.Home)); err != nil {
		if !errors.Is(err, errReported) {
			fmt.Fprintln(os.Stderr, "ratatoskr:", printable(err.Error()))
		}
		if errors.Is(err, errNoVerdict) {
			return 2
		}
		return 1
	}
	return 0
}

// readPath makes an argument an absolute path. Kong's own mapper takes ~ from
// the user database, but the path of the owner's key follows $HOME, as every other program does.
func readPath(ctx *kong.DecodeContext, target reflect.Value) error {
	var path string
	if err := ctx.Scan.PopValueInto("path", &path); err != nil {
		return err
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		userHome, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("%w; name the folder in full", err)
		}
		path = userHome + path[1:]
	}
	path, err := filepath.Abs(path)
	target.SetString(path)
	return err
}

func help(options kong.HelpOptions, ctx *kong.Context) error {
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	example := "up"
	if command := ctx.Selected(); command != nil {
		example = command.Tag.Get("example")
	}
	_, err := fmt.Fprintf(ctx.Stdout, "\nExample:\n  ratatoskr %s\n", example)
	return err
}

type versionCmd struct{ reporting }

type version struct {
	Version string `json:"version"`
	Go      string `json:"go"`
}

func (v version) String() string { return fmt.Sprintf("ratatoskr %s, built with %s", v.Version, v.Go) }

func (c *versionCmd) Run() error {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return errors.New("this binary holds no build information")
	}
	return c.print(version{info.Main.Version, info.GoVersion})
}
