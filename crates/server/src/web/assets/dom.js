/**
 * The element that the server is known to have rendered.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} kind
 * @param {ParentNode} [root]
 * @returns {T}
 */
export function one(selector, kind, root = document) {
  const found = root.querySelector(selector);
  if (found instanceof kind) return found;
  throw new Error(`The page has no ${selector}.`);
}

/**
 * Handles an event on every element that matches, also those added later.
 * @template {keyof DocumentEventMap} Name
 * @param {Name} name
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[Name]) => unknown} handle
 */
export function on(name, selector, handle) {
  document.addEventListener(name, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  });
}

/**
 * Only for HTML that our server rendered.
 * @param {string} html
 */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  wordTimes(template.content);
  return template.content;
}

/** @param {ParentNode} root */
export function wordTimes(root) {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  for (const time of root.querySelectorAll("time")) time.textContent = format.format(new Date(time.dateTime));
}

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  const box = one("#toast", HTMLElement);
  box.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.replaceChildren(), 2000 + text.length * 50);
}

/**
 * Shows a failure in the form that it belongs to, or else as a toast.
 * @param {unknown} error
 * @param {Element | null} [form]
 */
export function report(error, form) {
  if (error instanceof DOMException && error.name === "AbortError") return;
  const text = error instanceof Error ? error.message : String(error);
  const slot = form?.querySelector(".refusal");
  if (!slot) return toast(text);
  slot.textContent = text;
  slot.scrollIntoView({ block: "nearest" });
}

/**
 * Runs a form's or a button's work once at a time, and reports its failure.
 * @param {Element} element
 * @param {() => Promise<unknown>} work
 */
export async function attempt(element, work) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  element.querySelector(".refusal")?.replaceChildren();
  await work().catch((error) => report(error, element));
  element.ariaBusy = null;
}

/**
 * Loads a page, or this one again. Whatever waits for it stays busy, so that a second click does nothing.
 * @param {string} [url]
 */
export function goTo(url) {
  if (url === undefined) location.reload();
  else location.assign(url);
  return new Promise((back) => addEventListener("pageshow", back, { once: true }));
}

/**
 * Keeps what was typed in this browser until it is sent.
 * @param {string} name
 * @param {Storage} [storage]
 */
export function draft(name, storage = localStorage) {
  const key = `knowhow:${one(".shell", HTMLElement).dataset.user}:${name}`;
  return {
    read: () => JSON.parse(storage.getItem(key) ?? "null"),
    clear: () => storage.removeItem(key),
    /** @param {unknown} value */
    write(value) {
      try {
        storage.setItem(key, JSON.stringify(value));
        return true;
      } catch {
        // The storage is full.
        return false;
      }
    },
  };
}

export function clearDrafts() {
  for (const storage of [localStorage, sessionStorage]) {
    for (const key of Object.keys(storage)) if (key.startsWith("knowhow:")) storage.removeItem(key);
  }
}

/**
 * Calls `take` with the files that are dropped anywhere on the page.
 * @param {(files: File[]) => unknown} take
 */
export function onDrop(take) {
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  document.addEventListener("drop", (event) => {
    document.body.classList.remove("dragging");
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    take([...event.dataTransfer.files]);
  });
}

/**
 * @param {HTMLInputElement} input
 * @param {(files: File[]) => unknown} take
 */
export function onChoose(input, take) {
  input.addEventListener("change", () => {
    take([...(input.files ?? [])]);
    // Or choosing the same file again would do nothing.
    input.value = "";
  });
}

/**
 * @param {Blob} blob
 * @returns {Promise<string>}
 */
export function dataUrl(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(new Error("That can't be read. If it is a folder, zip it first."));
    reader.readAsDataURL(blob);
  });
}
