package console

import (
	"net/http"

	"github.com/ratatoskr/ratatoskr/handbook"
	"github.com/ratatoskr/ratatoskr/internal/home"
)

type fleetView struct {
	Hub     string
	Agents  []handbook.Agent
	Absent  []handbook.Agent // defined, but not in the chat
	Refused []handbook.Refusal
}

func (*console) fleet(_ *http.Request, state *home.State) (page, error) {
	v := fleetView{Hub: state.Hub(), Agents: state.Fleet(), Refused: state.Book.Refused}
	for _, a := range state.Book.Agents {
		if _, running := state.Agent(a.Handle); !running {
			v.Absent = append(v.Absent, a)
		}
	}
	return page{Title: "Fleet", Section: "fleet", Template: "fleet", Data: v}, nil
}
