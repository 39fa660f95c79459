// A streaming chat with the generator.

import { stream } from "./client.js";
import { copyButton } from "./copy.js";
import { curlDrawer, jsonCommand } from "./curl.js";
import { byId, element, fitHeight, isComposing } from "./dom.js";
import { LanguagePicker } from "./language-picker.js";
import { Languages } from "./languages.js";
import { isOutage } from "./model-watch.js";
import { notice, showNotices, warningNotices } from "./notices.js";

const UNTRANSLATED = { code: "en", name: "English" };
const EXAMPLE = "Name a colour.";
const NEAR_END_PX = 48;

const [conversation, input, sendButton, stopButton, systemPrompt, maxNewTokens] = [
  "conversation", "message", "send", "stop", "system-prompt", "max-new-tokens",
].map(byId);
const showCommand = curlDrawer(byId("chat-curl"));
const language = new LanguagePicker(byId("chat-language"), "Chat language", showDraft);

let generator;
let history = [];
let answering = null; // an AbortController while an answer streams

export function startChat(generatorWatch, translator) {
  generator = generatorWatch;
  generator.onChange(() => {
    showNotices(byId("generator-state"), generator.troubleNotice());
    byId("generator-name").textContent = generator.answer ?? "";
    showButtons();
    if (!history.length && !answering) showDraft();
  });
  translator.onChange(() => {
    language.setCaption(translator.answer ? null : "English (no translator)");
    if (!translator.serves) return;
    language.offer([UNTRANSLATED, ...new Languages(translator.answer).targetsOf(UNTRANSLATED.code)]);
    if (!history.length && !answering) showDraft();
  });
  byId("composer").addEventListener("submit", (event) => {
    event.preventDefault();
    send();
  });
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
    event.preventDefault();
    send();
  });
  input.addEventListener("input", () => fitHeight(input));
  for (const field of [input, systemPrompt, maxNewTokens]) field.addEventListener("input", showDraft);
  byId("chat-view").addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.defaultPrevented && !isComposing(event)) answering?.abort();
  });
  stopButton.addEventListener("click", () => answering?.abort());
  byId("new-chat").addEventListener("click", startOver);
  showButtons();
  showDraft();
}

function requestBody(text) {
  const system = systemPrompt.value.trim() ? [{ role: "system", content: systemPrompt.value }] : [];
  const limit = maxNewTokens.value.trim();
  return {
    messages: [...system, ...history, { role: "user", content: text }],
    ...(language.value && language.value !== UNTRANSLATED.code && { lang: language.value }),
    // What is not a number goes as it is, and the server says what it wants.
    ...(limit && { max_new_tokens: /^\d+$/.test(limit) ? Number(limit) : limit }),
    stream: true,
  };
}

function showDraft() {
  showCommand(jsonCommand("generate", requestBody(input.value || EXAMPLE)));
}

function showButtons() {
  const hadFocus = [sendButton, stopButton].includes(document.activeElement);
  sendButton.disabled = !generator.serves;
  sendButton.hidden = Boolean(answering);
  stopButton.hidden = !answering;
  if (hadFocus) input.focus();
}

function startOver() {
  answering?.abort();
  history = [];
  conversation.replaceChildren();
  showDraft();
  input.focus();
}

function setDraft(text) {
  input.value = text;
  fitHeight(input);
}

async function send() {
  const text = input.value;
  if (!text.trim() || answering || !generator.serves) return;
  const body = requestBody(text);
  const turns = history; // "New chat" replaces the list, so that a late ending cannot join the next chat
  const remember = (content) => turns.push({ role: "user", content: text }, { role: "assistant", content });
  const exchange = new Exchange(text, body.lang);
  const { signal } = (answering = new AbortController());
  showCommand(jsonCommand("generate", body));
  setDraft("");
  showButtons();
  try {
    const answer = await stream("generate", body, signal, (delta) => exchange.add(delta.text));
    // The model's own English serves it better than a translation of a translation.
    remember(answer.original_text ?? answer.generated_text);
    exchange.end(endingNotice(answer), ...warningNotices(answer.warnings));
    if (answer.original_text) exchange.offerOriginal(answer.original_text);
  } catch (error) {
    if (exchange.text) remember(exchange.text);
    else if (!input.value && turns === history) setDraft(text);
    const words = exchange.text ? `The answer is incomplete. ${error.message}` : error.message;
    exchange.end(signal.aborted ? notice("info", "Stopped.") : notice("error", words));
    if (!signal.aborted && isOutage(error)) generator.report(error);
  } finally {
    answering = null;
    showButtons();
  }
}

function endingNotice({ finish_reason: reason, generated_text: text, usage }) {
  if (reason !== "length") return !text.trim() && notice("info", "The model gave an empty answer.");
  const advice = "Allow more under Options, or start a new chat if this one is long.";
  return notice("warning", `The answer was cut off at ${usage.completion_tokens} tokens. ${advice}`);
}

/** A message and its answer, as they are shown. */
class Exchange {
  #words;
  #answer;

  constructor(question, lang) {
    this.#words = element("div", { class: "words", dir: "auto", ...(lang && { lang }) });
    this.#answer = element("div", { class: "answer", "aria-busy": true }, this.#words);
    conversation.append(element("div", { class: "question words", dir: "auto" }, question), this.#answer);
    conversation.scrollTop = conversation.scrollHeight;
  }

  get text() {
    return this.#words.textContent;
  }

  add(text) {
    this.#following(() => this.#words.append(text));
  }

  end(...notices) {
    this.#answer.setAttribute("aria-busy", false);
    const copy = this.text && copyButton("Copy", () => this.text);
    this.#following(() => this.#answer.append(element("div", { class: "notices" }, ...notices), copy));
  }

  offerOriginal(text) {
    const words = element("div", { class: "words muted" }, text);
    this.#following(() => this.#words.after(element("details", {}, element("summary", {}, "In English"), words)));
  }

  /** Keeps the end in view, unless the reader has scrolled back. */
  #following(change) {
    const wasAtEnd = conversation.scrollHeight - conversation.scrollTop - conversation.clientHeight < NEAR_END_PX;
    change();
    if (wasAtEnd) conversation.scrollTop = conversation.scrollHeight;
  }
}
