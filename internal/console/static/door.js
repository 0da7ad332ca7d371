// Exchanges the secret in a link's fragment for the cookie and the proof.

const [form, ask, fault] = ["enter", "ask", "fault"].map((id) => document.getElementById(id));
let secret;

const isDoor = location.pathname === "/console/enter";

function offer(link) {
  secret = link.split("#")[1]?.trim();
  form.hidden = !secret;
  ask.hidden = !!secret;
  if (!secret) return;
  fault.hidden = true;
  history.replaceState(null, "", location.pathname + location.search);
  form.querySelector("button").focus();
}

function goIn() {
  history.replaceState(null, "", location.pathname + location.search); // otherwise only the fragment would change
  location.replace(isDoor ? "/console/" : location.href);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    localStorage.getItem("proof"); // a browser that refuses storage must not spend the link
    const response = await fetch("/console/enter", { method: "POST", headers: { "Console-Proof": secret } });
    if (!response.ok) throw new Error(await response.text());
    if (response.status !== 204) localStorage.setItem("proof", await response.text()); // 204: already signed in
    goIn();
  } catch (error) {
    fault.textContent = error.message;
    fault.hidden = false;
  }
});

const readLink = () => isDoor && offer(location.hash);
addEventListener("hashchange", readLink);
document.getElementById("pasted").addEventListener("input", ({ target }) => offer(target.value));
readLink();

// A link from another site, as in a notification, comes without the cookie. This fetch does send the cookie.
if (!secret && (await fetch("/console/")).ok) goIn();
