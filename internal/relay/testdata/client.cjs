// An independent client: node client.cjs <url> <nsec>. It signs in, answers the
// newest message in general and waits for one more.
const assert = require("node:assert/strict");
const { finalizeEvent, getPublicKey, nip11, nip19 } = require("nostr-tools");
const { Relay, useWebSocketImplementation } = require("nostr-tools/relay");

useWebSocketImplementation(require("ws"));
const [url, nsec] = process.argv.slice(2);
const secret = nip19.decode(nsec).data;
const sign = (kind, content, tags) => finalizeEvent({ kind, content, tags, created_at: Math.floor(Date.now() / 1000) }, secret);

async function main() {
  const relay = await Relay.connect(url);
  // The library drops an event that fails verification or the filter.
  const stored = (filter) =>
    new Promise((resolve, reject) => {
      const events = [];
      relay.subscribe([filter], {
        eoseTimeout: 60000,
        onevent: (event) => events.push(event),
        oneose: () => resolve(events),
        onclose: (reason) => reject(new Error(reason)),
      });
    });
  relay.publishTimeout = 60000;
  const chat = { kinds: [9], "#h": ["general"] };

  await assert.rejects(relay.publish(sign(9, "early", [["h", "general"]])), /auth-required:/);
  await relay.auth(async (template) => finalizeEvent(template, secret));

  const info = await nip11.fetchRelayInformation(url);
  const [metadata] = await stored({ kinds: [39000], authors: [info.self] });
  assert.deepEqual(metadata.tags.slice(0, 2), [["d", "general"], ["name", "general"]]);
  assert.equal((await stored({ kinds: [39002], "#p": [getPublicKey(secret)] })).length, 1);

  const [question] = await stored({ ...chat, limit: 1 });
  const last = new Promise((resolve) =>
    relay.subscribe([{ ...chat, limit: 0 }], { onevent: (event) => event.content === "bye" && resolve() }),
  );
  await relay.publish(sign(7, "+", [["e", question.id]]));
  await relay.publish(sign(9, "re: " + question.content, [["h", "general"], ["e", question.id, "", "reply"]]));
  await last;
}

main().then(() => process.exit());
