// Parts of a page that the server renders again: a form fills the element that `data-fills` names,
// and a `data-more` button gives way to the rest of its list.

import { attempt, on, one, parse, report } from "./dom.js";
import { html, latest } from "./net.js";

/** @type {Map<string, () => AbortSignal>} */
const signals = new Map();

/** @param {string} id */
export async function refill(id) {
  const form = one(`form[data-fills="${id}"]`, HTMLFormElement);
  const signal = signals.get(id) ?? latest();
  signals.set(id, signal);
  const query = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  const fresh = await html(`GET ${form.getAttribute("action")}?${query}`, { signal: signal() });
  const region = one(`#${id}`, HTMLElement);
  region.replaceChildren(parse(fresh));
  region.dispatchEvent(new Event("refilled"));
}

on("input", "form[data-fills]", (form) => refill(form.dataset.fills ?? "").catch(report));

on("submit", "form[data-fills]", (form, event) => {
  event.preventDefault();
  refill(form.dataset.fills ?? "").catch(report);
});

on("click", "[data-more]", (button) =>
  attempt(button, async () => {
    const rest = parse(await html(`GET ${button.dataset.more}`));
    const [first, after] = [rest.querySelector("a, button"), button.parentElement?.nextElementSibling];
    const top = after?.getBoundingClientRect().top ?? 0;
    button.parentElement?.replaceWith(rest);
    // What was being read stays where it was.
    after?.closest(".scroller")?.scrollBy(0, after.getBoundingClientRect().top - top);
    if (first instanceof HTMLElement) first.focus({ preventScroll: true });
  }),
);

// `toggle` doesn't bubble.
document.addEventListener(
  "toggle",
  ({ target }) => {
    if (!(target instanceof HTMLDetailsElement && target.open && target.dataset.loads)) return;
    attempt(target, async () => {
      target.append(parse(await html(`GET ${target.dataset.loads}`)));
      delete target.dataset.loads;
    });
  },
  true,
);
