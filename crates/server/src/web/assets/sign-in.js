import { attempt, one } from "./dom.js";
import { request } from "./net.js";

const form = one("#sign-in", HTMLFormElement);
const field = one("input", HTMLInputElement, form);

/** @param {boolean} by_link */
function signIn(by_link) {
  attempt(form, async () => {
    await request("POST sign-in", { body: { token: field.value, by_link } });
    const next = new URLSearchParams(location.search).get("next");
    // After the base, it can't name another site.
    location.replace(next ? document.baseURI + next : (form.dataset.home ?? ""));
  });
}

// The token is in the link's fragment, which no server or proxy is sent.
function useLink() {
  if (!location.hash.startsWith("#token=")) return;
  field.value = location.hash.slice("#token=".length);
  history.replaceState(null, "", location.pathname + location.search);
  signIn(true);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(false);
});
addEventListener("hashchange", useLink);
useLink();
