// The message being written, and the skill that is picked for it.

import { clearFiles, files } from "./attachments.js";
import { agent } from "./conversation.js";
import { draft, on, one, report } from "./dom.js";
import { listbox } from "./listbox.js";
import { html, latest } from "./net.js";

export const form = one("#composer", HTMLFormElement);
const field = one("#message", HTMLTextAreaElement);
const [chip, chipName] = [one("#chip", HTMLElement), one("#chip span", HTMLElement)];
const picker = one("#picker", HTMLElement);
const list = listbox(field, picker, choose);
const signal = latest();
// Each tab has a new chat of its own.
const kept = ({ conversation, space } = form.dataset) =>
  conversation ? draft(`message:${conversation}`) : draft(`message:${space}`, sessionStorage);
/** The start of a message that asks for a skill. */
const SLASH = /^\/([^\s/]{0,128})(\s|$)/;
let picking = Promise.resolve();

/**
 * @param {string} message
 * @param {string} skill
 */
function write(message, skill) {
  field.value = message;
  setSkill(skill);
}

/** @param {string} name */
function setSkill(name) {
  chipName.textContent = name;
  chip.hidden = !name;
  changed();
}

function changed() {
  field.style.height = "auto";
  field.style.height = `${field.scrollHeight}px`;
  if (field.value || chipName.textContent) kept().write([field.value, chipName.textContent]);
  else kept().clear();
}

function closePicker() {
  signal();
  picker.hidden = true;
  list.fill("");
}

/** @param {HTMLElement} option */
function choose({ dataset: { skill, href } }) {
  closePicker();
  write(field.value.replace(SLASH, ""), skill ?? "");
  field.focus();
  if (href) location.assign(href);
}

async function pick() {
  const [, typed, space] = SLASH.exec(field.value) ?? [];
  if (typed === undefined || field.selectionStart < 1) return closePicker();
  const query = new URLSearchParams({ q: typed, agent: agent() ?? form.dataset.agent ?? "" });
  list.fill(await html(`GET ${form.dataset.picker}?${query}`, { signal: signal() }));
  // A whole name and a space choose that skill, as in the terminal.
  const named = list.options().find((option) => option.dataset.skill === typed);
  if (space && named) choose(named);
  else if (space && field.selectionStart > typed.length + 1) closePicker();
  else picker.hidden = false;
}

function startPicking() {
  picking = pick().catch((error) => report(error, form));
}

/** What to send, once its files are uploaded, or nothing if there is no text and no file. */
export async function message() {
  await picking;
  const attached = await files();
  if (!field.value.trim() && !attached.length) {
    field.focus();
    if (chipName.textContent) throw new Error("Write a message to go with it.");
    return undefined;
  }
  return { message: field.value, skill: chipName.textContent, agent: agent(), files: attached };
}

/**
 * Empties it of a message that the server has stored. What was typed since then stays.
 * @param {string} sent
 */
export function clear(sent) {
  closePicker();
  clearFiles();
  write(field.value.startsWith(sent) ? field.value.slice(sent.length) : field.value, "");
}

/** @param {string} id */
export function moveTo(id) {
  kept().clear();
  form.dataset.conversation = id;
  changed();
}

field.addEventListener("input", () => {
  changed();
  startPicking();
});
field.addEventListener("blur", closePicker);
field.addEventListener("keydown", async (event) => {
  if (event.isComposing) return;
  list.walk(event);
  if (event.key === "Escape" && !picker.hidden) {
    event.stopPropagation();
    closePicker();
  }
  if (event.key === "Backspace" && field.selectionEnd === 0) setSkill("");
  // A phone's keyboard has no Shift-Enter, so there Enter makes a new line.
  const sends = event.key === "Enter" && !event.shiftKey && !matchMedia("(pointer: coarse)").matches;
  if (!sends && !(event.key === "Tab" && !event.shiftKey && list.active())) return;
  event.preventDefault();
  await picking;
  const option = list.active();
  if (option) choose(option);
  else if (sends) form.requestSubmit();
});

on("click", "#chip button", () => {
  setSkill("");
  field.focus();
});
on("click", "[data-skill-choice]", ({ dataset }) => {
  setSkill(dataset.skillChoice ?? "");
  field.focus();
});
on("click", "#pick-skill", () => {
  field.focus();
  if (!SLASH.test(field.value)) field.value = field.value ? `/ ${field.value}` : "/";
  field.setSelectionRange(1, 1);
  startPicking();
});

const [keptText = "", keptSkill = ""] = kept().read() ?? [];
write(field.value || keptText, new URLSearchParams(location.search).get("skill") ?? keptSkill);
history.replaceState(null, "", location.pathname);
