// The buttons of the Notifications page.

import { post } from "./send.js";
import { tell, tellError, tellResponse } from "./toast.js";

// A phone offers to install a page that has a service worker.
navigator.serviceWorker?.register("/console/worker.js").catch(() => {}); // subscribe says what is wrong

async function pushManager() {
  if (!navigator.serviceWorker || !window.PushManager) {
    throw new Error("This browser has no Web Push here. " +
      "Open the console over https; on an iPhone, add it to the Home Screen first.");
  }
  await navigator.serviceWorker.register("/console/worker.js");
  return (await navigator.serviceWorker.ready).pushManager;
}

const actions = {
  async subscribe({ dataset: { key } }) {
    const asked = window.Notification?.requestPermission(); // Safari asks only during the press itself
    const manager = await pushManager();
    if ((await asked) !== "granted") {
      throw new Error("The browser blocks this site's notifications. Allow them in its settings, and press again.");
    }
    await (await manager.getSubscription())?.unsubscribe(); // an old subscription may be for another key
    await post("notifications", await manager.subscribe({ userVisibleOnly: true, applicationServerKey: key }));
    tell("Notifications are on for this device.", "taken");
  },
  async unsubscribe() {
    await post("notifications", null);
    tell("Notifications are off for this device.", "taken");
  },
  async test() {
    tellResponse(await (await post("notifications/test", {})).json());
  },
};

document.addEventListener("click", async ({ target }) => {
  if (!Object.hasOwn(actions, target.id) || target.hasAttribute("aria-busy")) return;
  target.setAttribute("aria-busy", "true");
  await actions[target.id](target).catch(tellError);
  target.removeAttribute("aria-busy");
});
