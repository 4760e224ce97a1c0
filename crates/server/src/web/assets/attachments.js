// The files that will go with the next message. Each is uploaded as soon as it is added.

import { conversation } from "./conversation.js";
import { dataUrl, onChoose, onDrop, one, report } from "./dom.js";
import { json } from "./net.js";

const PICTURES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const THUMBNAIL_BYTES = 16_000_000;

const form = one("#composer", HTMLFormElement);
const tray = one("#attachments", HTMLElement);
/** @type {Map<Element, Promise<{name: string, digest: string}>>} */
const uploads = new Map();

/**
 * @param {File} file
 * @param {AbortSignal} signal
 */
async function upload(file, signal) {
  // A browser would send it all before it shows the server's refusal.
  if (file.size > Number(tray.dataset.mostBytes)) throw new Error("It is over the limit of 100 MB.");
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => Promise.reject(new Error("It can't be read. If it is a folder, zip it first.")));
  const query = new URLSearchParams({ name: file.name });
  return json(`POST api/conversations/${await conversation()}/attachments?${query}`, { body: file, signal });
}

/** @param {File} file */
function attach(file) {
  const isPicture = PICTURES.includes(file.type) && file.size <= THUMBNAIL_BYTES;
  const template = one(isPicture ? "#thumbnail" : "#attached-file", HTMLTemplateElement);
  const item = one("div", HTMLElement, document.importNode(template.content, true));
  const abort = new AbortController();
  const uploading = upload(file, abort.signal).catch((error) => {
    throw abort.signal.aborted ? error : new Error(`${file.name} wasn't attached. ${error.message}`);
  });
  const remove = () => {
    abort.abort();
    uploads.delete(item);
    item.remove();
  };
  item.title = file.name;
  item.querySelector("span")?.append(file.name);
  if (isPicture) dataUrl(file).then((url) => item.querySelector("img")?.setAttribute("src", url), remove);
  one("button", HTMLButtonElement, item).onclick = remove;
  uploads.set(item, uploading);
  tray.append(item);
  uploading.then(
    () => item.removeAttribute("aria-busy"),
    (error) => {
      remove();
      report(error, form);
    },
  );
}

/** @param {File[]} files */
function attachAll(files) {
  form.querySelector(".refusal")?.replaceChildren();
  files.forEach(attach);
}

/** @type {Element[]} */
let taken = [];

/** Waits for every upload, also for one that begins meanwhile. It fails if one does, so no message goes without its file. */
export async function files() {
  while (tray.querySelector("[aria-busy]")) await Promise.all(uploads.values());
  taken = [...uploads.keys()];
  return (await Promise.all(uploads.values())).map(({ name, digest }) => ({ name, digest }));
}

/** Removes those that `files` last gave. */
export function clearFiles() {
  for (const item of taken) {
    uploads.delete(item);
    item.remove();
  }
}

// Files aren't kept with the draft.
addEventListener("beforeunload", (event) => uploads.size && event.preventDefault());
onDrop(attachAll);
onChoose(one("#attach-files", HTMLInputElement), attachAll);
form.addEventListener("paste", (event) => {
  // Office programs put a picture of copied text beside it.
  if (!event.clipboardData?.files.length || event.clipboardData.getData("text/plain")) return;
  event.preventDefault();
  attachAll([...event.clipboardData.files]);
});
