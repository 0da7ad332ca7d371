package doctor

import (
	"fmt"
)

// Channel tells who answers a message that names nobody.
type Channel struct {
	Name  string `json:"name"`
	Agent string `json:"agent"` // empty for nobody
	Runs  bool   `json:"runs"`
}

func (c Channel) String() string {
	switch {
	case c.Agent == "":
		return fmt.Sprintf("#%s: nobody, unless mentioned", c.Name)
	case !c.Runs:
		return fmt.Sprintf("#%s: %s, who does not run", c.Name, c.Agent)
	}
	return fmt.Sprintf("#%s: %s", c.Name, c.Agent)
}

func (e *exam) channels() {
	for _, channel := range e.state.Channels {
		if !channel.Archived {
			handle, runs := e.state.Answerer(channel)
			e.report.Channels = append(e.report.Channels, Channel{channel.Name, handle, runs})
		}
	}
}
