// Sends a message as the owner: the hub signs it with the local key, or a NIP-07
// extension signs it and the page takes it to the relay.

const patience = 60_000; // a person may have to confirm in the extension

const hubSigns = () => document.getElementById("app").dataset.signer === "hub";

export const canSign = () => hubSigns() || typeof window.nostr?.signEvent === "function";

export async function call(path, options) {
  const response = await fetch(`/console/${path}`, options).catch(() => {
    throw new Error("The hub cannot be reached. Is `ratatoskr up` running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const proof = () => ({ "Console-Proof": localStorage.getItem("proof") ?? "" });

export const post = (path, body) =>
  call(path, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...proof() },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(patience),
  });

const draft = async (message) => (await post("draft", message)).json();

export const hasArrived = async (message) => Boolean(message?.attempt && (await draft(message)).arrived);

// send returns the message's id, once the relay has it. Before anything leaves, it gives the message an
// attempt and calls drafted. A message with that attempt is the same event, however often it is sent.
export async function send(message, drafted) {
  const { event, attempt, arrived, keys, relay } = await draft(message);
  if (arrived) return arrived;
  message.attempt = attempt;
  drafted?.();
  if (hubSigns()) return (await (await post("send", message)).json()).id;

  const sign = async (kind, tags, content) => {
    const createdAt = kind === event.kind ? event.created_at : Math.floor(Date.now() / 1000);
    const signed = await window.nostr.signEvent({ kind, tags, content, created_at: createdAt });
    if (!keys.includes(signed?.pubkey)) {
      throw new Error("The extension's key is not the owner's. " +
        "Switch to that key, or list this one for the owner in identities.yml.");
    }
    return signed;
  };
  const signed = await sign(event.kind, event.tags, event.content);
  const url = relay || `${location.protocol.replace("http", "ws")}//${location.host}`;
  await publish(url, signed, (challenge) => sign(22242, [["relay", url], ["challenge", challenge]], ""));
  return signed.id;
}

// publish signs in (NIP-42) when the relay asks. To send an event twice is
// harmless, so the event is sent at once, in case the relay never asks, and again after a sign-in.
function publish(url, event, signIn) {
  const socket = new WebSocket(url);
  let timer, auth, challenged, signedIn, unanswered = 0;
  const offer = () => {
    unanswered++;
    socket.send(JSON.stringify(["EVENT", event]));
  };
  return new Promise((resolve, reject) => {
    const fail = (why) => reject(new Error(`The relay at ${url} ${why}. Send it again; it cannot arrive twice.`));
    timer = setTimeout(() => fail("did not answer in time"), patience);
    socket.onclose = () => fail("cannot be reached, or hung up");
    socket.onopen = offer;
    socket.onmessage = async ({ data }) => {
      try {
        const [label, subject, accepted, reason = ""] = JSON.parse(data);
        if (label === "AUTH" && !challenged) {
          challenged = true;
          auth = await signIn(subject);
          socket.send(JSON.stringify(["AUTH", auth]));
        } else if (label === "OK" && subject === auth?.id) {
          signedIn = accepted;
          if (accepted) offer();
          else fail(`refused the sign-in (${reason})`);
        } else if (label === "OK" && subject === event.id) {
          const retried = --unanswered > 0 || (!signedIn && (challenged || reason.startsWith("auth-required:")));
          if (accepted || reason.startsWith("duplicate:")) resolve();
          else if (!retried) fail(`refused the message (${reason})`);
        }
      } catch (error) {
        reject(error);
      }
    };
  }).finally(() => {
    clearTimeout(timer);
    socket.close();
  });
}
