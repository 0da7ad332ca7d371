// A press counts only on a button that has stood still for long enough to be seen, and
// the second half of a double press counts for nothing.

import { tell } from "./toast.js";

const settle = 700; // milliseconds
const guarded = "[data-command] button, #leave, #device button, #test, #outbox button, .comments button";
const places = new WeakMap();
let pressedAt = -Infinity;

// look notes when each button has last moved, whatever moved it. The owner's own scrolling does not count. When
// the scrolled area changes its size, the browser scrolls by itself, and that does count.
function look() {
  for (const button of document.querySelectorAll(guarded)) {
    const { top, left } = button.getBoundingClientRect();
    const { scrollTop = 0, scrollHeight, clientHeight } = button.closest(".scroll") ?? {};
    const size = `${scrollHeight} in ${clientHeight}`;
    const last = places.get(button);
    const shift = top - last?.top;
    const onlyScrolled = size === last?.size && Math.abs(shift + scrollTop - last.scrollTop) < 4;
    const still = Math.abs(left - last?.left) < 4 && (Math.abs(shift) < 4 || onlyScrolled);
    places.set(button, { top, left, scrollTop, size, since: still ? last.since : performance.now() });
  }
}

// unsettle restarts every button's wait. It is called by whatever scrolls the
// page without the owner, or brings it back into view.
export function unsettle() {
  for (const button of document.querySelectorAll(guarded)) places.delete(button);
}

export function guardPresses() {
  setInterval(() => document.hidden || look(), 100);
  document.addEventListener("visibilitychange", unsettle);
  addEventListener("pageshow", unsettle);
  document.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (!button || event.detail === 0) return; // a key goes to the focus, which stays with its button
    const now = performance.now();
    const isDouble = event.detail > 1 || now - pressedAt < settle;
    if (!button.matches(guarded)) return void (pressedAt = now);
    look();
    if (!isDouble && now - places.get(button).since >= settle) return void (pressedAt = now);
    event.preventDefault();
    event.stopPropagation();
    if (isDouble || button.closest("[aria-busy]")) return;
    tell("That button had only just moved there, so this press did not count. Check what you meant, and press again.");
  }, true);
}
