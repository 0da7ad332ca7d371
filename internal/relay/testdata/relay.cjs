// An independent relay on a free loopback port, with pages of three events.
// It prints its URL and runs until its input ends.
const { EventRepository } = require("@nostr-relay/common");
const { NostrRelay } = require("@nostr-relay/core");
const { Validator } = require("@nostr-relay/validator");
const { matchFilter } = require("nostr-tools");
const { WebSocketServer } = require("ws");

class Memory extends EventRepository {
  newestFirst = [];

  isSearchSupported() {
    return false;
  }

  upsert(event) {
    this.newestFirst.unshift(event);
    this.newestFirst.sort((a, b) => b.created_at - a.created_at);
    return { isDuplicate: false };
  }

  find(filter) {
    return this.newestFirst.filter((event) => matchFilter(filter, event)).slice(0, 3);
  }
}

const relay = new NostrRelay(new Memory(), { hostname: "127.0.0.1", filterResultCacheTtl: 0 });
const validator = new Validator();
const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });

server.on("listening", () => console.log(`ws://127.0.0.1:${server.address().port}`));
server.on("connection", (socket) => {
  relay.handleConnection(socket);
  socket.on("close", () => relay.handleDisconnect(socket));
  // An invalid frame, or one before the sign-in, throws and ends the process.
  socket.on("message", async (data) => {
    const message = await validator.validateIncomingMessage(data);
    if (message[0] !== "AUTH" && !relay.isAuthorized(socket)) throw new Error("not signed in");
    await relay.handleMessage(socket, message);
  });
});
process.stdin.on("end", () => process.exit()).resume();
