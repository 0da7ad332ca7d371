// A message leaves the box at once, and stays in this browser until the relay has it. To send it again is safe.

import { button, byId, element, load, save } from "./dom.js";
import { unsettle } from "./press.js";
import { hasArrived, send } from "./send.js";

const prefix = `outbox:${location.pathname}:`;
const keys = () => Object.keys(localStorage).filter((key) => key.startsWith(prefix)).sort();
const sending = new Set();
let queue = Promise.resolve();
let takeBack;

function show() {
  byId("outbox")?.replaceChildren(...keys().map((key) => {
    const { message, fault } = load(key);
    const words = element("p", { className: "typed" },
      message.text || message.files.map((file) => file.name).join(", "));
    if (sending.has(key)) return element("li", {}, words, element("small", {}, "Sending…"));
    const why = element("small", { role: "alert" }, fault ?? "It has not reached the hub.");
    return element("li", { className: "failed" }, words, why,
      button("Send again", () => deliver(key)), button("Edit", () => edit(key)));
  }));
}

// dropIfArrived leaves a message as it is when the hub cannot be asked.
async function dropIfArrived(key) {
  if (await hasArrived(load(key)?.message).catch(() => false)) save(key);
  show();
}

// edit refuses while the message may have arrived: what comes out of the box is a new message.
async function edit(key) {
  const { message } = load(key) ?? {};
  try {
    if (message && !(await hasArrived(message))) takeBack(message);
    save(key);
  } catch {
    const fault = "It may have arrived, and the hub cannot be asked now. Try again once it can be reached.";
    save(key, { message, fault });
  }
  show();
}

function deliver(key) {
  if (sending.has(key) || !load(key)) return;
  const { message } = load(key);
  sending.add(key);
  show();
  queue = queue.then(async () => {
    try {
      await send(message, () => save(key, { message }));
      save(key);
    } catch (error) {
      save(key, { message, fault: error?.message ?? String(error) });
    }
    sending.delete(key);
    await dropIfArrived(key);
    if (location.search && !keys().length) location.search = "";
  });
}

export function enqueue(message) {
  let moment = Date.now();
  while (load(prefix + moment)) moment++;
  save(prefix + moment, { message });
  deliver(prefix + moment);
  byId("log").scrollTop = byId("log").scrollHeight;
  unsettle();
}

// openOutbox is given the function that puts a message back in the box. It sends nothing
// unasked: an old command may no longer be wanted.
export function openOutbox(restore) {
  takeBack = restore;
  show();
  keys().forEach(dropIfArrived);
}
