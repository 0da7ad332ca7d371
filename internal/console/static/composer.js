// The message box: Enter to send, a draft that outlives a visit to another page,
// and hints for markers and mentions.

import { attachments } from "./attach.js";
import { byId, load, save } from "./dom.js";
import { enqueue, openOutbox } from "./outbox.js";

const touch = matchMedia("(pointer: coarse)").matches;

export function compose(form) {
  const [text, hints] = [byId("text"), byId("hints")];
  const files = attachments(changed);
  const draftKey = `draft:${location.pathname}`;
  let chosen = -1;

  // typed is the marker or the mention that the caret is at the end of.
  const typed = () => /^![^\n]*$|(?<=^|\s)@[\w-]*$/.exec(text.value.slice(0, text.selectionStart))?.[0];

  function choose(index) {
    chosen = index;
    [...hints.children].forEach((hint, i) => hint.setAttribute("aria-selected", i === chosen));
    text.setAttribute("aria-activedescendant", hints.children[chosen]?.id ?? "");
    hints.children[chosen]?.scrollIntoView({ block: "nearest" });
  }

  function offer(word) {
    const lower = word?.toLowerCase();
    const fits = ({ dataset: { insert } }) => lower && (insert.startsWith(lower) || lower.startsWith(`${insert} `));
    hints.replaceChildren(...[...byId("all-hints").content.cloneNode(true).children].filter(fits));
    hints.hidden = !hints.children.length;
    choose(-1);
  }

  function changed() {
    save(draftKey, (text.value || files.list().length) && { text: text.value, files: files.list() });
    text.rows = Math.min(8, text.value.split("\n").length);
    offer(typed());
  }

  function take({ dataset: { insert } }) {
    const word = typed() ?? "";
    if (word.toLowerCase().startsWith(`${insert} `)) return; // the hint only shows the marker's usage
    const end = word ? text.selectionStart : 0;
    text.setRangeText(`${insert} `, end - word.length, end, "end");
    changed();
  }

  text.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    const count = hints.hidden ? 0 : hints.children.length;
    const completes = count && hints.children[Math.max(chosen, 0)].dataset.insert.length >= (typed()?.length ?? 0);
    if (count && event.key === "Escape") offer();
    else if (completes && event.key === "ArrowDown") choose((chosen + 1) % count);
    else if (completes && event.key === "ArrowUp") choose((Math.max(chosen, 0) + count - 1) % count);
    else if (completes && event.key === "Tab" && !event.shiftKey) take(hints.children[Math.max(chosen, 0)]);
    else if (event.key === "Enter" && chosen >= 0) take(hints.children[chosen]);
    else if (event.key === "Enter" && !event.shiftKey && !touch) text.form.requestSubmit();
    else return;
    event.preventDefault();
  });
  text.addEventListener("input", changed);
  text.addEventListener("blur", () => offer());
  hints.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus
  hints.addEventListener("click", ({ target }) =>
    target.closest("[data-insert]") && take(target.closest("[data-insert]")));
  byId("markers").addEventListener("click", () => {
    text.focus();
    offer("!");
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, textarea")) return;
    event.preventDefault();
    text.focus();
  });

  form.addEventListener("submit", async () => {
    if (files.uploading() && !(await files.uploaded())) return;
    if (!text.value.trim() && !files.list().length) return;
    const { channel, thread } = form.dataset;
    enqueue({ channel, thread, text: text.value, files: files.list() });
    text.value = "";
    files.set([]);
  });

  function restore(message) {
    text.value = [message.text, text.value].filter(Boolean).join("\n");
    files.set([...message.files, ...files.list()]);
  }

  text.value = ""; // a browser may have put back what the draft has too
  restore(load(draftKey) ?? { files: [] });
  openOutbox(restore);
  if (!touch) text.focus();
}
