// A new chat's conversation is begun by its first file or message, and shows in the address once a message is stored.

import { one } from "./dom.js";
import { json } from "./net.js";

const form = one("#composer", HTMLFormElement);
/** @type {Promise<{id: string}> | undefined} */
let begun;

export const agent = () => form.querySelector("select")?.value;

/** The id of the page's conversation. */
export async function conversation() {
  if (form.dataset.conversation) return form.dataset.conversation;
  const body = { space: form.dataset.space, agent: agent() };
  begun ??= json("POST api/conversations", { body }).catch((error) => {
    begun = undefined;
    throw error;
  });
  return (await begun).id;
}
