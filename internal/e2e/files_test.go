package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// picture is a PNG, which differs by its width.
func picture(width int) string {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 20))) // to memory
	return data.String()
}

func sees(r request, picture string) bool {
	return bytes.Contains(r.Body, []byte(base64.StdEncoding.EncodeToString([]byte(picture))))
}

func hashOf(data string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(data))) }

// attach runs `say` with files, and returns the message's id.
func (h *hub) attach(text string, files testenv.Files) string {
	h.t.Helper()
	dir, args := h.t.TempDir(), []string{"say", text}
	testenv.Write(h.t, dir, files)
	for name := range files {
		args = append(args, "--attach", filepath.Join(dir, name))
	}
	return strings.Fields(h.run(args...))[1]
}

func TestFilesReachTheModelAndFollowTheTask(t *testing.T) {
	shot, correction := picture(30), picture(31)
	h := newHub(t, crew{"chat": answers("build it", dispatch, "", "Shall I?")}.script)
	h.listGreeter("approve, dispatch: allow", nil)
	id := h.up().attach("Look at this", testenv.Files{
		"a, b.png": shot, "log.txt": "\xff\xfeb\x00o\x00o\x00m\x00", "paper.pdf": "%PDF-1.7",
		"wide.png": picture(9000), "cut.png": shot[:12],
	})
	contains(t, h.owner.expect(id, "notice, notice, notice, odin answer").text(),
		`"paper.pdf": it is neither`, "8000 pixels", "damaged")
	contains(t, h.lastCall().Prompt, `"a, b.png", from owner, is picture 1`, "> boom",
		`"paper.pdf", from owner, cannot be read`)
	equal(t, "odin sees it", sees(h.lastCall(), shot), true)

	id, request := h.owner.request("Yes, build it")
	equal(t, "the scout and the executor see it",
		sees(h.runsOf("scout")[0], shot) && sees(h.runsOf("executor")[0], shot), true)
	h.attach("!no "+request.tag("approval")+" More like this", testenv.Files{"like.png": correction})
	h.nth(id, "approval", 2)
	equal(t, "the rework sees the correction's", sees(h.runsOf("executor")[len(h.runsOf("executor"))-1], correction), true)

	h.owner.outcome("bouw", h.owner.say("bouw", "hello"))
	equal(t, "another channel sees it", sees(h.lastCall(), shot), false)
	testenv.Write(t, h.dir, testenv.Files{"large": strings.Repeat("x", 10<<20+1)})
	out, _ := h.try("say", "--attach", filepath.Join(h.dir, "large"), "Too much")
	contains(t, out, "at most 10 MiB")
}

func TestAModelThatCannotSeeIsAskedAgainWithout(t *testing.T) {
	t.Parallel()
	t.Run("blind", func(t *testing.T) { refusePictures(t, reply{Status: 500, Error: "image input is not supported"}) })
	t.Run("too large", func(t *testing.T) { refusePictures(t, reply{Status: 413, Error: "Too many bytes."}) })
}

func refusePictures(t *testing.T, refusal reply) {
	shot := picture(30)
	h := newHub(t, func(r request) reply {
		if sees(r, shot) {
			return refusal
		}
		return reply{Text: "I see none."}
	}).up()
	contains(t, h.owner.expect(h.attach("What is this?", testenv.Files{"a.png": shot}), "notice, odin answer").text(),
		"does not take the picture")
	contains(t, h.lastCall().Prompt, "pictures are left out")
	h.owner.ask("And now?", "odin answer")
}

