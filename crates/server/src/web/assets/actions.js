// Buttons and forms that call the API, as their attributes say:
//
//   data-api       the method and address
//   data-body      JSON to send, which a form's own fields join
//   data-revision  the revision that the page shows
//   data-ask       a question to put first; data-yes names its button, and data-field a value to ask for
//   data-then      an address to go to, where {field} is the answer's; "#id" refills a region; none reloads

import { attempt, goTo, on, one } from "./dom.js";
import { json } from "./net.js";
import { refill } from "./regions.js";

/**
 * @param {HTMLElement} element
 * @param {Record<string, unknown>} fields
 */
async function call(element, fields) {
  const { api = "", body, revision, then } = element.dataset;
  const sent = api.startsWith("DELETE") ? undefined : { ...JSON.parse(body ?? "{}"), ...fields };
  const answer = await json(api, { body: sent, revision });
  one("#ask", HTMLDialogElement).close();
  if (answer.token || answer.path) await reveal(answer);
  if (then === "stay") return;
  if (!then?.startsWith("#"))
    return goTo(then?.replace(/\{(\w+)\}/g, (_, field) => encodeURIComponent(answer[field])));
  // The button that had the focus is replaced too.
  const href = element.closest("li")?.querySelector("a")?.getAttribute("href");
  await refill(then.slice(1));
  const same = document.querySelector(`${then} a[href="${href}"]`) ?? document.querySelector(`${then} a`);
  if (same instanceof HTMLElement) same.focus();
}

/**
 * Shows a new token or share link, until it is dismissed.
 * @param {{token?: string, path?: string}} secret
 */
function reveal({ token, path }) {
  const dialog = one("#secret", HTMLDialogElement);
  const texts = {
    link: token && `${document.baseURI}sign-in#token=${token}`,
    token,
    share: path && `DISABLE_TELEMETRY=1 npx skills add ${document.baseURI}${path.slice(1)} --global`,
  };
  for (const [name, text] of Object.entries(texts)) {
    one(`#secret-${name}`, HTMLElement).hidden = !text;
    one(`#secret-${name} code`, HTMLElement).textContent = text ?? "";
  }
  dialog.showModal();
  return new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
}

/**
 * Puts an element's question, and keeps it open until `proceed` succeeds.
 * @param {HTMLElement} element
 * @param {(fields: Record<string, string>) => Promise<unknown>} proceed
 */
export function ask(element, proceed) {
  const { ask: question = "", yes = "", field, value = "" } = element.dataset;
  const dialog = one("#ask", HTMLDialogElement);
  const [form, text] = [one("form", HTMLFormElement, dialog), one("#ask-text", HTMLInputElement)];
  const button = one("#ask-yes", HTMLButtonElement);
  one("#ask-title", HTMLElement).textContent = question;
  one(".refusal", HTMLElement, form).replaceChildren();
  button.textContent = yes;
  button.classList.toggle("danger", element.classList.contains("danger"));
  text.hidden = text.disabled = !field;
  text.value = value;
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(form, () => proceed(field ? { [field]: text.value } : {}));
  };
  dialog.showModal();
  text.select();
}

on("click", "button[data-api]", (button) =>
  button.dataset.ask
    ? ask(button, (fields) => call(button, fields))
    : attempt(button, () => call(button, {})),
);

on("submit", "form[data-api]", (form, event) => {
  event.preventDefault();
  const fields = [...form.querySelectorAll("input"), ...form.querySelectorAll("select")];
  const value = (/** @type {HTMLInputElement | HTMLSelectElement} */ field) =>
    "json" in field.dataset ? JSON.parse(field.value) : field.value;
  attempt(form, () => call(form, Object.fromEntries(fields.map((field) => [field.name, value(field)]))));
});
