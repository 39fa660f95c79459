// The API key, and the form that asks for it once the server has.

import { button, byId, element } from "./dom.js";
import { tabStorage } from "./storage.js";

let key = tabStorage.get("key");
let isNeeded = Boolean(key);
let asking = null;
const listeners = [];

const forget = button("Forget key", () => {
  tabStorage.remove("key");
  location.reload(); // which also clears what the key gave access to
});
forget.hidden = !key;
document.querySelector(".masthead nav").before(forget);

export const currentKey = () => key;
export const keyIsNeeded = () => isNeeded;
export const onKeyChange = (listener) => listeners.push(listener);

/** Resolves when there is another key to try. Requests that are refused together share one form. */
export async function replaceKey(refused) {
  if (refused !== key && key) return;
  asking ??= ask(refused ? "The server refused that key. Try another." : "This server needs an API key.");
  await asking;
}

function ask(words) {
  setKey(null);
  const input = element("input", { type: "password", autocomplete: "off", required: "", "aria-label": "API key" });
  const reason = element("span", { role: "alert" }, words);
  const submit = element("button", { class: "primary" }, "Use key");
  const form = element("form", { class: "notice info key" }, reason, input, submit);
  byId("key").replaceChildren(form);
  // The rest of a sentence that is being typed must not go into the key.
  const focused = document.activeElement;
  if (!focused?.matches("textarea") || !focused.value) input.focus();
  else form.scrollIntoView({ block: "nearest" });
  return new Promise((resolve) => {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!/^[ -~]+$/.test(input.value.trim())) {
        reason.textContent = "A key has only ASCII letters, digits and punctuation. Check what was pasted.";
        return;
      }
      setKey(input.value.trim());
      asking = null;
      form.remove();
      focused?.focus();
      resolve();
    });
  });
}

function setKey(value) {
  key = value;
  isNeeded = true;
  forget.hidden = !key;
  if (key) tabStorage.set("key", key);
  else tabStorage.remove("key");
  for (const listener of listeners) listener();
}