// blossom makes a request that key has authorized with those tags.
func (h *hub) blossom(key relay.Key, method, path, body string, tags ...nostr.Tag) (int, string, http.Header) {
	h.t.Helper()
	ev := nostr.Event{
		Kind: 24242, CreatedAt: nostr.Now(), Tags: append(tags, nostr.Tag{"expiration", fmt.Sprint(nostr.Now() + 60)}),
	}
	must(h.t, key.Sign(&ev))
	req, err := http.NewRequest(method, "http://"+h.addr+path, strings.NewReader(body))
	must(h.t, err)
	req.Header.Set("Authorization", "Nostr "+base64.RawURLEncoding.EncodeToString([]byte(ev.String())))
	req.Header.Set("Content-Type", "image/png")
	resp, err := http.DefaultClient.Do(req)
	must(h.t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	must(h.t, err)
	return resp.StatusCode, string(data), resp.Header
}

func TestBlossomIsForMembersAndServesNoPage(t *testing.T) {
	const page = "<html><script>alert(1)</script>"
	h := newHub(t, always("ok")).up()
	owner, hash := h.owner.id.Key, hashOf(page)
	upload, get, this := nostr.Tag{"t", "upload"}, nostr.Tag{"t", "get"}, nostr.Tag{"x", hash}
	status := func(key relay.Key, method, path string, tags ...nostr.Tag) int {
		status, _, _ := h.blossom(key, method, path, map[string]string{"PUT": page}[method], tags...)
		return status
	}
	equal(t, "a stranger's upload", status(relay.NewKey(), "PUT", "/upload", upload, this), 401)
	equal(t, "with leave to get", status(owner, "PUT", "/upload", get, this), 401)
	equal(t, "with leave for another file", status(owner, "PUT", "/upload", upload, nostr.Tag{"x", hashOf("")}), 401)
	equal(t, "with leave that has expired",
		status(owner, "PUT", "/upload", upload, this, nostr.Tag{"expiration", "1"}), 401)
	equal(t, "with leave for another server",
		status(owner, "PUT", "/upload", upload, this, nostr.Tag{"server", "other.example"}), 401)
	equal(t, "a file that nobody has uploaded", status(owner, "GET", "/"+hash, get), 404)
	_, descriptor, _ := h.blossom(owner, "PUT", "/upload", page, upload, this)
	contains(t, descriptor, `"url":"http://`+h.addr+"/"+hash, `"sha256":"`+hash)
	equal(t, "a stranger's download", status(relay.NewKey(), "GET", "/"+hash, get), 401)

	_, body, header := h.blossom(owner, "GET", "/"+hash+".html", "", get)
	equal(t, "the file", body, page)
	visitor{hub: h}.expect(401, "GET /console/files/"+hash)
	_, inConsole := h.visitor().expect(200, "GET /console/files/"+hash+"?name=a.html")
	for _, header := range []http.Header{header, inConsole} {
		contains(t, fmt.Sprint(header), "application/octet-stream", "attachment", "nosniff", "sandbox")
	}

	attachment := nostr.Tag{"imeta", "url http://" + h.addr + "/" + hash + ".html"}
	id := h.owner.ask("Read this", "odin answer", attachment).last().tag("cause")
	contains(t, h.lastCall().Prompt, "> "+page)
	deletion := nostr.Event{
		Kind: nostr.KindDeletion, CreatedAt: nostr.Now(), Tags: nostr.Tags{{"h", h.owner.channelID("general")}, {"e", id}},
	}
	must(t, owner.Sign(&deletion))
	must(t, h.owner.publish(deletion))
	eventually(t, "the file to go with its message", func() bool { return status(owner, "GET", "/"+hash, get) == 404 })
}

func TestAFileOnAnotherServerIsFetchedIfWebFetchMay(t *testing.T) {
	shot := picture(30)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, shot) }))
	t.Cleanup(elsewhere.Close)
	h := newHub(t, always("ok")).up()
	tag := nostr.Tag{"imeta", "url " + elsewhere.URL + "/shot.png", "m image/png"}
	contains(t, h.owner.ask("One", "notice, odin answer", tag).text(), `No agent can read "shot.png"`, "fetch_allow")
	h.add("config.yml", "fetch_allow: ['"+elsewhere.Listener.Addr().String()+"']\n")
	contains(t, h.owner.ask("Two", "notice, odin answer", append(tag, "x "+hashOf(""))).text(), "other bytes")
	equal(t, "odin sees it", sees(h.lastCall(), shot), false)
	h.owner.ask("Three", "odin answer", tag)
	equal(t, "odin sees it", sees(h.lastCall(), shot), true)
}

func TestWhatQALeavesIsBoundedAndFollowsNoLink(t *testing.T) {
	small := byeAnd()
	small.QA = []string{`ls > "$RATATOSKR_EVIDENCE/list.txt"; cd "$RATATOSKR_EVIDENCE" && ` +
		`ln -s /etc/passwd link && mkfifo pipe; ` +
		`echo nsec1` +
		strings.Repeat("q", 29) + `''` + strings.Repeat("q", 29) + ` > key`,
		`sh bye.sh && sh bye.sh > "$RATATOSKR_EVIDENCE/bye.txt"`}
	h := newHub(t, crew{"scout": briefing("trivial", &small)}.script)
	h.allow("ln", "mkfifo", "ls")
	h.listGreeter("approve", nil)
	_, request := h.up().owner.request(dispatch)
	tags := fmt.Sprint(request.Tags)
	contains(t, tags, "filename before-list.txt", "filename after-list.txt", "x "+hashOf("bye\n"))
	lacks(t, tags, "link", "pipe", "before-bye")
	contains(t, request.Content, "/"+hashOf("bye\n"))
	h.visitor().reads(200, "GET /console/work", "after-link is not shown", "after-pipe is not shown: it is no plain file",
		"after-key is not shown: it holds a secret key", "before-bye.txt is not shown: on the base, `sh bye.sh")
}
