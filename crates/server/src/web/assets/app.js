// Starts the scripts that this page has a use for.

/** @type {[string, () => Promise<unknown>][]} */
const SCRIPTS = [
  [".shell", () => Promise.all([import("./shell.js"), import("./actions.js"), import("./palette.js")])],
  ["#sign-in", () => import("./sign-in.js")],
  ["#composer", () => import("./chat.js")],
  ["#editor", () => import("./editor.js")],
  ["#importer", () => import("./importer.js")],
  ["#files", () => import("./files.js")],
];

// Until its script has started, a form would be sent as a page load, and lose what was typed.
document.addEventListener("submit", (event) => {
  if (event.target instanceof Element && event.target.id !== "sign-out") event.preventDefault();
});

await Promise.all(
  SCRIPTS.filter(([selector]) => document.querySelector(selector)).map(([, start]) => start()),
);
document.body.dataset.ready = "";
