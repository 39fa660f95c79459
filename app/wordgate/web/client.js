// Requests to the server. Paths are relative, so that the page also works under a proxy's prefix.

import { readEvents } from "./events.js";
import { currentKey, replaceKey } from "./key.js";

export class ApiError extends Error {
  constructor(message, code, { retryAfterS = null, body = null } = {}) {
    super(message);
    Object.assign(this, { code, retryAfterS, body });
  }
}

/** Throws an ApiError unless the status is a success. On a 401 it waits for a key, and asks again. */
export async function request(path, { body, signal } = {}) {
  const isJson = body && !(body instanceof FormData);
  for (;;) {
    const key = currentKey();
    const response = await fetch(path, {
      method: body ? "POST" : "GET",
      headers: {
        ...(isJson && { "Content-Type": "application/json" }),
        ...(key && { Authorization: `Bearer ${key}` }),
      },
      body: isJson ? JSON.stringify(body) : body,
      cache: "no-store",
      signal,
    }).catch(() => {
      throw new ApiError("The server cannot be reached.", "unreachable");
    });
    if (response.ok) return response;
    if (response.status !== 401) throw await failureOf(response);
    await replaceKey(key);
  }
}

export async function getJson(path, options) {
  const response = await request(path, options);
  return response.json().catch(() => {
    throw new ApiError("The server's answer could not be read.", "unreachable");
  });
}

/** Passes each `delta` event to `onDelta`, and returns the `done` event. Neither happens after an abort. */
export async function stream(path, body, signal, onDelta) {
  const response = await request(path, { body, signal });
  for await (const { name, data } of readEvents(response.body)) {
    signal.throwIfAborted();
    if (name === "done") return data;
    if (name === "error") throw new ApiError(data.error, data.code);
    if (name === "delta") onDelta(data);
  }
  throw new ApiError("The connection was lost before the answer ended.", "cut_short");
}

async function failureOf(response) {
  const body = await response.json().catch(() => null);
  const retryAfterS = Number(response.headers.get("Retry-After")) || null;
  // OpenAI's routes nest the error, and another's proxy may send no JSON at all.
  const { message, code } = body?.error?.message ? body.error : { message: body?.error, code: body?.code };
  if (message) return new ApiError(message, code, { retryAfterS, body });
  const words = `The server answered with status ${response.status} ${response.statusText}`.trim();
  return new ApiError(`${words}.`, response.status > 501 ? "unreachable" : "unexpected", { retryAfterS });
}
