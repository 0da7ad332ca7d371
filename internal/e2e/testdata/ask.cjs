// node ask.cjs <url> <nsec> <channel id> <text>: sends one message with
// nostr-tools, and prints each post that follows from it, up to the final one.
const { finalizeEvent, nip19 } = require("nostr-tools");
const { Relay, useWebSocketImplementation } = require("nostr-tools/relay");

useWebSocketImplementation(require("ws"));
const [url, nsec, channel, content] = process.argv.slice(2);
const sign = async (template) => finalizeEvent(template, nip19.decode(nsec).data);
const tag = (event, name) => event.tags.find((t) => t[0] === name)?.[1];

async function main() {
  const relay = await Relay.connect(url);
  relay.publishTimeout = 60000;
  const message = await sign({ kind: 9, content, tags: [["h", channel]], created_at: Math.floor(Date.now() / 1000) });
  await relay.publish(message).catch(() => relay.auth(sign)); // refused until signed in
  relay.subscribe([{ kinds: [9], "#h": [channel] }], {
    onevent(event) {
      if (tag(event, "cause") !== message.id) return;
      console.log(`${tag(event, "ratatoskr")}: ${event.content}`);
      if (tag(event, "final")) process.exit();
    },
    oneose: () => relay.publish(message),
  });
}

main();
