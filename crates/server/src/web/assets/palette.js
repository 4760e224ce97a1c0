import { on, one, report } from "./dom.js";
import { listbox } from "./listbox.js";
import { html, latest } from "./net.js";

const dialog = one("#palette", HTMLDialogElement);
const field = one("input", HTMLInputElement, dialog);
const list = listbox(field, one("#palette-options", HTMLElement), choose);
const signal = latest();
let filling = Promise.resolve();

/** @param {HTMLElement} option */
function choose({ dataset: { href, press } }) {
  dialog.close();
  if (press) one(press, HTMLElement).click();
  if (href) location.assign(href);
}

function fill() {
  const url = `${dialog.dataset.source}&q=${encodeURIComponent(field.value)}`;
  filling = html(`GET ${url}`, { signal: signal() }).then(list.fill, report);
}

function open() {
  field.value = "";
  fill();
  dialog.showModal();
}

field.addEventListener("input", fill);
field.addEventListener("keydown", async (event) => {
  list.walk(event);
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  // A quick typist means the first match of all that they typed.
  await filling;
  const option = list.active();
  if (option) choose(option);
});

on("click", "[data-palette]", open);
document.addEventListener("keydown", (event) => {
  if (event.key?.toLowerCase() !== "k" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  if (dialog.open) dialog.close();
  else open();
});
