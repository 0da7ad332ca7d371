// Keeps the page equal to what the server would render now, without disturbing
// focus, scrolling, what is typed or what is unfolded.

const stale = document.getElementById("stale");

// morph makes node like fresh. Children are matched by id, so a button never
// comes to stand for another action.
function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.localName === "template") return node.replaceWith(fresh);
  if (node.hasAttribute("data-own") || node.isEqualNode(fresh)) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || name === "aria-busy") continue;
    const value = fresh.getAttribute(name);
    if (value === null) node.removeAttribute(name);
    else if (value !== node.getAttribute(name)) node.setAttribute(name, value);
  }
  const key = (child) => `${child.nodeName}#${child.id ?? ""}`;
  const spare = new Map();
  for (const child of node.childNodes) {
    if (!spare.has(key(child))) spare.set(key(child), []);
    spare.get(key(child)).push(child);
  }
  const pairs = [...fresh.childNodes].map((child) => [spare.get(key(child))?.shift(), child]);
  for (const child of [...spare.values()].flat()) child.remove();
  // Text makes way for elements, because an element that is moved loses the focus.
  for (const child of [...node.childNodes]) {
    if (child.nodeType !== Node.ELEMENT_NODE && pairs.length > 1) child.remove();
  }
  let next = node.firstChild;
  for (const [old, child] of pairs) {
    if (old && old === next) next = next.nextSibling;
    else node.insertBefore(old ?? child, next);
    if (old) morph(old, child);
  }
}

async function fetchPage() {
  const response = await fetch(location.href);
  if (response.status === 401) return location.reload();
  const text = await response.text();
  const fresh = new DOMParser().parseFromString(text, "text/html");
  if (!fresh.getElementById("app")) throw new Error(text);
  document.title = fresh.title;
  morph(document.getElementById("app"), fresh.getElementById("app"));
}

// follow calls updated after each change. A hidden page holds no connection.
export function follow(updated) {
  let source, busy, again;

  async function refresh() {
    again = true;
    if (busy) return;
    busy = true;
    while (again) {
      again = false;
      const began = performance.now();
      try {
        await fetchPage();
        stale.hidden = true;
        updated();
      } catch (error) {
        const why = error instanceof TypeError ? "The hub cannot be reached." : error.message;
        stale.textContent = `${why} This page may be out of date; it keeps trying.`;
        stale.hidden = false;
      }
      // A page that is costly to render is fetched less often.
      await new Promise((resolve) => setTimeout(resolve, performance.now() - began));
    }
    busy = false;
  }

  function connect() {
    source?.close();
    if (document.hidden) return;
    source = new EventSource("/console/live");
    source.onmessage = refresh;
    source.onerror = () => {
      refresh();
      if (source.readyState === EventSource.CLOSED) setTimeout(connect, 3000);
    };
  }

  document.addEventListener("visibilitychange", connect);
  addEventListener("pagehide", () => source?.close());
  addEventListener("pageshow", (event) => event.persisted && connect());
  connect();
}
