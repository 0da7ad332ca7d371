// Exchanges the secret in a link's fragment for the cookie and the proof.

const [form, ask, fault] = ["enter", "ask", "fault"].map((id) => document.getElementById(id));
let secret;

function readLink() {
  secret = location.pathname === "/console/enter" ? location.hash.slice(1) : "";
  form.hidden = !secret;
  ask.hidden = !!secret;
  if (!secret) return;
  fault.hidden = true;
  history.replaceState(null, "", location.pathname);
  form.querySelector("button").focus();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    localStorage.getItem("proof"); // a browser that refuses storage must not spend the link
    const response = await fetch("/console/enter", { method: "POST", headers: { "Console-Proof": secret } });
    if (!response.ok) throw new Error(await response.text());
    localStorage.setItem("proof", await response.text());
    location.replace("/console/");
  } catch (error) {
    fault.textContent = error.message;
    fault.hidden = false;
  }
});

addEventListener("hashchange", readLink);
readLink();
