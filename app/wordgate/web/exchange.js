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
