export const byId = (id) => document.getElementById(id);

// element makes a DOM element with some properties and children. A child that is a string stays text.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (label, onclick) => element("button", { type: "button", onclick }, label);

// load and save keep a value in this browser, through a reload and a closed app. Saving an empty value removes the key.
export const load = (key) => JSON.parse(localStorage.getItem(key));

export function save(key, value) {
  if (value) localStorage.setItem(key, JSON.stringify(value));
  else localStorage.removeItem(key);
}
