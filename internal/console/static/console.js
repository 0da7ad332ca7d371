// A form with a command is one chat message: that command, and then what was typed.

import { commentsFor, dropComments, showComments } from "./comments.js";
import { compose } from "./composer.js";
import { follow } from "./live.js";
import "./notifications.js";
import { guardPresses } from "./press.js";
import { call, canSign, post, send } from "./send.js";
import { tell, tellError, tellResponse } from "./toast.js";

// unconfirmed holds each form's message until the hub has answered it, so that another press sends the same event.
const unconfirmed = new WeakMap();

// act returns whether the hub has taken the command.
async function act(form) {
  const { channel, thread, reply, command } = form.dataset;
  const text = [`${command} ${form.elements.text?.value ?? ""}`.trim(), commentsFor(form)].filter(Boolean).join("\n\n");
  if (unconfirmed.get(form)?.text !== text) unconfirmed.set(form, { channel, thread, reply, text });
  const id = await send(unconfirmed.get(form));
  const response = await (await call(`response/${id}`)).json();
  unconfirmed.delete(form);
  tellResponse(response);
  if (!response.refused) dropComments(form);
  return !response.refused;
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.id === "search") location.search = new URLSearchParams({ q: form.elements.q.value });
  if (!form.dataset.command || form.hasAttribute("aria-busy")) return;
  form.setAttribute("aria-busy", "true");
  tell("");
  // A form that has done its work stays busy while an update comes to take it away.
  const wait = (await act(form).catch(tellError)) ? 5000 : 0;
  setTimeout(() => form.removeAttribute("aria-busy"), wait);
});

document.getElementById("leave").addEventListener("click", () =>
  post("leave", {}).then(() => {
    localStorage.clear();
    location.reload();
  }, tellError),
);

function updated() {
  document.documentElement.classList.toggle("signs", canSign());
  showComments();
}

guardPresses();
updated();
setTimeout(updated, 1000); // an extension may arrive after the page
follow(updated);
if (document.getElementById("composer")) compose(document.getElementById("composer"));
