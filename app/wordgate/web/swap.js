// Swap the languages, and take it back.

import { byId } from "./dom.js";

const [source, undo] = ["source", "undo-swap"].map(byId);

export class Swapper {
  #pair;
  #onChange;
  /** The text and languages that the last swap, undo or redo replaced, and those that it left. */
  #before = null;
  #after = null;

  constructor(pair, onChange) {
    this.#pair = pair;
    this.#onChange = onChange;
    undo.addEventListener("click", () => this.#exchange());
    // The browser's own history of the text ends at a swap.
    source.addEventListener("keydown", (event) => {
      const isUndoKey = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key.toLowerCase() === "z";
      if (!isUndoKey || !this.#isUntouched || !this.#canUndo) return;
      event.preventDefault();
      this.#exchange();
    });
  }

  /** `translation` takes the text's place, unless it is null. Throws as the pair's `swap` does. */
  swap(translation) {
    // Swapping back gives the original, and not a translation of its translation.
    if (this.#isUntouched && this.#canUndo) return this.#exchange();
    const before = this.#state;
    this.#pair.swap();
    source.value = translation ?? source.value;
    this.#changed(before, "Undo swap");
  }

  get #state() {
    return { text: source.value, languages: this.#pair.chosen };
  }

  get #isUntouched() {
    return JSON.stringify(this.#state) === JSON.stringify(this.#after);
  }

  get #canUndo() {
    return undo.textContent === "Undo swap";
  }

  // An undo can be undone too, or it would lose what was typed after the swap.
  #exchange() {
    const before = this.#state;
    source.value = this.#before.text;
    this.#pair.chosen = this.#before.languages;
    this.#changed(before, this.#canUndo ? "Redo swap" : "Undo swap");
  }

  #changed(before, label) {
    this.#before = before;
    this.#after = this.#state;
    undo.textContent = label;
    undo.hidden = false;
    this.#onChange();
  }
}
