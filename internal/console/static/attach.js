// Pictures and files for a message: pasted, dropped or picked. Each is uploaded at once.

import { button, byId, element } from "./dom.js";
import { call, proof } from "./send.js";
import { tellError } from "./toast.js";

// A model takes no picture past maxBytes or maxSide, which a phone's photos often are. Such a
// picture is scaled down so that its longest edge is `side` pixels.
const [maxBytes, maxSide, side] = [3_750_000, 8000, 2560];

async function fitted(file) {
  const picture = file.type.startsWith("image/") && (await createImageBitmap(file).catch(() => null));
  const longest = picture && Math.max(picture.width, picture.height);
  const known = /^image\/(png|jpeg|gif|webp)$/.test(file.type);
  if (!picture || (known && file.size <= maxBytes && longest <= maxSide)) return file;
  const scale = Math.min(1, side / longest);
  const canvas = new OffscreenCanvas(Math.ceil(picture.width * scale), Math.ceil(picture.height * scale));
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: "white" });
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(picture, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
}

// attachments keeps the list above the box, and calls changed after each change to it.
export function attachments(changed) {
  let files = [];
  const uploads = new Map(); // from each promise to its file's name

  function set(all) {
    files = all;
    const done = files.map((file) => {
      const remove = Object.assign(button("×", () => set(files.filter((other) => other !== file))),
        { ariaLabel: `Remove ${file.name}` });
      const preview = file.type.startsWith("image/")
        ? [element("img", { src: `/console/files/${file.hash}`, alt: "" })] : [];
      return element("li", {}, ...preview, element("span", {}, file.name), remove);
    });
    byId("attached").replaceChildren(...done,
      ...[...uploads.values()].map((name) => element("li", { className: "muted" }, `Uploading ${name}…`)));
    changed();
  }

  async function upload(file) {
    const stored = await (await call("files", { method: "POST", headers: proof(), body: await fitted(file) })).json();
    files = [...files, { ...stored, name: file.name }];
    return true;
  }

  function add(picked) {
    for (const file of picked) {
      const under = upload(file).catch((error) => tellError(`${file.name}: ${error.message}`)).finally(() => {
        uploads.delete(under);
        set(files);
      });
      uploads.set(under, file.name);
    }
    set(files);
  }

  byId("attach").addEventListener("click", () => byId("pick").click());
  byId("pick").addEventListener("change", ({ target }) => {
    add([...target.files]);
    target.value = "";
  });
  addEventListener("paste", ({ clipboardData }) => add([...clipboardData.files]));
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => {
    if (event.dataTransfer.files.length) event.preventDefault();
    add([...event.dataTransfer.files]);
  });

  // uploaded waits for the uploads under way, and reports whether all have arrived.
  const uploaded = async () => (await Promise.all(uploads.keys())).every(Boolean);
  return { set, list: () => files, uploading: () => uploads.size > 0, uploaded };
}
