// Changes a skill's files. The API takes the whole set to keep.

import { ask } from "./actions.js";
import { saves } from "./conflict.js";
import { attempt, dataUrl, draft, goTo, on, onChoose, onDrop, one } from "./dom.js";
import { json } from "./net.js";

const root = one("#files", HTMLElement);
const { skill = "", revision } = root.dataset;

/**
 * @param {{path: string, text?: string, base64?: string}[]} written
 * @param {{removed?: string, seen?: string}} [options]
 */
async function change(written, { removed, seen = revision } = {}) {
  /** @type {{path: string}[]} */
  const all = (await json(`GET api/skills/${skill}/files?revision=${seen}`)).items;
  const others = all.filter(({ path }) => path !== removed && !written.some((file) => file.path === path));
  const files = [...others.map(({ path }) => ({ path })), ...written];
  await json(`PATCH api/skills/${skill}`, { body: { files }, revision: seen });
}

/** @param {File[]} chosen */
function upload(chosen) {
  attempt(root, async () => {
    const read = async (/** @type {File} */ file) => {
      if (file.size > 16 << 20) throw new Error(`A file holds at most 16 MiB, and ${file.name} is larger.`);
      return { path: file.name, base64: (await dataUrl(file)).split("base64,")[1] ?? "" };
    };
    await change(await Promise.all(chosen.map(read)));
    await goTo();
  });
}

const chooser = root.querySelector("input[type=file]");
if (chooser instanceof HTMLInputElement) {
  onChoose(chooser, upload);
  onDrop(upload);
}

on("click", "[data-new-file]", (button) =>
  ask(button, async ({ path = "" }) => {
    const exists = [...root.querySelectorAll(".name")].some((name) => name.textContent === path);
    if (!exists) await change([{ path, text: "" }]);
    await goTo(`skill/${skill}/files/${path.split("/").map(encodeURIComponent).join("/")}`);
  }),
);

on("click", "[data-remove-file]", (button) =>
  ask(button, async () => {
    await change([], { removed: button.dataset.removeFile });
    await goTo(`skill/${skill}`);
  }),
);

const text = root.querySelector("textarea");
if (text) {
  const path = text.dataset.path ?? "";
  const lineEnd = text.dataset.lineEnd === "crlf" ? "\r\n" : "\n";
  const kept = draft(`file:${skill}:${path}`);
  const earlier = kept.read();
  const edit = { revision: earlier?.revision ?? revision };
  if (earlier) text.value = earlier.text;
  one("#restored", HTMLElement).hidden = !earlier;
  text.addEventListener("input", () => kept.write({ ...edit, text: text.value }));
  const leave = () => {
    kept.clear();
    return goTo(location.pathname);
  };
  on("click", "[data-discard]", leave);
  saves(one("form", HTMLFormElement, root), skill, edit, async () => {
    await change([{ path, text: text.value.replaceAll("\n", lineEnd) }], { seen: edit.revision });
    await leave();
  });
}
