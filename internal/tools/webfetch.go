package tools

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

const (
	webTimeout   = 30 * time.Second
	maxPageBytes = 4 << 20
)

type fetchInput struct {
	URL    string `json:"url"`
	Offset int    `json:"offset,omitempty" jsonschema:"where to go on in a page that was cut"`
}

var fetchSpec = Define[fetchInput]("WebFetch")

// PublicClient connects only to public addresses and to the hosts in allow, given as host or host:port.
func PublicClient(allow []string) *http.Client {
	// There is no proxy, since a proxy would connect where the dialer cannot see.
	return &http.Client{Timeout: webTimeout, Transport: &http.Transport{
		DialContext:            allowList(allow).dial,
		DisableKeepAlives:      true,
		ForceAttemptHTTP2:      true,
		MaxResponseHeaderBytes: 256 << 10,
	}}
}

// WebFetch returns the tool that reads a web page, through a PublicClient.
func WebFetch(allow []string) Tool {
	client := PublicClient(allow)
	return fetchSpec.Bind("Read a public web page as text.", func(ctx context.Context, in fetchInput) (string, error) {
		return fetch(ctx, client, in)
	})
}

func fetch(ctx context.Context, client *http.Client, in fetchInput) (string, error) {
	if u, err := url.Parse(in.URL); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", fmt.Errorf("%q is not a web address: give one that starts with https:// or http://", in.URL)
	}
	resp, err := webGet(ctx, client, in.URL)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	address := resp.Request.URL
	if resp.StatusCode/100 != 2 {
		return "", fmt.Errorf("%s answered %d %s", address.Redacted(), resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxPageBytes+1))
	if err != nil {
		return "", fmt.Errorf("could not read %s: %w", address.Redacted(), err)
	}
	text, crowded, err := pageText(body, resp.Header.Get("Content-Type"), address)
	if err != nil {
		return "", fmt.Errorf("could not read %s: %w", address.Redacted(), err)
	}
	if in.Offset < 0 || in.Offset > len(text) {
		return "", fmt.Errorf("offset %d is outside the page, which ends at %d", in.Offset, len(text))
	}

	end := min(in.Offset+maxOutputBytes, len(text))
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	page := "From " + address.Redacted() + ":\n\n" + strings.ToValidUTF8(text[in.Offset:end], "")
	switch {
	case end < len(text):
		page += fmt.Sprintf("\n[Cut: the page goes on at offset %d of %d.]", end, len(text))
	case crowded:
		page += fmt.Sprintf("\n[Cut: only the first %d tags and lines of the page were read.]", maxPagePieces)
	case len(body) > maxPageBytes:
		page += fmt.Sprintf("\n[Cut: only the first %d MiB of the page were fetched.]", maxPageBytes>>20)
	case text == "":
		page += "[The page has no text; it may need JavaScript.]"
	}
	return page, nil
}

func webGet(ctx context.Context, client *http.Client, address string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "Ratatoskr")
	return client.Do(req)
}

// pageText returns a body as valid UTF-8, and HTML as readable text. It reports
// whether HTML was cut at maxPagePieces.
func pageText(body []byte, contentType string, address *url.URL) (text string, crowded bool, err error) {
	sniffed := http.DetectContentType(body)
	if contentType == "" {
		contentType, _, _ = strings.Cut(sniffed, ";")
	}
	mediaType, _, _ := mime.ParseMediaType(contentType)
	if !strings.HasPrefix(mediaType, "text/") && !strings.HasPrefix(sniffed, "text/") {
		return "", false, fmt.Errorf("it is %s, and only text can be read", mediaType)
	}
	// The library guesses from the first kilobyte alone, and falls back to
	// Windows-1252. A body that reads as UTF-8 almost always is UTF-8.
	if encoding, _, certain := charset.DetermineEncoding(body, contentType); certain || !looksUTF8(body) {
		if body, err = encoding.NewDecoder().Bytes(body); err != nil {
			return "", false, err
		}
	}
	body = bytes.ToValidUTF8(body, []byte("\uFFFD"))
	if mediaType == "text/html" || mediaType == "application/xhtml+xml" {
		start := firstPieces(body)
		text, err = htmlText(start, address)
		return text, len(start) < len(body), err
	}
	return string(body), false, nil
}

// looksUTF8 allows for a last character that the size limit cut in two.
func looksUTF8(body []byte) bool {
	if len(body) > maxPageBytes {
		body = bytes.TrimRightFunc(body, func(r rune) bool { return r == utf8.RuneError })
	}
	return utf8.Valid(body)
}
