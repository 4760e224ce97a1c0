// Imports what is chosen, dropped or pasted, after a preview.

import { attempt, goTo, on, onChoose, onDrop, one, parse } from "./dom.js";
import { html, latest, request } from "./net.js";

const dialog = one("#importer", HTMLDialogElement);
const form = one("form", HTMLFormElement, dialog);
const [text, conflicts] = [
  one("textarea", HTMLTextAreaElement, form),
  one("select", HTMLSelectElement, form),
];
const preview = one("#import-preview", HTMLElement);
const signal = latest();
/** @type {Blob | undefined} */
let upload;

function query() {
  const query = new URLSearchParams({ on_conflict: conflicts.value });
  // A skill with no name of its own is called after its file.
  const stem = upload instanceof File ? upload.name.replace(/\.(md|zip|skill|tgz|tar\.gz)$/i, "") : "";
  if (stem && stem.toLowerCase() !== "skill") query.set("name", stem);
  return query;
}

/** @param {Blob | undefined} given */
async function look(given) {
  upload = given;
  if (!dialog.open) dialog.showModal();
  const [slot, aborted] = [one(".refusal", HTMLElement, form), signal()];
  slot.replaceChildren();
  preview.replaceChildren();
  if (!upload?.size) return;
  preview.ariaBusy = "true";
  try {
    preview.append(
      parse(await html(`POST ${form.dataset.preview}?${query()}`, { body: upload, signal: aborted })),
    );
  } catch (error) {
    if (!aborted.aborted && error instanceof Error) slot.textContent = error.message;
  }
  if (!aborted.aborted) preview.ariaBusy = null;
}

/** @param {File[]} files */
function take([file, ...more]) {
  text.value = "";
  look(more.length ? undefined : file);
  if (more.length)
    one(".refusal", HTMLElement, form).textContent = "Give one file at a time. A zip may hold many skills.";
}

onDrop(take);
onChoose(one("#import-file", HTMLInputElement), take);
text.addEventListener("input", () => look(new Blob([text.value])));
conflicts.addEventListener("change", () => look(upload));
on("click", "[data-import]", () => dialog.showModal());

document.addEventListener("paste", ({ clipboardData, target }) => {
  if (clipboardData?.files.length) return take([...clipboardData.files]);
  const pasted = clipboardData?.getData("text/plain");
  if (!pasted || (target instanceof Element && target.matches("input, textarea"))) return;
  text.value = pasted;
  look(new Blob([pasted]));
});

on("click", "[data-plan]", ({ dataset: { plan, then } }) =>
  attempt(form, async () => {
    await request(`${form.dataset.store}?${query()}&plan=${plan}`, { body: upload });
    await goTo(then);
  }),
);

if (location.hash === "#import") {
  history.replaceState(null, "", location.pathname);
  dialog.showModal();
}
