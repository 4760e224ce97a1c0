// Sends turns, and places the parts of a reply as the server renders them.

import { clear, form, message, moveTo } from "./composer.js";
import { agent, conversation } from "./conversation.js";
import { attempt, goTo, on, one, parse, report, toast } from "./dom.js";
import { events, html, Refusal, request } from "./net.js";
import { refill } from "./regions.js";

/** Refusals that end by themselves. A proxy's has no code. */
const PASSING = [undefined, "INTERNAL_ERROR", "UNAVAILABLE", "TOO_MANY"];

const scroller = one("#log-scroller", HTMLElement);
const stop = one("#stop", HTMLButtonElement);
const toEnd = one("#to-end", HTMLElement);
const runningTurn = () => document.querySelector(".turn:has(.reply[aria-busy])");
const isAtEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
const scrollToEnd = () => scroller.scrollTo(0, scroller.scrollHeight);

/**
 * Replaces the element with the part's id, or else adds the part.
 * @param {{into: string, html: string, is_last: boolean}} part
 */
function place({ into, html, is_last }) {
  const [follows, fresh] = [isAtEnd(), parse(html)];
  const old = document.getElementById(fresh.firstElementChild?.id ?? "");
  const parent = document.getElementById(into);
  const [code, scrolled] = [fresh.querySelector("pre"), old?.querySelector("pre")?.scrollLeft];
  if (old) old.replaceWith(fresh);
  else parent?.append(fresh);
  if (code && scrolled) code.scrollLeft = scrolled;
  if (is_last) parent?.removeAttribute("aria-busy");
  if (follows) scrollToEnd();
  toEnd.hidden = isAtEnd();
}

/**
 * Shows the running turn to its end. If the connection breaks, it asks for the turn again.
 * @param {Response} [started]
 */
async function follow(started) {
  form.classList.add("running");
  const open = () =>
    request(`GET chat/${form.dataset.conversation}/turns/${runningTurn()?.id.slice(5)}/parts`);
  for (let response = started, pause = 250; response || runningTurn(); response = undefined) {
    try {
      for await (const part of events(response ?? (await open()))) place(part);
    } catch (error) {
      if (error instanceof Refusal && !PASSING.includes(error.code)) {
        report(error, form);
        break;
      }
      toast("The connection was lost. Trying again…");
    }
    pause = Math.min(pause * 2, 5000);
    if (runningTurn()) await new Promise((resume) => setTimeout(resume, pause));
  }
  form.classList.remove("running");
  if (document.activeElement === stop || document.activeElement === document.body) {
    one("#message", HTMLElement).focus();
  }
}

/** @param {{message: string, agent?: string}} body */
async function start(body) {
  const begun = await conversation();
  const response = await request(`POST chat/${begun}/turns`, { body }).catch(async (error) => {
    // Another tab has begun a turn, which a reload shows. The draft is kept.
    if (error.code === "TURN_IN_PROGRESS") await goTo();
    throw error;
  });
  one("#message", HTMLElement).focus();
  if (!form.dataset.conversation) {
    moveTo(begun);
    history.replaceState(null, "", `chat/${begun}`);
    one("#conversation-filter [name=current]", HTMLInputElement).value = begun;
    document.querySelector("#welcome")?.remove();
  }
  scrollToEnd();
  follow(response);
  refill("conversations").catch(report);
}

form.addEventListener("submit", () => {
  if (form.classList.contains("running")) return;
  attempt(form, async () => {
    const body = await message();
    if (!body) return;
    await start(body);
    clear(body.message);
  });
});

stop.addEventListener("click", ({ detail: clicks }) => {
  // It takes the place of Send, so a double click on that would stop the turn.
  if (clicks > 1) return;
  toast("Stopping…");
  attempt(stop, () => request(`POST api/conversations/${form.dataset.conversation}/cancel`));
});
on(
  "keydown",
  "#composer",
  (_, { key }) => key === "Escape" && form.classList.contains("running") && stop.click(),
);

/**
 * Starts a turn with the skill that the button's turn named.
 * @param {Element} button
 * @param {(turn: Element) => Promise<{message: string}>} content
 */
function followUp(button, content) {
  const turn = button.closest(".turn") ?? button;
  const usual = { skill: turn.querySelector(".asked .chip")?.textContent, agent: agent() };
  if (form.classList.contains("running")) return;
  attempt(form, async () => start({ ...usual, ...(await content(turn)) }));
}

on("click", "[data-again]", (button) =>
  followUp(button, async (turn) => ({
    message: one(".bubble", HTMLElement, turn).textContent,
    images: [...turn.querySelectorAll(".asked .attachment:not([data-digest])")].map((link) => ({
      url: link.getAttribute("href"),
    })),
    files: [...turn.querySelectorAll(".asked [data-digest]")].map((link) => ({
      name: link.getAttribute("data-name"),
      digest: link.getAttribute("data-digest"),
    })),
  })),
);

on("click", "[data-continue]", (button) => followUp(button, async () => ({ message: "Continue." })));

on("click", "[data-inspect]", (button) =>
  attempt(button, async () => {
    one("#inspected", HTMLElement).replaceChildren(parse(await html(`GET ${button.dataset.inspect}`)));
    one("#inspector", HTMLDialogElement).showModal();
  }),
);

one("#conversations", HTMLElement).addEventListener("refilled", () => {
  const title = document.querySelector("#conversations [aria-current]")?.textContent;
  if (!title) return;
  one("#title", HTMLElement).textContent = title;
  document.title = `${title} · Knowhow`;
});

scroller.addEventListener("scroll", () => {
  toEnd.hidden = isAtEnd();
});
toEnd.addEventListener("click", scrollToEnd);
if (form.dataset.conversation) scrollToEnd();
if (runningTurn()) follow();
