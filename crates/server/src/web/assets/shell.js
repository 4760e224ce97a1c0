// What works the same on every page.

import { clearDrafts, on, one, toast, wordTimes } from "./dom.js";

wordTimes(document);
if (/Mac|iPhone|iPad/.test(navigator.userAgent)) {
  for (const key of document.querySelectorAll("kbd")) key.textContent = key.textContent.replace("Ctrl ", "⌘");
}
for (const list of document.querySelectorAll("[data-server]")) {
  for (const code of list.querySelectorAll("code")) {
    code.textContent = code.textContent.replaceAll(
      list.getAttribute("data-server") ?? "",
      () => document.baseURI,
    );
  }
}

on("click", "[data-close]", (button) => button.closest("dialog")?.close());
on("click", "[data-focus]", (button) => one(`#${button.dataset.focus}`, HTMLElement).focus());
on("click", "[data-click]", (button) => one(`#${button.dataset.click}`, HTMLElement).click());
on("click", ".menu > *", (item) => item.parentElement?.hidePopover());
on("submit", "#sign-out", clearDrafts);

on("mousedown", "#palette, #inspector", (dialog, event) => {
  if (event.target === dialog && dialog instanceof HTMLDialogElement) dialog.close();
});

/** @param {boolean} open */
function setDrawer(open) {
  const button = one(".drawer-button", HTMLElement);
  document.body.classList.toggle("drawer-open", open);
  button.ariaExpanded = String(open);
  one("#main", HTMLElement).inert = open;
  (open ? one(".space-button", HTMLElement) : button).focus();
}

const isDrawerOpen = () => document.body.classList.contains("drawer-open");
on("click", "[data-drawer]", () => setDrawer(!isDrawerOpen()));
on("keydown", "#sidebar", (_, { key }) => key === "Escape" && isDrawerOpen() && setDrawer(false));
matchMedia("(width > 48rem)").addEventListener("change", () => isDrawerOpen() && setDrawer(false));

on("click", "[data-theme-switch]", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  root.dataset.theme = theme;
  // Choosing the system's own goes back to following it.
  // biome-ignore lint/suspicious/noDocumentCookie: a page on plain http has no `cookieStore`.
  document.cookie = `knowhow-theme=${theme}; path=/; samesite=lax; max-age=${theme === system ? 0 : 31536000}`;
});

on("click", "[data-copy]", async (button) => {
  const text = button.dataset.copy || (button.closest(".code")?.querySelector("code")?.textContent ?? "");
  // Browsers give a page on plain http no `navigator.clipboard`.
  const fill = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!isCopied) return toast("This browser didn't allow that. Select the text to copy it.");
  button.classList.add("done");
  setTimeout(() => button.classList.remove("done"), 1500);
  toast("Copied");
});

// A menu opens beside its button.
document.addEventListener(
  "beforetoggle",
  ({ target: menu }) => {
    if (!(menu instanceof HTMLElement && menu.popover)) return;
    const { left, right, top, bottom } = one(
      `[popovertarget="${menu.id}"]`,
      HTMLElement,
    ).getBoundingClientRect();
    const [isLow, isRight] = [bottom > innerHeight * 0.7, left > innerWidth / 2];
    menu.style.inset = [
      isLow ? "auto" : `${bottom + 4}px`,
      isRight ? `${innerWidth - right}px` : "auto",
      isLow ? `${innerHeight - top + 4}px` : "auto",
      isRight ? "auto" : `${left}px`,
    ].join(" ");
  },
  true,
);
