package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const (
	maxResults      = 10
	maxSnippetBytes = 500
)

type searchInput struct {
	Query string `json:"query"`
}

var searchSpec = Define[searchInput]("WebSearch")

// searxngAnswer is the part of SearXNG's JSON format that is used.
type searxngAnswer struct {
	Results []struct {
		Title   string `json:"title"`
		URL     string `json:"url"`
		Content string `json:"content"`
	} `json:"results"`
	Unresponsive [][]string `json:"unresponsive_engines"` // pairs of name and reason
}

// WebSearch returns the tool that asks a SearXNG server. The owner chose that
// server, so it may be on a private address.
func WebSearch(searxngURL string) Tool {
	return searchSpec.Bind("Search the web.", func(ctx context.Context, in searchInput) (string, error) {
		if strings.TrimSpace(in.Query) == "" {
			return "", errors.New("the query is empty: say what to search for")
		}
		answer, err := askSearXNG(ctx, searxngURL, in.Query)
		if err != nil {
			return "", fmt.Errorf("could not search: %w", err)
		}
		return answer.text()
	})
}

func askSearXNG(ctx context.Context, server, query string) (answer searxngAnswer, err error) {
	u, err := url.Parse(server)
	if err != nil {
		return answer, errors.New("search_url in config.yml is not a URL")
	}
	u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/search") + "/search"
	params := u.Query()
	params.Set("q", query)
	params.Set("format", "json")
	u.RawQuery = params.Encode()

	resp, err := webGet(ctx, &http.Client{Timeout: webTimeout}, u.String())
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // the URL may hold the owner's key
	}
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
	case http.StatusForbidden:
		return answer, errors.New("the server answered 403: its settings.yml must list json under search.formats")
	default:
		return answer, fmt.Errorf("the server answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	if json.NewDecoder(io.LimitReader(resp.Body, maxPageBytes)).Decode(&answer) != nil || answer.Results == nil {
		return answer, errors.New("the answer is not SearXNG's JSON: check search_url in config.yml")
	}
	return answer, nil
}

func (a searxngAnswer) text() (string, error) {
	var engines []string
	for _, engine := range a.Unresponsive {
		engines = append(engines, strings.Join(engine, ": "))
	}
	failed := snippet(strings.Join(engines, "; "))
	if len(a.Results) == 0 {
		// SearXNG answers 200 even when every engine failed.
		if failed != "" {
			return "", fmt.Errorf("nothing came back, but engines failed (%s): try again later", failed)
		}
		return "No results.", nil
	}
	var b strings.Builder
	for i, r := range a.Results[:min(len(a.Results), maxResults)] {
		address := excerpt([]byte(r.URL), 0, maxReadLineBytes)
		fmt.Fprintf(&b, "%d. %s\n%s\n%s\n\n", i+1, snippet(r.Title), address, snippet(r.Content))
	}
	if len(a.Results) > maxResults {
		fmt.Fprintf(&b, "[Cut: the first %d of %d results.]\n", maxResults, len(a.Results))
	}
	if failed != "" {
		fmt.Fprintf(&b, "[Engines that failed: %s.]\n", failed)
	}
	return strings.TrimSpace(b.String()), nil
}

func snippet(text string) string {
	return excerpt([]byte(strings.Join(strings.Fields(text), " ")), 0, maxSnippetBytes)
}
