// The form for a skill. What is typed stays in the browser until a save has succeeded.

import { saves } from "./conflict.js";
import { draft, goTo, on, one, parse, report } from "./dom.js";
import { html, json, latest } from "./net.js";

const form = one("#editor", HTMLFormElement);
const { skill = "", check, leave = "" } = form.dataset;
const fields = [...form.querySelectorAll("input"), ...form.querySelectorAll("textarea")];
const kept = draft(`skill:${skill || check}`);
const signal = latest();
const edit = { revision: form.dataset.revision };
let checkTimer = 0;

/** @param {typeof fields} some */
const values = (some) => Object.fromEntries(some.map((field) => [field.name, field.value]));
const changes = () => values(fields.filter((field) => field.value !== field.defaultValue));

async function showChecks() {
  const body = { ...values(fields), id: skill || undefined };
  const fresh = parse(await html(`POST ${check}`, { body, signal: signal() }));
  for (const part of [...fresh.children]) one(`#${part.id}`, HTMLElement).replaceChildren(...part.childNodes);
}

function changed() {
  const isChanged = Object.keys(changes()).length > 0;
  if (!isChanged) kept.clear();
  const isSafe = !isChanged || kept.write({ ...edit, changes: changes() });
  window.onbeforeunload = isSafe ? null : (event) => event.preventDefault();
  clearTimeout(checkTimer);
  // A check that can't be made doesn't stop the writing, and a save says what is wrong.
  checkTimer = setTimeout(() => showChecks().catch(() => {}), 150);
}

/** @param {string} url */
function leaveFor(url) {
  kept.clear();
  window.onbeforeunload = null;
  return goTo(url);
}

async function save() {
  if (!skill) {
    const made = await json(form.dataset.create ?? "", { body: values(fields) });
    return leaveFor(`skill/${made.skill}`);
  }
  // Only what was changed is sent, so that a save after a conflict keeps the other's changes to the rest.
  await json(`PATCH api/skills/${skill}`, { body: changes(), revision: edit.revision });
  await leaveFor(leave);
}

// People type a title, and a name is its words in lowercase, joined by dashes.
const name = one("[name=name]", HTMLInputElement, form);
name.addEventListener("input", () => {
  const caret = name.selectionStart;
  const plain = name.value.toLowerCase().replace(/[ _]/g, "-");
  if (plain === name.value) return;
  name.value = plain;
  name.setSelectionRange(caret, caret);
});

name.addEventListener("blur", () => {
  name.value = name.value.replace(/^-+|-+$/g, "");
  changed();
});

form.addEventListener("input", changed);
saves(form, skill, edit, save);
on("click", "[data-discard]", () => leaveFor(location.href));
on("click", "[data-show]", (tab) => {
  form.dataset.showing = tab.dataset.show;
  for (const other of form.querySelectorAll("[data-show]")) other.ariaPressed = String(other === tab);
});

const earlier = kept.read();
if (earlier) {
  edit.revision = earlier.revision;
  for (const field of fields) field.value = earlier.changes[field.name] ?? field.value;
  one("#restored", HTMLElement).hidden = false;
}
showChecks().catch(report);
