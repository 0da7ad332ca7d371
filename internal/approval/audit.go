package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Audited is what an audit has verified.
type Audited struct {
	Entries   int     `json:"entries"`
	Approvals int     `json:"approvals"`
	Carried   []Carry `json:"carried,omitempty"` // the approvals that were carried over to another commit
}

// Carry says that a request to merge one commit holds for another: the same change, merged cleanly with a newer base.
type Carry struct {
	Request string `json:"request"`
	From    string `json:"from"`
	To      string `json:"to"`
}

const carried = "carried"

func (c Carry) String() string {
	return fmt.Sprintf("request %s holds for %.12s in place of %.12s, since the merge was clean; the checks run again",
		c.Request, c.To, c.From)
}

// Log records c with the step's state.
func (c Carry) Log(job *jobs.Job) {
	job.Write(func(tx *store.Tx) error {
		data, err := json.Marshal(c)
		tx.Log(store.Entry{
			Stream: job.Stream(), Kind: carried, Cause: job.Origin.Cause(), Text: c.String(), Data: string(data),
		})
		return err
	})
}

// Audit verifies the log's chain, that it holds the start and the outcome of
// every session, and that every approval the hub could act on rests on a `!yes`
// that the owner signed.
func Audit(tx *store.Tx, cfg *config.Config) (Audited, error) {
	var result Audited
	signed := map[string]string{} // from code to action
	spent := map[string]bool{}    // ids of the answers with no code
	type mark struct{ stream, kind string }
	logged := map[mark]bool{}
	err := tx.WalkLog(func(e store.Entry) error {
		logged[mark{e.Stream, e.Kind}] = true
		result.Entries++
		if e.Kind == carried {
			result.Carried = append(result.Carried, Carry{})
			return json.Unmarshal([]byte(e.Data), &result.Carried[len(result.Carried)-1])
		}
		if e.Kind != string(store.Approved) {
			return nil
		}
		var r record
		err := json.Unmarshal([]byte(e.Data), &r)
		if err == nil {
			err = r.verify(cfg, spent)
		}
		if err != nil {
			return fmt.Errorf("the approval in log entry %d of %s does not hold: %w", e.Seq, e.Stream, err)
		}
		signed[r.Request.Code] = r.Request.Action
		return nil
	})
	if err != nil {
		return result, err
	}
	err = tx.WalkSessions(func(s store.Session) error {
		switch {
		case !logged[mark{s.Stream(), "started"}]:
			return fmt.Errorf("the log entry for the start of session %s is missing", s.ID)
		case s.State.Ended() && !logged[mark{s.Stream(), string(s.State)}]:
			return fmt.Errorf("session %s has ended as %s, but the log entry for that is missing", s.ID, s.State)
		}
		return nil
	})
	if err != nil {
		return result, err
	}
	granted, err := tx.GrantedApprovals()
	for _, a := range granted {
		if action, ok := signed[a.Code]; !ok || action != a.Action {
			return result, fmt.Errorf("request %s counts as approved, but the log holds no signed answer to it", a.Code)
		}
	}
	result.Approvals = len(signed)
	result.Carried = slices.DeleteFunc(result.Carried, func(c Carry) bool { return signed[c.Request] == "" })
	return result, err
}

func (r record) verify(cfg *config.Config, spent map[string]bool) error {
	if r.Answer == nil {
		return errors.New("it has no answer")
	}
	if err := relay.Verify(r.Answer); err != nil {
		return err
	}
	// The log cannot vouch for who the owner was: whoever writes it could name anyone.
	if signer, _ := cfg.Author(r.Answer.PubKey); signer.Handle != cfg.Owner && !signer.FormerOwner {
		return fmt.Errorf(
			"its key %s is not the owner's; if it once was, list it in identities.yml with `former_owner: true`",
			r.Answer.PubKey)
	}
	if code(r.Request.Action, r.Request.Nonce) != r.Request.Code {
		return errors.New("its code does not match its action")
	}
	plain, _ := marker.Plain(r.Answer.Content)
	words := strings.Fields(plain)
	if len(words) == 0 || !strings.EqualFold(words[0], "!yes") {
		return errors.New("its answer is not a `!yes`")
	}
	named := codes(strings.Join(words[1:], " "))
	if len(named) > 0 && !slices.Contains(named, r.Request.Code) || len(named) == 0 && spent[r.Answer.ID] {
		return errors.New("its answer is to another request")
	}
	spent[r.Answer.ID] = true
	return inTime(r.Request, r.Answer)
}
