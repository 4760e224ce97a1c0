import { parse } from "./dom.js";

/**
 * Lets a text field's keys walk and choose the options of a list.
 * @param {HTMLElement} field
 * @param {HTMLElement} list
 * @param {(option: HTMLElement) => unknown} choose
 */
export function listbox(field, list, choose) {
  const options = () =>
    [...list.querySelectorAll("[role=option]:not([aria-disabled])")].filter(
      (found) => found instanceof HTMLElement,
    );
  const active = () => options().find((option) => option.ariaSelected === "true");

  /** @param {HTMLElement | undefined} option */
  function activate(option) {
    for (const other of options()) other.ariaSelected = String(other === option);
    if (option) field.setAttribute("aria-activedescendant", option.id);
    else field.removeAttribute("aria-activedescendant");
  }

  /** @param {Event} event */
  const pointedAt = ({ target }) =>
    options().find((option) => target instanceof Node && option.contains(target));
  list.addEventListener("pointermove", (event) => activate(pointedAt(event) ?? active()));
  // The field keeps the focus.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", (event) => {
    const option = pointedAt(event);
    if (option) choose(option);
  });

  return {
    options,
    active,
    /** @param {string} html */
    fill(html) {
      list.replaceChildren(parse(html));
      for (const [index, option] of options().entries()) option.id = `${list.id}-${index}`;
      list.scrollTop = 0;
      activate(options()[0]);
    },
    /** @param {KeyboardEvent} event */
    walk(event) {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      const [all, current] = [options(), active()];
      if (!step || !current) return;
      event.preventDefault();
      const next = all.at((all.indexOf(current) + step) % all.length);
      activate(next);
      next?.scrollIntoView({ block: "nearest" });
    },
  };
}
