// A streaming chat with the generator.

import { stream } from "./client.js";
import { curlDrawer, jsonCommand } from "./curl.js";
import { byId, fitHeight, isComposing } from "./dom.js";
import { doubtList, doubtsOf, doubtSummary, wholeTextNotices } from "./doubts.js";
import { Exchange } from "./exchange.js";
import { LanguagePicker } from "./language-picker.js";
import { Languages } from "./languages.js";
import { notice, showNotices } from "./notices.js";
import { retrying } from "./retry.js";
import { errorWords, waitingWords } from "./wording.js";

const UNTRANSLATED = { code: "en", name: "English" };
const EXAMPLE = "Name a colour.";

const [conversation, input, sendButton, stopButton, systemPrompt, maxNewTokens] = [
  "conversation", "message", "send", "stop", "system-prompt", "max-new-tokens",
].map(byId);
const showCommand = curlDrawer(byId("chat-curl"));
const language = new LanguagePicker(byId("chat-language"), "Chat language", showDraft);

let generator;
let history = [];
let controller = null; // an AbortController while an answer streams

export function startChat(generatorWatch, translator) {
  generator = generatorWatch;
  generator.onChange(() => {
    showNotices(byId("generator-state"), generator.errorNotice());
    byId("generator-name").textContent = generator.answer ?? "";
    showButtons();
    if (!history.length && !controller) showDraft();
  });
  translator.onChange((hasServed) => {
    language.setCaption(translator.answer ? null : "English (no translator)");
    if (!translator.serves) return;
    // Messages go into English and answers come out of it, so one direction is not enough.
    const translated = new Languages(translator.answer).bothWaysWith(UNTRANSLATED.code);
    language.offer([UNTRANSLATED, ...translated], { keepsChoice: hasServed });
    if (!history.length && !controller) showDraft();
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
    if (event.key === "Escape" && !event.defaultPrevented && !isComposing(event)) controller?.abort();
  });
  stopButton.addEventListener("click", () => controller?.abort());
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
    stream_reasoning: true,
  };
}

function showDraft() {
  showCommand(() => jsonCommand("generate", requestBody(input.value || EXAMPLE)));
}

function showButtons() {
  const hadFocus = [sendButton, stopButton].includes(document.activeElement);
  sendButton.disabled = !generator.serves;
  sendButton.hidden = Boolean(controller);
  stopButton.hidden = !controller;
  if (hadFocus) input.focus();
}

function startOver() {
  controller?.abort();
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
  if (!text.trim() || controller || !generator.serves) return;
  const body = requestBody(text);
  const turns = history; // "New chat" replaces the list, so that a late ending cannot join the next chat
  const exchange = new Exchange(text, body.lang);
  controller = new AbortController();
  const { signal } = controller;
  let english = ""; // the model's own words, which serve it better than a translation of a translation

  function onDelta(delta) {
    exchange.add(delta.text);
    english += body.lang ? (delta.original_text ?? "") : delta.text;
  }

  function onReasoning(delta) {
    exchange.addReasoning(delta.text);
  }

  function remember() {
    turns.push({ role: "user", content: text }, { role: "assistant", content: english });
    if (body.lang && english) exchange.offerOriginal(english);
  }

  showCommand(() => jsonCommand("generate", body));
  setDraft("");
  showButtons();
  try {
    const answer = await retrying(() => stream("generate", body, signal, onDelta, onReasoning), {
      watch: generator,
      signal,
      hasRoute: () => Boolean(body.lang),
      onWait: (error) => exchange.tell(error !== generator.error && notice("warning", waitingWords(error, "chat"))),
      mayRepeat: () => !exchange.hasBegun, // a second answer would not go on from the first
    });
    english = answer.original_text ?? answer.generated_text;
    remember();
    const doubts = doubtsOf(answer.warnings);
    const notices = wholeTextNotices(answer.warnings, "chat");
    exchange.end(endingNotice(answer), ...notices, doubtSummary(doubts), doubtList(doubts));
  } catch (error) {
    if (english) remember();
    else if (!input.value && turns === history) setDraft(text);
    const words = `${exchange.text ? "The answer is incomplete. " : ""}${errorWords(error, "chat")}`;
    exchange.end(signal.aborted ? notice("info", "Stopped.") : notice("error", words));
  } finally {
    controller = null;
    showButtons();
  }
}

function endingNotice({ finish_reason: reason, generated_text: text, usage }) {
  if (reason !== "length") return !text.trim() && notice("info", "The model gave an empty answer.");
  const advice = "Allow more under Options, or start a new chat if this one is long.";
  return notice("warning", `The answer was cut off at ${usage.completion_tokens} tokens. ${advice}`);
}
