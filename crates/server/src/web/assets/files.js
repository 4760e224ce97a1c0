// Changes a skill's files. The API takes the whole set to keep.

import { ask } from "./actions.js";
import { attempt, dataUrl, draft, on, onChoose, onDrop, one } from "./dom.js";
import { request } from "./net.js";

const root = one("#files", HTMLElement);
const { skill, revision, paths = "[]" } = root.dataset;

/**
 * @param {{path: string, text?: string, base64?: string}[]} written
 * @param {string} [removed]
 * @param {string} [seen]
 */
function change(written, removed, seen = revision) {
  /** @type {string[]} */
  const all = JSON.parse(paths);
  const kept = all.filter((path) => path !== removed && !written.some((file) => file.path === path));
  const files = [...kept.map((path) => ({ path })), ...written];
  return request(`PATCH api/skills/${skill}`, { body: { files }, revision: seen });
}

/** @param {File[]} chosen */
function upload(chosen) {
  attempt(root, async () => {
    const read = async (/** @type {File} */ file) => {
      if (file.size > 16 << 20) throw new Error(`A file holds at most 16 MiB, and ${file.name} is larger.`);
      return { path: file.name, base64: (await dataUrl(file)).split("base64,")[1] ?? "" };
    };
    await change(await Promise.all(chosen.map(read)));
    location.reload();
  });
}

const chooser = root.querySelector("input[type=file]");
if (chooser instanceof HTMLInputElement) {
  onChoose(chooser, upload);
  onDrop(upload);
}

on("click", "[data-new-file]", (button) =>
  ask(button, async ({ path = "" }) => {
    if (!JSON.parse(paths).includes(path)) await change([{ path, text: "" }]);
    location.assign(`skill/${skill}/files/${path.split("/").map(encodeURIComponent).join("/")}`);
  }),
);

on("click", "[data-remove-file]", (button) =>
  ask(button, async () => {
    await change([], button.dataset.removeFile);
    location.assign(`skill/${skill}`);
  }),
);

const text = root.querySelector("textarea");
if (text) {
  const path = text.dataset.path ?? "";
  const lineEnd = text.dataset.lineEnd === "crlf" ? "\r\n" : "\n";
  const kept = draft(`file:${skill}:${path}`);
  const earlier = kept.read();
  if (earlier !== null) text.value = earlier;
  one("#restored", HTMLElement).hidden = earlier === null;
  text.addEventListener("input", () => kept.write(text.value));
  const reload = () => {
    kept.clear();
    location.assign(location.pathname);
  };
  on("click", "[data-discard]", reload);
  root.addEventListener("submit", () =>
    attempt(root, () => change([{ path, text: text.value.replaceAll("\n", lineEnd) }]).then(reload)),
  );
}
