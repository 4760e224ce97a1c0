// What the editors of a skill and of its files share: saving by key, and a save that meets someone else's change.

import { attempt, on, one, parse } from "./dom.js";
import { html, json, Refusal } from "./net.js";

/**
 * @param {HTMLFormElement} form
 * @param {string} skill
 * @param {{revision?: string}} edit The revision that the edit began from.
 * @param {() => Promise<unknown>} save
 */
export function saves(form, skill, edit, save) {
  async function saveOrShowConflict() {
    try {
      await save();
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "STALE_REVISION")) throw error;
      const conflict = one("#conflict", HTMLElement);
      conflict.replaceChildren(parse(await html(`GET skill/${skill}/conflict?from=${edit.revision}`)));
      conflict.focus();
    }
  }

  form.addEventListener("submit", () => attempt(form, saveOrShowConflict));
  document.addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey) || !["s", "Enter"].includes(event.key)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  on("click", "[data-save-over]", ({ dataset: { saveOver: revision, restore } }) =>
    attempt(form, async () => {
      edit.revision = restore ? (await json(restore, { body: {}, revision })).revision : revision;
      await saveOrShowConflict();
    }),
  );
}
