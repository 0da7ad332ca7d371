// Package sessions is the markers that start detached work and control it:
// !sessie, !try, !build, !dispatch, !review, !mission, !steer, !stop and !resume. Code posts a
// session's result where it was asked for. Only a build, an agent's !try, or a type with
// wake: true, gives an agent a further turn.
package sessions

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/memory"
	"github.com/ratatoskr/ratatoskr/internal/pipeline"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type sessions struct {
	home      *home.Home
	jobs      *jobs.Runner
	agents    *agent.Runner
	mirrors   *fence.Mirrors
	conductor *pipeline.Conductor
	reading   jobs.Kind[reading]
	missions  jobs.Kind[mission]
	memory    *memory.Memory
}

// Markers defines the kinds of session on runner, and returns their rows.
func Markers(
	h *home.Home, runner *jobs.Runner, agents *agent.Runner, mirrors *fence.Mirrors,
	conductor *pipeline.Conductor, ledger *memory.Memory,
) []marker.Row {
	s := &sessions{home: h, jobs: runner, agents: agents, mirrors: mirrors, conductor: conductor, memory: ledger}
	s.reading = jobs.Define(runner, "reading", s.read)
	s.missions = jobs.Define(runner, "mission", s.brief)
	return []marker.Row{{
		Usage: "!sessie <type> <task…>",
		Alias: "session",
		Help: "Starts a session, whose result is posted here later. " +
			"It sees only the task, so make that complete.",
		Who:       marker.People | marker.Programs | marker.Agents,
		ForGuests: true,
		Scope:     startable,
		Run:       s.start,
	}, {
		Usage: "!build <repo> <change-id>",
		Help:  "Has a merged OpenSpec change built and checked.",
		Who:   marker.Hub | marker.Owner,
		Scope: repos.Scope,
		Run:   s.build,
	}, {
		Usage: "!dispatch <repo> <task…>",
		Help:  "Has a small task, or an issue given as `#12` alone, built and checked. An agent's waits for `!yes`.",
		Who:   marker.Hub | marker.Owner, OwnersWord: true,
		Allowed: dispatchAllowed,
		Scope:   dispatchScope,
		Run:     s.dispatch,
	}, {
		Usage: "!review <repo> <pr>",
		Help:  "Has anyone's pull request tested and reviewed.",
		Who:   marker.Hub | marker.Owner,
		Scope: repos.Scope,
		Run:   s.review,
	}, {
		Usage: "!mission <template> <repo> <objective…>",
		Help:  "Has several sessions read a repository at once, and posts a brief of their findings.",
		Who:   marker.Hub | marker.Owner,
		Scope: missionScope,
		Run:   s.startMission,
	}, {
		Usage: "!steer <id> <text…>",
		Help:  "Corrects the task of a session under way.",
		Who:   marker.People | marker.Programs | marker.Hub,
		Run:   s.steer,
	}, {
		Usage: "!stop [id|all]",
		Help:  "Stops a session that you asked for, or with no id the turn that is running; the owner can stop any.",
		Who:   marker.People | marker.Programs | marker.Hub,
		Run:   s.stopWork,
	}, {
		Usage: "!resume <id>",
		Help:  "Goes on with a stopped or failed session, or asks again for an expired approval.",
		Who:   marker.People | marker.Programs | marker.Hub,
		Run:   s.resume,
	}}
}

// mayStart says why c cannot start a type, if so.
func mayStart(c marker.Caller, t config.SessionType) error {
	for _, handle := range []string{c.Actor, c.Origin.Person} {
		if !slices.Contains(t.Starters, handle) {
			return fmt.Errorf("%s is not one of the starters of %s; the owner can change that in sessions.yml", handle, t.Name)
		}
	}
	return nil
}

func startableTypes(c marker.Caller) []config.SessionType {
	var types []config.SessionType
	for _, name := range slices.Sorted(maps.Keys(c.Types)) {
		if mayStart(c, c.Types[name]) == nil {
			types = append(types, c.Types[name])
		}
	}
	return types
}

func startable(c marker.Caller) (string, error) {
	lines := []string{"Types:"}
	for _, t := range startableTypes(c) {
		line := fmt.Sprintf("  - %s (%s): %s", t.Name, abilities(t), prose.Line(t.Description, 200))
		lines = append(lines, strings.TrimSuffix(line, ": "))
	}
	if len(lines) > 1 {
		return strings.Join(lines, "\n"), nil
	}
	who := c.Actor
	if c.IsAgent() {
		who = fmt.Sprintf("both %s and %s", c.Actor, c.Origin.Person)
	}
	return "", fmt.Errorf("no session type has %s among its starters; the owner can change that in sessions.yml", who)
}

func (s *sessions) start(tx *store.Tx, c marker.Call) error {
	name, task := c.Args[0], c.Args[1]
	t, ok := c.Types[name]
	if !ok {
		var names []string
		for _, t := range startableTypes(c.Caller) {
			names = append(names, t.Name)
		}
		return fmt.Errorf("there is no session type %q; choose from %s, or list a repository with `!repo add`",
			name, strings.Join(names, ", "))
	}
	if err := cmp.Or(mayStart(c.Caller, t), checkWorkdir(t)); err != nil {
		return err
	}
	if len(agent.Providers(c.Config)) == 0 {
		return agent.ErrNoModel
	}
	voice := c.Hub()
	if c.IsAgent() {
		voice = c.Actor
	}
	title := t.Name + ": " + prose.Line(task, 80)
	if t.Writes || t.Pipeline != "" {
		order, err := orderOf(c.Config, t, strings.ReplaceAll(t.Prompt, "{task}", task), voice)
		if err == nil {
			_, err = s.conductor.Start(tx, c.Caller, title, cmp.Or(t.Identity, voice), order)
		}
		return err
	}
	session, err := s.reading.Start(tx, c.Actor, store.Session{
		Title: title, Origin: c.Origin, Voice: cmp.Or(t.Identity, voice), Slot: true,
		Portable: t.Workdir == "" && len(t.AlsoReads) == 0,
	}, reading{Type: t.Name, Task: task, Agent: voice})
	if err != nil {
		return err
	}
	c.Receipt(tx, session)
	return nil
}

func checkWorkdir(t config.SessionType) error {
	if t.Workdir == "" {
		return nil
	}
	info, err := os.Stat(t.Workdir)
	if err == nil && !info.IsDir() {
		err = errors.New(t.Workdir + " is no folder")
	}
	if err != nil {
		return fmt.Errorf("the workdir of %s is missing (%w); create it, or correct it in sessions.yml", t.Name, err)
	}
	return nil
}
