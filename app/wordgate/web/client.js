// Requests to the server. Paths are relative, so that the page also works under a proxy's prefix.

import { readEvents } from "./events.js";
import { currentKey, replaceKey } from "./key.js";
import { unlessAborted } from "./waiting.js";

// For an answer that is not Wordgate's own, such as that of another's proxy.
const CODE_OF_STATUS = {
  413: "too_large",
  429: "rate_limited",
  502: "unreachable",
  503: "unreachable",
  504: "gateway_timeout",
};

/** Its message is for programmers. `wording.js` has the words for the screen. */
export class ApiError extends Error {
  constructor(message, code, { field = null, retryAfterS = null, body = null } = {}) {
    super(message);
    Object.assign(this, { code, field, retryAfterS, body });
  }
}

/** Throws an ApiError unless the status is a success. On a 401 it waits for a key, and asks again. */
export async function request(path, { body, method = body ? "POST" : "GET", signal, timeoutMs } = {}) {
  const isJson = body && !(body instanceof FormData || body instanceof Blob);
  for (;;) {
    const key = currentKey();
    const response = await fetch(path, {
      method,
      headers: {
        ...(isJson && { "Content-Type": "application/json" }),
        ...(key && { Authorization: `Bearer ${key}` }),
      },
      body: isJson ? JSON.stringify(body) : body,
      cache: "no-store",
      signal: AbortSignal.any([signal, timeoutMs && AbortSignal.timeout(timeoutMs)].filter(Boolean)),
    }).catch(unreachable);
    if (response.ok) return response;
    if (response.status !== 401) throw await failureOf(response);
    await unlessAborted(replaceKey(key), signal);
  }
}

export const getJson = async (path, options) => (await request(path, options)).json().catch(unreachable);
export const getText = async (path, options) => (await request(path, options)).text().catch(unreachable);
export const getBlob = async (path, options) => (await request(path, options)).blob().catch(unreachable);

/** Passes each `delta` event to `onDelta`, and returns the `done` event. Neither happens after an abort. */
export async function stream(path, body, signal, onDelta, onReasoning) {
  const response = await request(path, { body, signal });
  for await (const { name, data } of readEvents(response.body)) {
    signal.throwIfAborted();
    if (name === "done") return data;
    if (name === "error") throw new ApiError(data.error, data.code, { field: data.field });
    if (name === "delta") onDelta(data);
    if (name === "reasoning") onReasoning?.(data);
  }
  throw new ApiError("The stream had no last event.", "cut_short");
}

/** Returns the file. One that cannot be read would otherwise look like a failure of the network. */
export async function readable(file) {
  await file.slice(0, 1).arrayBuffer().catch((error) => {
    throw new ApiError(error.message, "unreadable_file");
  });
  return file;
}

export async function formWithFile(file, fields) {
  await readable(file);
  const form = new FormData();
  for (const [name, value] of Object.entries({ ...fields, file })) form.append(name, value);
  return form;
}

function unreachable(error) {
  throw new ApiError(error.message, "unreachable");
}

async function failureOf(response) {
  const body = await response.json().catch(() => null);
  // OpenAI's routes nest the error.
  const { message, code, field } = body?.error?.message ? body.error : { ...body, message: body?.error };
  const details = { field, body, retryAfterS: Number(response.headers.get("Retry-After")) || null };
  if (typeof message === "string" && typeof code === "string") return new ApiError(message, code, details);
  const words = `The server answered with status ${response.status}.`;
  return new ApiError(words, CODE_OF_STATUS[response.status] ?? "unexpected", details);
}
