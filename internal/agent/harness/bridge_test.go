package harness

import (
	"net/http"
	"strings"
	"testing"
)

func TestToolsNeedTheToken(t *testing.T) {
	server, err := serve(t.Context(), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer server.close()
	resp, err := http.Post(server.URL, "application/json",
		strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusUnauthorized {
		t.Error(resp.Status)
	}
}
