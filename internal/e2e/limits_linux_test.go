//go:build !race

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestTheMemoryCapHolds(t *testing.T) {
	if _, err := exec.LookPath("dd"); err != nil {
		t.Skip("needs dd")
	}
	t.Parallel()
	for size, fits := range map[int]bool{mib: true, memoryCap + mib: false} {
		dd := exec.Command("dd", "if=/dev/zero", "of=/dev/null", "count=1", fmt.Sprint("bs=", size))
		out, err := capped(dd).CombinedOutput()
		equal(t, fmt.Sprintf("a buffer of %d bytes fits (%s)", size, out), err == nil, fits)
	}
}

// Each row gives the binary ten times what a limit allows. docs/limits.md has the results.
func TestTenTimesTheLimit(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for name, try := range overLimits {
		t.Run(name, func(t *testing.T) { tryCapped(t, try) })
	}
}

var nothing = nostr.Filter{Kinds: []int{nostr.KindReaction}}

var overLimits = map[string]func(*rig){
	"relay frames": func(r *rig) {
		ev := r.start().sign("general", "hello", time.Now(), slices.Repeat(nostr.Tags{{"t", "x"}}, 10*1000)...)
		s := r.dial()
		challenge := s.next()
		r.says(s.exchange(wire.Event, xs(10*64*kib)), "auth-required", "at most 64 KiB")
		s.signIn(challenge)
		r.says(s.exchange(wire.Event, wire.EncodeEvent(&ev)), "at most 1000 tags")
		r.says(s.exchange(wire.Req, append([]any{"a"}, slices.Repeat([]any{nothing}, 10*16)...)...), "at most 16 filters")
		r.says(s.exchange(wire.Req, "a", nostr.Filter{Kinds: make([]int, 10*2000)}), "at most 2000 values")
		r.says(s.exchange(wire.Req, xs(10*64), nothing), "at most 64 bytes")
		for i := range 10*256 - 1 {
			equal(r.t, "opened", strings.Contains(s.exchange(wire.Req, fmt.Sprint(i), nothing), "EOSE"), i < 256)
		}
		r.says(s.exchange(wire.Req, "last", nothing), "256")
		r.says(s.exchange(wire.Event, xs(10*512*kib)), "at most 512 KiB")
	},
	"relay sockets": func(r *rig) {
		r.start().ask("hello", "odin answer")
		var held []net.Conn
		refusal := ""
		// The header of a frame of 512 KiB, and most of the rest.
		unfinished := append([]byte{0x81, 0xff, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0, 0, 0}, xs(500*kib)...)
		for range 10 * 1024 {
			conn, err := net.Dial("tcp", r.addr)
			must(r.t, err)
			fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"+
				"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s==\r\n\r\n", r.addr, xs(21)+"A")
			resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
			must(r.t, err)
			if resp.StatusCode == http.StatusSwitchingProtocols {
				held = append(held, conn)
				_, _ = conn.Write(unfinished) // fails once the time to sign in is over
				continue
			}
			body, _ := io.ReadAll(resp.Body)
			refusal = resp.Status + string(body)
			resp.Body.Close()
			conn.Close()
		}
		r.says(refusal, "503", "no more connections")
		r.owner.ask("hello again", "odin answer")
		for _, conn := range held {
			conn.Close()
		}
	},
	"an outside relay's frame": func(r *rig) {
		link := r.useOutsideRelay()
		r.start()
		huge := wire.Encode(wire.Notice, xs(10*2*mib))
		link.filter(nil, matching("behind it", func(frame []byte) [][]byte { return [][]byte{huge, frame} }))
		r.owner.ask("I come behind it", "odin answer")
		r.says(r.output.String(), "the frame is too large")
	},
	"message_bytes": func(r *rig) {
		r.add("config.yml", "limits: {message_bytes: 50000}\n") // ten times the default fits no frame
		r.start()
		for _, start := range []string{"", "!sessie research "} {
			r.says(r.owner.ask(start+xs(10*50000), "refusal").text(), "limits.message_bytes")
		}
		equal(r.t, "model calls", r.calls(), 0)
	},
	"standard input": func(r *rig) {
		r.start()
		for _, size := range []int{10 * 64 * kib, 2 * memoryCap} {
			r.says(r.feed(1, stream("x", size), "say", "-"), "limits.message_bytes")
			r.says(r.feed(1, stream("x", size), "chat"), "limits.message_bytes")
			r.says(r.feed(1, stream("\\\n", size), "chat"), "limits.message_bytes")
		}
	},
	"a console request": func(r *rig) {
		r.start()
		v := r.visitor()
		for _, route := range []string{"send", "draft"} {
			v.reads(413, "POST /console/"+route+` {"channel": "general", "text": "`+xs(10*64*kib)+`"}`, "limits.message_bytes")
		}
	},
	"an answer": func(r *rig) {
		r.plays(always(xs(10 * 64 * kib)))
		parts := r.start().outcome("general", r.owner.say("general", "Say much"))
		equal(r.t, "parts", len(parts), 11)
		equal(r.t, "bytes", strings.Count(parts.text(), "x"), 10*64*kib)
	},
	"a marker's argument": func(r *rig) {
		r.start()
		for _, marker := range []string{
			"!role\nprompt:", "!sessie research", "!route bouw", "!consult architect", "!channel ideas architect",
		} {
			r.plays(always(marker + " " + xs(10*64*kib)))
			r.says(r.owner.ask("Do it", "refusal").text(), "shorten it")
		}
	},
	"files in the home": func(r *rig) {
		r.start().ask("hello", "odin answer")
		for _, name := range []string{"config.yml", "identities.yml", "channels.yml", "sessions.yml"} {
			good := r.read(name)
			r.add(name, "#"+xs(10*mib))
			r.says(r.feed(1, nil, "doctor"), name, "the limit is 1 MiB")
			r.owner.ask("hello", "odin answer")
			r.write(name, good)
		}
		r.add("handbook/docs/agents/architect.md", xs(10*256*kib))
		r.says(r.feed(1, nil, "handbook", "check"), "architect.md", "the limit is 256 KiB")
		r.add("handbook/inventory/skills-register.yml", "#"+xs(10*256*kib))
		r.says(r.feed(1, nil, "handbook", "check"), "skills-register.yml", "the limit is 256 KiB")
		key := r.sparse(filepath.Join(r.t.TempDir(), "key"), 10*kib)
		r.says(r.feed(1, nil, "say", "--key", key, "hello"), "is not a key file")
	},
	"a model's reply": func(r *rig) {
		r.says(r.architectOn(provider("other", "openai", r.serve(flooding(`{"id": "`, "x", 10*32*mib)))), "over 32 MiB")
	},
	"a line from Claude Code": func(r *rig) {
		program := filepath.Join(r.t.TempDir(), "claude")
		must(r.t, os.WriteFile(program, fmt.Appendf(nil, "#!/bin/sh\nexec head -c %d /dev/zero\n", 10*64*mib), 0o700))
		r.need("head")
		r.says(r.architectOn(fmt.Sprintf("  - {name: other, kind: claude-code, command: %q}\n", program)), "over 64 MiB")
	},
	"Read": func(r *rig) {
		files := testenv.Files{"f": xs(10*256*kib) + strings.Repeat("\nline", 10*2000)}
		r.says(r.inRepo(files, toolCall("Read", map[string]string{"file_path": "f"})), "x [cut]", "goes on at offset 2001")
	},
	"Grep": func(r *rig) {
		files := testenv.Files{"f": strings.Repeat(xs(170)+"\n", 10*300)}
		r.says(r.inRepo(files, toolCall("Grep", map[string]string{"pattern": "x"})), "[Cut")
	},
	"Glob": func(r *rig) {
		files := testenv.Files{}
		for i := range 10 * 500 {
			files[fmt.Sprint("f", i)] = ""
		}
		r.says(r.inRepo(files, toolCall("Glob", map[string]string{"pattern": "*"})), "[Cut")
	},
	"a huge file": func(r *rig) {
		file := filepath.Join(r.t.TempDir(), "huge")
		must(r.t, os.WriteFile(file, []byte(strings.Repeat("line\n", 10*2000)), 0o600))
		must(r.t, os.Truncate(file, 10*64*mib))
		r.write("sessions.yml", "types:\n  notes: {starters: [owner], workdir: "+filepath.Dir(file)+", tools: [Grep]}\n")
		r.says(r.session("notes", toolCall("Grep", map[string]string{"pattern": "line"})), "too large to search", "huge")
	},
	"a transcript": func(r *rig) {
		id := r.start().ask("!sessie research Look", "receipt, odin result").last().tag("session")
		r.write("transcripts/"+id+"/long.txt", strings.Repeat(xs(63)+"\n", 10*512*kib/64))
		page, _ := r.visitor().expect(200, "GET /console/work/"+id+"/transcript/long")
		equal(r.t, "the page is cut, and names the file", len(page) < 600*kib && strings.Contains(page, "long.txt"), true)
	},
	"WebFetch of prose": func(r *rig) {
		r.says(r.fetch(flooding("<html>", "<p>"+strings.Repeat("word ", 20)+"</p>\n", 10*4*mib), 0),
			"word word", "goes on at offset")
	},
	"WebFetch of tags": func(r *rig) {
		r.says(r.fetch(flooding("<html><table>", "<tr><td>x", 10*4*mib), 0), "x |", "goes on at offset")
	},
	"WebFetch of lines": func(r *rig) {
		r.says(r.fetch(flooding("<html><pre>", "x\n", 10*4*mib), 390_000), "x\nx", "only the first 200000 tags and lines")
	},
	"Write": func(r *rig) {
		r.builds("auto", write("data/f", xs(10*mib)))
		r.build(dispatch, "done")
		r.says(r.firstResult(), "at most 1 MiB")
	},
	"Bash": func(r *rig) {
		r.builds("auto", bash(fmt.Sprintf("yes | head -c %d", 10*30_000)))
		r.build(dispatch, "done")
		r.says(r.firstResult(), "[270000 bytes of output cut]")
	},
	"a test's output": func(r *rig) {
		r.builds("auto", writeBye)
		r.replace("config.yml", greeterTest, fmt.Sprintf("yes %s | head -c %d", xs(999), 10*32*mib))
		r.build(dispatch, "done")
	},
	"a diff": func(r *rig) {
		fill := bash(fmt.Sprintf("mkdir data; yes 123456789 | head -c %d >data/f", 10*160*kib))
		_, request := r.builds("approve", fill).request(dispatch)
		r.says(request.Content, "[cut: ")
		equal(r.t, "the auditor's diff is cut", strings.Contains(r.runsOf("auditor")[0].Prompt, "[cut: "), true)
		page, _ := r.visitor().expect(200, "GET /console/work")
		r.says(page, "more than 50000 lines")
	},
	"a file in a commit": func(r *rig) {
		r.builds("auto", bash(fmt.Sprintf("mkdir data; truncate -s %d data/f", 10*32*mib)))
		r.says(r.build(dispatch, "failed").Content, "data/f", "over 32 MiB")
	},
	"the files of a commit": func(r *rig) {
		r.builds("auto", bash("mkdir data; truncate -s 20M $(seq -f data/%g 32)"))
		r.says(r.build(dispatch, "failed").Content, "over 64 MiB in all")
	},
	"a plan": func(r *rig) {
		wide, deep := planOf(), byeAnd()
		for i := range 10 * 30 {
			wide.Todos = append(wide.Todos, saying(fmt.Sprint("word", i)))
		}
		deep.Todos[0].Checks, deep.QA = slices.Repeat([]string{"true"}, 10*20), slices.Repeat([]string{"true"}, 10*20)
		r.plays(crew{"planner": func(req request) reply {
			return planning([]plan.Plan{wide, deep, byeAnd()}[len(req.Results)])(req)
		}}.script)
		r.listGreeter("auto", nil)
		r.start()
		r.build(dispatch, "done")
		i := slices.IndexFunc(r.model.Requests(), func(req request) bool { return len(req.Results) == 2 })
		last := r.model.Requests()[i]
		r.says(fmt.Sprint(last.Results), "at most 30", "200 checks; keep at most 20", "200 commands; keep at most 20")
	},
	"findings": func(r *rig) {
		m := startMission(r.hub)
		huge := r.sparse(filepath.Join(filepath.Dir(r.dir), "huge"), 10*16*mib)
		const report = "report --worker api --summary x "
		for verb, cause := range map[string]string{
			"assign --worker api " + xs(10*4000):                           "4000",
			"report --worker api --summary " + xs(10*4000):                 "4000",
			report + "--claim-value v --claim-key " + xs(10*120):           "120",
			report + "--claim-key k --claim-value " + xs(10*500):           "500",
			report + "--evidence url:" + xs(10*1000):                       "1000",
			report + strings.Repeat("--evidence url:https://a.test ", 320): "the limit is 32",
			report + "--evidence file:huge":                                "16 MiB",
			"apply-approval --decisions-file " + huge:                      "1 MiB",
		} {
			r.says(r.feed(1, nil, m.args(verb, nil)...), cause)
		}
		const decision = `{"finding_id": "f", "status": "rejected"}`
		decisions := strings.NewReader("[" + strings.Repeat(decision+",", 10*1000) + decision + "]")
		r.says(r.feed(1, decisions, m.args("apply-approval --decisions-file -", nil)...), "1 to 1000")
		r.says(r.feed(1, nil, "coordinate", "benchmark", "--workload", huge), "16 MiB")
	},
	"an MCP request": func(r *rig) {
		r.says(r.feed(1, after(`{"jsonrpc": "2.0", "id": 1, "method": "`, stream("x", 10*16*mib)), "mcp"),
			"maximum line length")
	},
	"a backup": func(r *rig) {
		r.start().ask("hello", "odin answer")
		r.sparse(filepath.Join(r.dir, "transcripts", "old", "run"), 10*16*mib)
		archive, restored := filepath.Join(r.t.TempDir(), "backup"), r.t.TempDir()
		r.feed(0, nil, "backup", archive)
		r.feed(0, nil, "restore", archive, "--home", restored)
		info, err := os.Stat(filepath.Join(restored, "transcripts", "old", "run"))
		must(r.t, err)
		equal(r.t, "the restored size", info.Size(), 10*16*mib)
	},
	"GitHub's replies": func(r *rig) {
		server := r.useGitHub()
		r.listOnGitHub(server, "shop", testenv.Repo(r.t, greeter))
		server.Once("GET /repos/{owner}/{repo}/branches", flooding("[", " ", 10*32*mib))
		r.says(r.start().ask("!read branches shop", "result").text(), "over 32 MiB")
		server.Once("GET /repos/{owner}/{repo}/issues/7", answering(`{"number": 7, "body": "`+xs(10*8000)+`"}`))
		server.Once("GET /repos/{owner}/{repo}/issues/7/comments",
			answering("["+strings.Repeat(`{"body": "`+xs(10*2000)+`"},`, 10*20)+"{}]"))
		r.says(r.owner.ask("!read issues shop 7", "result").text(), "[cut: 72000 more bytes]", "[cut: 18000 more bytes]")
	},
}
