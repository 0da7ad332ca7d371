package wire

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/nbd-wtf/go-nostr"
)

const sample = `{"id":"1","pubkey":"2","created_at":3,"kind":9,"tags":[["h","a"],[]],"content":"<é>\n","sig":"4"}`

func TestMalformedFramesAreErrors(t *testing.T) {
	for _, frame := range []string{
		``, `{}`, `[]`, `null`, `[1]`, `["WHAT"]`, `["EVENT"]`, `["EVENT",null]`, `["EVENT","s",null]`,
		`["EVENT",{"tags":[null]}]`, `["EVENT",{"tags":[[1]]}]`, `["EVENT",{"tags":[],"kind":"9"}]`,
		`["OK","id"]`, `["OK","id","true"]`, `["EOSE"]`, `["AUTH"]`, `["CLOSE",1]`,
		`["REQ","s",{"kinds":"9"}]`, `["REQ","s"` + strings.Repeat(`,{}`, MaxFilters+1) + `]`,
	} {
		if _, err := ParseClient([]byte(frame)); err == nil {
			t.Errorf("ParseClient accepts %s", frame)
		}
		if _, err := ParseRelay([]byte(frame)); err == nil {
			t.Errorf("ParseRelay accepts %s", frame)
		}
	}
}

func TestOnlySignedFieldsTravelOn(t *testing.T) {
	ev, err := ParseEvent([]byte(`{"x\":1,\"content":"unsigned",` + sample[1:]))
	if err != nil {
		t.Fatal(err)
	}
	if got := string(EncodeEvent(ev)); got != sample {
		t.Errorf("got  %s\nwant %s", got, sample)
	}
}

// survives checks that passing an event on keeps its hash.
func survives(t *testing.T, ev *nostr.Event) {
	again, err := ParseEvent(EncodeEvent(ev))
	if err != nil || !reflect.DeepEqual(again, ev) || !bytes.Equal(again.Serialize(), ev.Serialize()) {
		t.Fatalf("%v came back as %v, %v", ev, again, err)
	}
}

func FuzzParseRelay(f *testing.F) {
	for _, seed := range []string{
		`["EVENT","s",` + sample + `]`, `["OK","1",false,"no"]`, `["EOSE","s"]`,
		`["CLOSED","s","no"]`, `["AUTH","c"]`, `["NOTICE","n"]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		frame, err := ParseRelay(data)
		if err != nil {
			return
		}
		if (frame.Event != nil) != (frame.Label == Event) {
			t.Fatalf("%s has event %v", frame.Label, frame.Event)
		}
		if frame.Event != nil {
			survives(t, frame.Event)
		}
	})
}

func FuzzParseClient(f *testing.F) {
	for _, seed := range []string{
		`["EVENT",` + sample + `]`, `["AUTH",` + sample + `]`, `["CLOSE","s"]`,
		`["REQ","s",{"kinds":[9],"#h":["a"],"since":1,"limit":0},{"ids":["1"]}]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		frame, err := ParseClient(data)
		if err != nil {
			return
		}
		if (frame.Event != nil) != (frame.Label == Event || frame.Label == Auth) || len(frame.Filters) > MaxFilters {
			t.Fatalf("%s has event %v and %d filters", frame.Label, frame.Event, len(frame.Filters))
		}
		if frame.Event != nil {
			survives(t, frame.Event)
		}
	})
}
