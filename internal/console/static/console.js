// Every form on a page is one chat message: its command, and then what was typed.

import { compose } from "./composer.js";
import { follow, justMoved } from "./live.js";
import { call, canSign, post, send } from "./send.js";

const toast = document.getElementById("toast");
let fading;

// tell shows a line. A refusal stays until it is dismissed or replaced.
function tell(text, type = "") {
  clearTimeout(fading);
  toast.textContent = text;
  toast.className = `toast ${type}`;
  if (text && type !== "refusal") fading = setTimeout(() => tell(""), 5000);
}

async function submit(form) {
  const { channel, thread, command } = form.dataset;
  const field = form.elements.text;
  const typed = field?.value ?? "";
  const id = await send({ channel, thread, text: command ? `${command} ${typed}`.trim() : typed });
  if (field?.value.startsWith(typed)) {
    field.value = field.value.slice(typed.length); // more may have been typed meanwhile
    field.dispatchEvent(new Event("input"));
  }
  const log = document.getElementById("log");
  const here = document.getElementById("composer")?.dataset;
  if (log && here?.channel === channel && here.thread === thread) {
    if (location.search) location.search = "";
    log.scrollTop = log.scrollHeight;
    return;
  }
  const response = await (await call(`response/${id}`)).json();
  tell(response.text, response.refused ? "refusal" : "taken");
}

const refused = (error) => tell(error?.message ?? String(error), "refusal");

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.hasAttribute("aria-busy")) return;
  form.setAttribute("aria-busy", "true");
  tell("");
  submit(form).catch(refused).finally(() => form.removeAttribute("aria-busy"));
});

// A click that was aimed at one request must not land on another that took its place.
document.addEventListener("click", (event) => {
  const form = event.target.closest("button")?.form;
  if (event.detail === 0 || !form || !justMoved(form)) return;
  event.preventDefault();
  tell("The page moved just then, so nothing was sent. Check what you meant, and press again.");
});

document.getElementById("leave").addEventListener("click", () =>
  post("leave", {}).then(() => {
    localStorage.removeItem("proof");
    sessionStorage.clear();
    location.reload();
  }, refused),
);
toast.addEventListener("click", () => tell(""));
addEventListener("keydown", ({ key }) => key === "Escape" && tell(""));

function showActions() {
  document.documentElement.classList.toggle("signs", canSign());
}
showActions();
setTimeout(showActions, 1000); // an extension may arrive after the page
follow(showActions);
document.querySelector(".channels [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
if (document.getElementById("text")) compose(document.getElementById("text"));
