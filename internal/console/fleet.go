package console

import (
	"net/http"
	"slices"

	"github.com/ratatoskr/ratatoskr/handbook"
	"github.com/ratatoskr/ratatoskr/internal/home"
)

type fleetView struct {
	Hub     string
	Agents  []handbook.Agent // with the channels, routes and tools that they really have
	Absent  []absentAgent
	Refused []handbook.Refusal
}

type absentAgent struct {
	handbook.Agent
	Why string
}

func (c *console) fleet(_ *http.Request, state *home.State) (page, error) {
	v := fleetView{Hub: state.Hub(), Refused: state.Book.Refused}
	for _, defined := range state.Fleet() {
		a := defined
		a.Channels, a.Routes, a.Tools = nil, nil, c.Offered(state, defined)
		for _, channel := range state.Channels {
			if !channel.Archived && home.Belongs(defined, channel) {
				a.Channels = append(a.Channels, channel.Name)
			}
			if !channel.Archived && slices.Contains(defined.Routes, channel.Name) {
				a.Routes = append(a.Routes, channel.Name)
			}
		}
		v.Agents = append(v.Agents, a)
	}
	for _, a := range state.Book.Agents {
		if _, running := state.Agent(a.Handle); !running {
			v.Absent = append(v.Absent, absentAgent{a, state.WhyAbsent(a)})
		}
	}
	return page{Title: "Fleet", Section: "fleet", Template: "fleet", Data: v}, nil
}
