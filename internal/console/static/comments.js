// Comments on the lines of a request's diff. They stay in this browser until they go back, as the reason for one no.
// They are kept under the id of the work, so they outlast a request that expires or is replaced.

import { button, byId, element, load, save } from "./dom.js";

const dialog = byId("comment");
const field = dialog.querySelector("textarea");
const read = (work) => load(`comments:${work}`) ?? [];
const workOf = (node) => node.closest("[data-review]")?.dataset.review;
const where = ({ file, line }) => (line < 0 ? `${file}, removed line ${-line}` : `${file}:${line}`);
const placeOf = (row) => ({ file: row.closest("[data-file]").dataset.file, line: Number(row.dataset.line) });
let editing;

function keep(work, comment, text) {
  const others = read(work).filter((other) => where(other) !== where(comment));
  const all = text.trim() ? [...others, { ...comment, text }] : others;
  save(`comments:${work}`, all.length && all);
  showComments();
}

function edit(work, comment) {
  editing = { work, comment };
  dialog.querySelector("b").textContent = where(comment);
  dialog.querySelector("pre").textContent = comment.source;
  field.value = read(work).find((other) => where(other) === where(comment))?.text ?? "";
  dialog.showModal();
}

// showComments lists the comments on each card, marks their lines, and has the No button say what it will do.
export function showComments() {
  for (const list of document.querySelectorAll(".comments")) {
    const work = workOf(list);
    const comments = read(work);
    const rows = [...list.parentNode.querySelectorAll("[data-line]")];
    for (const row of rows) row.classList.toggle("commented", comments.some((c) => where(c) === where(placeOf(row))));
    if (list.dataset.shown === JSON.stringify(comments)) continue;
    list.dataset.shown = JSON.stringify(comments);
    const items = comments.map((c) =>
      element("li", {}, element("p", {}, element("code", {}, where(c)), " ", c.text),
        button("Edit", () => edit(work, c))));
    const hint = element("li", { className: "muted" }, "Press a line of the diff to comment on it.");
    list.replaceChildren(...(items.length ? items : [hint]));
    list.parentNode.querySelector(".reasoned button").textContent =
      items.length ? `Send back with ${items.length} comment${items.length > 1 ? "s" : ""}` : "No";
  }
}

// commentsFor returns the comments for a request's No, and nothing for any other form.
export function commentsFor(form) {
  const comments = form.matches("[data-review] .reasoned") ? read(workOf(form)) : [];
  return comments.map((c) => `On ${where(c)}, which reads:\n    ${c.source}\n${c.text.trim()}`).join("\n\n");
}

export const dropComments = (form) => workOf(form) && save(`comments:${workOf(form)}`);

function pressed(row) {
  if (!workOf(row) || !document.documentElement.matches(".signs")) return;
  edit(workOf(row), { ...placeOf(row), source: row.lastChild.textContent.slice(1, 200) });
}

document.addEventListener("click", ({ target }) => {
  const row = target.closest("[data-line]");
  if (row && getSelection().isCollapsed) pressed(row);
});

// From a file's name, the arrows go through its lines and Enter comments.
document.addEventListener("keydown", (event) => {
  const rows = [...(event.target.closest("[data-review] [data-file]")?.querySelectorAll("[data-line]") ?? [])];
  const at = rows.indexOf(event.target);
  const next = rows[at + { ArrowDown: 1, ArrowUp: -1 }[event.key]];
  if (next) next.focus();
  else if (event.key === "Enter" && at >= 0) pressed(event.target);
  else return;
  event.preventDefault();
});

field.addEventListener("input", () => keep(editing.work, editing.comment, field.value));
dialog.addEventListener("submit", () => dialog.close());
