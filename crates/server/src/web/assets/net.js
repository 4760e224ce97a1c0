/** The server's answer to a request that it didn't carry out. */
export class Refusal extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(code === "UNAUTHORIZED" && document.querySelector(".shell") ? SIGNED_OUT : message);
    this.code = code;
  }
}

const SIGNED_OUT = "You are signed out. Reload to sign in again: what you typed is kept.";

/**
 * @param {string} route A method and an address, such as `GET api/me`.
 * @param {{body?: object, revision?: string, signal?: AbortSignal}} [options] A body is a blob, or is sent as JSON.
 */
export async function request(route, { body, revision, signal } = {}) {
  const [method, url = ""] = route.split(" ");
  const headers = new Headers(revision ? { "if-match": `"${revision}"` } : {});
  if (body)
    headers.set("content-type", body instanceof Blob ? "application/octet-stream" : "application/json");
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(url, { method, headers, body: sent, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("The server can't be reached. Try again in a moment.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Refusal(error?.code, error?.message ?? `The server answered with status ${response.status}.`);
}

/** @param {Parameters<typeof request>} asked */
export async function json(...asked) {
  const response = await request(...asked);
  return response.status === 204 ? {} : response.json();
}

/** @param {Parameters<typeof request>} asked */
export async function html(...asked) {
  return (await request(...asked)).text();
}

/** Gives a signal for each request, and aborts the one before it, so that a slow answer can't replace a newer one. */
export function latest() {
  let last = new AbortController();
  return () => {
    last.abort();
    last = new AbortController();
    return last.signal;
  };
}

/**
 * The JSON of each server-sent event.
 * @param {Response} response
 */
export async function* events(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
    const lines = read.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}
