package notify

import (
	"fmt"
	"path"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// message is what a device shows. The service worker reads its JSON form.
type message struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	Path  string `json:"path"`          // of the page that it opens
	Tag   string `json:"tag,omitempty"` // a repeat takes the place of the first
}

// compose also reports whether the post still needs the owner: a request or a question may have had its answer.
func compose(tx *store.Tx, cfg *config.Config, p store.Post, secrets []string) (m message, wanted bool, err error) {
	channel, _ := cfg.ChannelByID(p.Origin.Channel)
	m = message{
		Title: "A notice in #" + channel.Name, Body: p.Text,
		Path: path.Join("/console/chat", channel.Name, p.Origin.Thread),
	}
	wanted = true
	if p.Session != "" {
		s, err := tx.Session(p.Session)
		if err != nil {
			return m, false, err
		}
		m.Title, m.Path, m.Tag = s.Title, "/console/work/"+s.ID, fmt.Sprint(s.ID, p.Type, p.Approval, p.Question)
		switch p.Type {
		case store.Request:
			request, err := tx.Approval(p.Approval)
			if err != nil {
				return m, false, err
			}
			m.Title, m.Path = "Approval needed: "+s.Title, "/console/approval/"+p.Approval
			wanted = request.State == store.Pending
			m.Body = request.Lead + " " + request.Action
		case store.Question:
			open, err := approval.OpenQuestion(tx, s)
			if err != nil {
				return m, false, err
			}
			m.Title, m.Body, wanted = "Question: "+s.Title, open.Text, open.Number == p.Question
		case store.Result:
			m.Title = strings.ToUpper(string(p.Outcome[:1])) + string(p.Outcome[1:]) + ": " + s.Title
		default:
		}
	}
	plain := strings.NewReplacer("\n> ", " ", "**", "")
	m.Title = prose.Line(prose.Scrub(m.Title, secrets), 100)
	m.Body = prose.Line(plain.Replace(prose.Scrub(m.Body, secrets)), 300)
	return m, wanted, nil
}
