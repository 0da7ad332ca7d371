// One line at the top of the page, on what has just happened.

const toast = document.getElementById("toast");
let fading;

// tell shows a line. A refusal stays until it is dismissed or replaced.
export function tell(text, type = "") {
  clearTimeout(fading);
  toast.textContent = text;
  toast.className = `toast ${type}`;
  if (text && type !== "refusal") fading = setTimeout(() => tell(""), 5000);
}

export const tellError = (error) => tell(error?.message ?? String(error), "refusal");

export const tellResponse = ({ text, refused }) => tell(text, refused ? "refusal" : "taken");

toast.addEventListener("click", () => tell(""));
addEventListener("keydown", ({ key }) => key === "Escape" && tell(""));
