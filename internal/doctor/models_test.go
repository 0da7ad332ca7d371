package doctor

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/anthropic"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/agent/openai"
)

func TestOnlyAWholeListOfModelsLacksOne(t *testing.T) {
	for body, want := range map[string]string{
		`{"data": [{"id": "a"}]}`:                   "b",
		`{"data": []}`:                              "a b",
		`{"data": [{"id": "a"}], "has_more": true}`: "",
		`{}`:     "",
		`<html>`: "",
	} {
		if got := strings.Join(unlisted([]byte(body), []string{"a", "b"}), " "); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestAModelsIDIsTheOneThatItsProviderSends(t *testing.T) {
	asked := make(chan string, 1)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Model string }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
		}
		asked <- body.Model
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer s.Close()
	for kind, connect := range map[config.ProviderKind]func(config.Provider, string) model.Provider{config.Anthropic: anthropic.New, config.OpenAI: openai.New} {
		p := config.Provider{Kind: kind, BaseURL: s.URL, Models: map[string]string{"own": "mapped"}}
		for _, name := range []string{"haiku", "sonnet", "opus", "own", "an-id"} {
			_, err := connect(p, "key").Run(t.Context(), model.Request{Model: name, Prompt: "hello"})
			if len(asked) == 0 {
				t.Fatalf("%s sent nothing: %v", kind, err)
			}
			if got, want := modelID(p, name), <-asked; got != want {
				t.Errorf("%s at %s: got %q, want %q", name, kind, got, want)
			}
		}
	}
}
