// The service worker shows notifications, and opens their pages. It keeps no page and sends nothing.

addEventListener("install", () => skipWaiting());

addEventListener("push", (event) => {
  const { title, body, path, tag } = event.data.json();
  event.waitUntil(registration.showNotification(title, { body, tag, data: path, icon: "/console/static/icon.png" }));
});

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(clients.openWindow(event.notification.data));
});
