// The form for a skill. What is typed stays in the browser until a save has succeeded.

import { attempt, draft, on, one, parse, report } from "./dom.js";
import { html, json, latest, Refusal } from "./net.js";

const form = one("#editor", HTMLFormElement);
const { skill = "", check, leave = "" } = form.dataset;
const fields = [...form.querySelectorAll("input"), ...form.querySelectorAll("textarea")];
const kept = draft(`skill:${skill || check}`);
const signal = latest();
/** The revision that the edit began from. */
let revision = form.dataset.revision;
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
  const isSafe = !isChanged || kept.write({ revision, changes: changes() });
  window.onbeforeunload = isSafe ? null : (event) => event.preventDefault();
  clearTimeout(checkTimer);
  // A check that can't be made doesn't stop the writing, and a save says what is wrong.
  checkTimer = setTimeout(() => showChecks().catch(() => {}), 150);
}

/** @param {string} url */
function leaveFor(url) {
  kept.clear();
  window.onbeforeunload = null;
  location.assign(url);
}

async function save() {
  if (!skill)
    return leaveFor(`skill/${(await json(form.dataset.create ?? "", { body: values(fields) })).skill}`);
  try {
    // Only what was changed is sent, so that a save after a conflict keeps the other's changes to the rest.
    await json(`PATCH api/skills/${skill}`, { body: changes(), revision });
    leaveFor(leave);
  } catch (error) {
    if (!(error instanceof Refusal && error.code === "STALE_REVISION")) throw error;
    const conflict = one("#conflict", HTMLElement);
    conflict.replaceChildren(parse(await html(`GET skill/${skill}/conflict?from=${revision}`)));
    conflict.focus();
  }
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

form.addEventListener("input", changed);
form.addEventListener("submit", () => attempt(form, save));
form.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || !["s", "Enter"].includes(event.key)) return;
  event.preventDefault();
  form.requestSubmit();
});

on("click", "[data-save-over]", ({ dataset }) => {
  revision = dataset.saveOver;
  changed();
  form.requestSubmit();
});
on("click", "[data-discard]", () => leaveFor(location.href));
on("click", "[data-show]", (tab) => {
  form.dataset.showing = tab.dataset.show;
  for (const other of form.querySelectorAll("[data-show]")) other.ariaPressed = String(other === tab);
});

const earlier = kept.read();
if (earlier) {
  revision = earlier.revision;
  for (const field of fields) field.value = earlier.changes[field.name] ?? field.value;
  one("#restored", HTMLElement).hidden = false;
}
showChecks().catch(report);
