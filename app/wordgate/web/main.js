// Starts the page, and shows the view that the address names.

import { startChat } from "./chat.js";
import { byId } from "./dom.js";
import { watchGenerator, watchTranslator } from "./model-watch.js";
import { startStatus } from "./status.js";
import { startTranslating } from "./translate.js";

const VIEWS = ["translate", "chat", "status"];

const translator = watchTranslator();
const generator = watchGenerator();
// A view that is never opened asks the server for nothing.
const onFirstVisit = new Map([["chat", () => generator.check()], ["status", startStatus]]);

function showView() {
  const shown = VIEWS.find((view) => location.hash === `#${view}`) ?? VIEWS[0];
  for (const view of VIEWS) {
    byId(`${view}-view`).hidden = view !== shown;
    document.querySelector(`nav [href="#${view}"]`).setAttribute("aria-current", view === shown ? "page" : "false");
  }
  onFirstVisit.get(shown)?.();
  onFirstVisit.delete(shown);
}

startTranslating(translator);
startChat(generator, translator);
translator.check();
window.addEventListener("hashchange", showView);
showView();
// On a touch screen, focus would cover half of the page with a keyboard.
if (matchMedia("(pointer: fine)").matches) document.querySelector("section:not([hidden]) textarea")?.focus();
