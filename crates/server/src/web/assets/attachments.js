// The images that will go with the next message.

import { dataUrl, onChoose, onDrop, one, report } from "./dom.js";

const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** Providers refuse an image of more than about 5 MB as base64, and scale a large one down anyway. */
const MOST_BYTES = 3_000_000;
const LONGEST_SIDE = 2048;

const form = one("#composer", HTMLFormElement);
const tray = one("#attachments", HTMLElement);

/** @param {File} file */
async function fitted(file) {
  const image = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} isn't a PNG, JPEG, GIF or WebP image. Paste text into the message.`);
  });
  if (TYPES.includes(file.type) && file.size <= MOST_BYTES) return file;
  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  const canvas = new OffscreenCanvas(Math.ceil(image.width * scale), Math.ceil(image.height * scale));
  const pen = canvas.getContext("2d");
  if (pen) pen.fillStyle = "white";
  pen?.fillRect(0, 0, canvas.width, canvas.height);
  pen?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.9 });
}

/** @param {string} url */
function attachUrl(url) {
  const thumbnail = document.importNode(one("#thumbnail", HTMLTemplateElement).content, true);
  one("img", HTMLImageElement, thumbnail).src = url;
  const button = one("button", HTMLButtonElement, thumbnail);
  button.onclick = () => button.parentElement?.remove();
  tray.append(thumbnail);
}

/** @param {File[]} files */
async function attach(files) {
  for (const file of files)
    await fitted(file)
      .then(dataUrl)
      .then(attachUrl, (error) => report(error, form));
}

export const images = () => [...tray.querySelectorAll("img")].map(({ src }) => ({ url: src }));
export const clearImages = () => tray.replaceChildren();

// Images are too large to keep with the draft.
addEventListener("beforeunload", (event) => tray.childElementCount && event.preventDefault());
onDrop(attach);
onChoose(one("#image-files", HTMLInputElement), attach);
form.addEventListener("paste", (event) => {
  // Office programs put a picture of copied text beside it.
  if (!event.clipboardData?.files.length || event.clipboardData.getData("text/plain")) return;
  event.preventDefault();
  attach([...event.clipboardData.files]);
});
