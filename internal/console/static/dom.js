export const byId = (id) => document.getElementById(id);

// element makes one with some properties and children. Strings among those stay text.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (label, onclick) => element("button", { type: "button", onclick }, label);

// load and save keep a value in this browser, through a reload and a closed app. No value removes it.
export const load = (key) => JSON.parse(localStorage.getItem(key));

export function save(key, value) {
  if (value) localStorage.setItem(key, JSON.stringify(value));
  else localStorage.removeItem(key);
}
