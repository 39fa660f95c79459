// A message of the chat and its answer, as they are shown.

import { copyButton } from "./copy.js";
import { byId, element } from "./dom.js";
import { MarkdownView } from "./markdown.js";
import { showNotices } from "./notices.js";

const NEAR_END_PX = 48;

const conversation = byId("conversation");

export class Exchange {
  /** The answer so far, as it was written. */
  text = "";
  #words;
  #view;
  #notices = element("div", { class: "notices" });
  #answer;
  #reasoning = null;

  constructor(question, lang) {
    this.#words = element("div", { class: "words markdown", dir: "auto", ...(lang && { lang }) });
    this.#view = new MarkdownView(this.#words);
    this.#answer = element("div", { class: "answer", "aria-busy": true }, this.#words, this.#notices);
    conversation.append(element("div", { class: "question words", dir: "auto" }, question), this.#answer);
    conversation.scrollTop = conversation.scrollHeight;
  }

  add(text) {
    this.text += text;
    this.tell();
    following(() => this.#view.show(this.text));
  }

  /** Folded, above the answer. It is the model's draft, so it is neither translated nor read as Markdown. */
  addReasoning(text) {
    if (!this.#reasoning) {
      this.#reasoning = element("div", { class: "words muted", dir: "auto" });
      const folded = element("details", { class: "reasoning" }, element("summary", {}, "Reasoning"), this.#reasoning);
      this.tell();
      following(() => this.#words.before(folded));
    }
    following(() => this.#reasoning.append(text));
  }

  get hasBegun() {
    return Boolean(this.text || this.#reasoning);
  }

  tell(...notices) {
    following(() => showNotices(this.#notices, ...notices));
  }

  end(...notices) {
    this.#answer.setAttribute("aria-busy", false);
    this.tell(...notices);
    if (this.text) following(() => this.#answer.append(copyButton("Copy", () => this.text)));
  }

  offerOriginal(text) {
    const words = element("div", { class: "words markdown muted" });
    new MarkdownView(words).show(text);
    following(() => this.#words.after(element("details", {}, element("summary", {}, "In English"), words)));
  }
}

/** Keeps the end in view, unless the reader has scrolled back. */
function following(change) {
  const wasAtEnd = conversation.scrollHeight - conversation.scrollTop - conversation.clientHeight < NEAR_END_PX;
  change();
  if (wasAtEnd) conversation.scrollTop = conversation.scrollHeight;
}
