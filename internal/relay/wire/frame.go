// Package wire is what the relay's client and server have in common: the frames
// of NIP-01 and NIP-42, and the limits and care of a WebSocket that carries them.
//
// Parsing checks shape only and never panics. An event keeps just its seven
// signed fields, so nothing unsigned travels on with it.
package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nbd-wtf/go-nostr"
)

// Label is a frame's first element.
type Label string

// The labels that either side understands.
const (
	Auth   Label = "AUTH"
	Close  Label = "CLOSE"
	Closed Label = "CLOSED"
	EOSE   Label = "EOSE"
	Event  Label = "EVENT"
	Notice Label = "NOTICE"
	OK     Label = "OK"
	Req    Label = "REQ"
)

// Kinds that go-nostr does not name.
const (
	KindGiftWrap       = 1059
	KindAddRelayMember = 9030
	KindTyping         = 20002
	KindEdit           = 40003
	KindOpenDirect     = 41010 // Buzz makes a channel for two
)

// Frame is one message. Its label decides which fields are set.
type Frame struct {
	Label    Label
	ID       string // a subscription's, or in OK an event's
	Accepted bool   // OK
	Text     string // a reason, a notice or a challenge
	Event    *nostr.Event
	Filters  []nostr.Filter
}

// ParseRelay reads a frame that a relay sent.
func ParseRelay(data []byte) (Frame, error) {
	var f Frame
	rest, err := f.split(data)
	if err != nil {
		return f, err
	}
	switch f.Label {
	case Event:
		err = errors.Join(rest.need(&f.ID), rest.event(&f.Event))
	case OK:
		err = errors.Join(rest.need(&f.ID), rest.need(&f.Accepted), rest.optional(&f.Text))
	case EOSE, Closed:
		err = errors.Join(rest.need(&f.ID), rest.optional(&f.Text))
	case Auth, Notice:
		err = rest.need(&f.Text)
	default:
		err = fmt.Errorf("unknown label %.20q", f.Label)
	}
	return f, err
}

// ParseClient reads a frame that a client sent. With an error it returns what
// it could read, so that the answer can name the subscription.
func ParseClient(data []byte) (Frame, error) {
	var f Frame
	rest, err := f.split(data)
	if err != nil {
		return f, err
	}
	switch f.Label {
	case Event, Auth:
		err = rest.event(&f.Event)
	case Close:
		err = rest.need(&f.ID)
	case Req:
		err = rest.need(&f.ID)
		for err == nil && len(rest) > 0 {
			if len(f.Filters) == MaxFilters {
				return f, fmt.Errorf("a subscription has at most %d filters", MaxFilters)
			}
			var filter nostr.Filter
			err = rest.need(&filter)
			f.Filters = append(f.Filters, filter)
		}
	default:
		err = fmt.Errorf("unknown label %.20q", f.Label)
	}
	return f, err
}

func (f *Frame) split(data []byte) (elements, error) {
	var rest elements
	if json.Unmarshal(data, &rest) != nil {
		return nil, errors.New("a frame is a JSON array")
	}
	err := rest.need(&f.Label)
	return rest, err
}

// elements is the unread part of a frame.
type elements []json.RawMessage

func (e *elements) need(into any) error {
	if len(*e) == 0 {
		return errors.New("the frame is too short")
	}
	return e.optional(into)
}

func (e *elements) optional(into any) error {
	if len(*e) == 0 {
		return nil
	}
	next := (*e)[0]
	*e = (*e)[1:]
	return json.Unmarshal(next, into)
}

func (e *elements) event(into **nostr.Event) error {
	var raw json.RawMessage
	err := e.need(&raw)
	if err == nil {
		*into, err = ParseEvent(raw)
	}
	return err
}

// event stands in for nostr.Event, whose own JSON methods keep unknown fields
// and write their names back unescaped.
type event struct {
	ID        string          `json:"id"`
	PubKey    string          `json:"pubkey"`
	CreatedAt nostr.Timestamp `json:"created_at"`
	Kind      int             `json:"kind"`
	Tags      nostr.Tags      `json:"tags"`
	Content   string          `json:"content"`
	Sig       string          `json:"sig"`
}

// ParseEvent reads one event, without verifying it.
func ParseEvent(data []byte) (*nostr.Event, error) {
	var e event
	if err := json.Unmarshal(data, &e); err != nil {
		return nil, err
	}
	if e.Tags == nil || slices.ContainsFunc(e.Tags, func(t nostr.Tag) bool { return t == nil }) {
		return nil, errors.New("an event's tags are a list of lists")
	}
	return &nostr.Event{
		ID: e.ID, PubKey: e.PubKey, CreatedAt: e.CreatedAt, Kind: e.Kind, Tags: e.Tags, Content: e.Content, Sig: e.Sig,
	}, nil
}

// EncodeEvent returns an event as an element for Encode.
func EncodeEvent(ev *nostr.Event) json.RawMessage {
	tags := ev.Tags
	if tags == nil {
		tags = nostr.Tags{}
	}
	return appendJSON(nil, event{ev.ID, ev.PubKey, ev.CreatedAt, ev.Kind, tags, ev.Content, ev.Sig})
}

// Encode builds a frame from strings, booleans, filters and encoded events.
func Encode(label Label, elements ...any) []byte {
	frame := appendJSON([]byte{'['}, label)
	for _, element := range elements {
		frame = appendJSON(append(frame, ','), element)
	}
	return append(frame, ']')
}

func appendJSON(dst []byte, value any) []byte {
	if raw, ok := value.(json.RawMessage); ok {
		return append(dst, raw...)
	}
	buf := bytes.NewBuffer(dst)
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false) // or a message of angle brackets grows sixfold
	if err := enc.Encode(value); err != nil {
		panic(err) // only a type that JSON cannot hold causes this, never a value
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte{'\n'})
}
