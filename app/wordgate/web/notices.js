// Errors, warnings and news, in words.

import { element } from "./dom.js";

/** `kind` is "info", "warning" or "error". `action` is an optional button. */
export const notice = (kind, words, action) =>
  element("p", { class: `notice ${kind}` }, element("span", {}, words), action);

export const retryingWords = (message) =>
  `${message.replace(/ Try again (shortly|in \d+ s)\.$/, "")} This page keeps trying by itself.`;

export function warningNotices(warnings) {
  const counts = new Map();
  for (const { message } of warnings ?? []) counts.set(message, (counts.get(message) ?? 0) + 1);
  return [...counts].map(([message, count]) => notice("warning", count > 1 ? `${message} (${count} times)` : message));
}

/** Leaves the same words in place, or a screen reader would repeat them at every poll. */
export function showNotices(holder, ...notices) {
  const shown = notices.filter(Boolean);
  if (holder.textContent !== shown.map((each) => each.textContent).join("")) holder.replaceChildren(...shown);
}
