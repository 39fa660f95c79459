// Errors, warnings and news, as they are shown.

import { element } from "./dom.js";
import { warningWords } from "./wording.js";

/** `kind` is "info", "warning" or "error". `action` is an optional button. */
export const notice = (kind, words, action) =>
  element("p", { class: `notice ${kind}` }, element("span", {}, words), action);

export function warningNotices(warnings, subject, source) {
  const counts = new Map();
  for (const warning of warnings ?? []) {
    const words = warningWords(warning, subject, source);
    counts.set(words, (counts.get(words) ?? 0) + 1);
  }
  return [...counts].map(([words, count]) => notice("warning", count > 1 ? `${words} (${count} times)` : words));
}

/** Leaves the same words in place, or a screen reader would repeat them at every poll. Buttons are always renewed. */
export function showNotices(holder, ...notices) {
  const shown = notices.filter(Boolean);
  const isSame = holder.textContent === shown.map((each) => each.textContent).join("");
  if (!isSame || holder.querySelector("button")) holder.replaceChildren(...shown);
}
