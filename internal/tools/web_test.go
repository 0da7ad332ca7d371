package tools

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

func TestIsPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "1.1.1.1 100.63.255.255 100.128.0.0 172.32.0.1 223.255.255.255 ::ffff:1.1.1.1 2606:4700::1",
		false: `0.0.0.0 0.1.2.3 10.1.2.3 100.64.0.1 127.8.8.8 169.254.1.1 172.31.0.1 192.0.0.1 192.168.1.1 198.19.0.1
			224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1
			64:ff9b:1::1 2001::1 2002:a00:1:: 2001:db8::1 fc00::1 fd00::1 fe80::1%eth0 fec0::1 ff02::1 2606:4700::1%eth0`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("isPublic(%s) is not %v", address, want)
			}
		}
	}
}

func TestAllowList(t *testing.T) {
	allow := allowList{"Wiki.example", "nas.example:8080", "[fd00::1]", "fd00::2", "[fd00::3]:80"}
	for hostPort, want := range map[string]bool{
		"wiki.example:443": true, "nas.example:8080": true, "[fd00::1]:80": true, "[fd00::2]:80": true, "[fd00::3]:80": true,
		"x.wiki.example:443": false, "nas.example:80": false, "[fd00::3]:81": false,
	} {
		if allow.has(hostPort) != want {
			t.Errorf("has(%s) is not %v", hostPort, want)
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) (url, hostPort string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL, server.Listener.Addr().String()
}

func TestWebFetchStaysOffPrivateAddresses(t *testing.T) {
	private, _ := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the private server was reached") })
	allowed, hostPort := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
	})
	tool := WebFetch([]string{hostPort})
	for _, url := range []string{private, strings.Replace(private, "127.0.0.1", "localhost", 1),
		allowed + "?to=" + private} {
		use(t, tool, `{"url": %q}`, url).fails("not a public address")
	}
	file := "file://" + t.TempDir()
	use(t, tool, `{"url": %q}`, file).fails("not a web address")
	use(t, tool, `{"url": %q}`, allowed+"?to="+file).fails("unsupported protocol")
}

func TestWebFetch(t *testing.T) {
	pages := map[string][2]string{
		"/docs/page": {"text/html", `<title>T</title><script>if (a<b) c = "'" + '<'</script><h1>Caf&eacute;</h1>
			<p>See <a href="../next?a=1&amp;b=2">more</a> if a > b.<pre>if x {` + "\n  y\n}" +
			`</pre><table><tr><td>1<td>2<tr><td>3</table>`},
		"/latin1": {"text/html", "<meta charset=iso-8859-1>caf\xe9"},
		"/json":   {"application/json", strings.Repeat(" ", 2000) + `{"a": "<é>"}`},
		"/image":  {"image/png", "\x89PNG\r\n\x1a\n"},
		"/app":    {"text/html", "<script>render()</script>"},
		"/long":   {"text/plain", "x" + strings.Repeat("é", maxPageBytes)},
	}
	url, hostPort := serve(t, func(w http.ResponseWriter, r *http.Request) {
		page, ok := pages[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", page[0])
		_, _ = io.WriteString(w, page[1])
	})
	tool := WebFetch([]string{hostPort})
	get := func(path string, offset int) result {
		return use(t, tool, `{"url": %q, "offset": %d}`, url+path, offset)
	}
	get("/docs/page", 0).has("Café\n\nSee more <"+url+"/next?a=1&b=2> if a > b.", "if x {\n  y\n}", "1 | 2 | \n3")
	get("/latin1", 0).has("café")
	get("/json", 0).has(`{"a": "<é>"}`)
	get("/image", 0).fails("image/png")
	get("/app", 0).has("no text")
	get("/missing", 0).fails("404")
	get("/long", 0).has("é\n[Cut: the page goes on at offset 49999 ")
	get("/long", maxPageBytes-9).has("éé", "only the first 4 MiB")
	get("/latin1", 99).fails("outside the page")
}

func TestWebSearch(t *testing.T) {
	const result = `{"title": "Title", "url": "https://a.example/", "content": "Some\n text"}`
	const failed = `"unresponsive_engines": [["brave", "timeout"]]`
	answers := map[string]string{
		"a & b":   `{"results": [` + result + `], ` + failed + `}`,
		"many":    `{"results": [` + strings.Repeat(result+",", 11) + result + `]}`,
		"nothing": `{"results": [], "unresponsive_engines": []}`,
		"outage":  `{"results": [], ` + failed + `}`,
		"other":   `{}`,
	}
	url, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer, ok := answers[r.FormValue("q")]
		if !ok || r.URL.Path != "/searx/search" || r.FormValue("format") != "json" {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, answer)
	})
	for _, path := range []string{"/searx", "/searx/", "/searx/search"} {
		use(t, WebSearch(url+path), `{"query": "a & b"}`).is("1. Title", "https://a.example/", "Some text",
			"", "[Engines that failed: brave: timeout.]")
	}
	tool := WebSearch(url + "/searx")
	use(t, tool, `{"query": "many"}`).has("the first 10 of 12")
	use(t, tool, `{"query": "nothing"}`).is("No results.")
	use(t, tool, `{"query": "outage"}`).fails("engines failed")
	use(t, tool, `{"query": "other"}`).fails("not SearXNG's JSON")
	use(t, tool, `{"query": "forbidden"}`).fails("search.formats")
	use(t, tool, `{"query": " "}`).fails("empty")
}
