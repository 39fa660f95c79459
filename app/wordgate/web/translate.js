// Translate as you type.

import { stream } from "./client.js";
import { copyOnClick } from "./copy.js";
import { curlDrawer, jsonCommand } from "./curl.js";
import { button, byId, fitHeight } from "./dom.js";
import { acceptFiles } from "./files.js";
import { LanguagePair } from "./language-pair.js";
import { isRightToLeft } from "./languages.js";
import { isOutage } from "./model-watch.js";
import { notice, retryingWords, showNotices, warningNotices } from "./notices.js";
import { chosenFormat, optionFields } from "./translation-options.js";

const TYPING_PAUSE_MS = 300;
const BUSY = ["overloaded", "rate_limited"];
const EXAMPLE = "Good morning.";

const [source, output, progress, copy, notices] = [
  "source", "translation", "translation-progress", "copy-translation", "translation-notices",
].map(byId);
const showCommand = curlDrawer(byId("translate-curl"));
const pair = new LanguagePair(() => translate());

let translator;
let current = new AbortController();
let timer;
let composing = false;

export function startTranslating(watch) {
  translator = watch;
  translator.onChange(onTranslatorChange);
  for (const input of [source, byId("glossary")]) {
    input.addEventListener("input", onTyping);
    input.addEventListener("compositionstart", () => (composing = true));
    input.addEventListener("compositionend", () => {
      composing = false;
      onTyping();
    });
  }
  for (const id of ["format", "join-lines"]) byId(id).addEventListener("change", translate);
  byId("swap").addEventListener("click", swap);
  copyOnClick(copy, () => output.textContent);
  acceptFiles(translator, pair, showCommand);
  translate();
}

function onTranslatorChange() {
  const { model, fallback } = translator.answer?.[0] ?? {};
  showNotices(byId("translator-state"), translator.troubleNotice(), fallback && notice("warning", fallback));
  if (!translator.serves) return;
  byId("translator-name").textContent = model ?? "";
  pair.offer(translator.answer);
  if (!composing) translate();
}

function onTyping() {
  abandon();
  showSource();
  if (!composing) timer = setTimeout(translate, source.value.trim() ? TYPING_PAUSE_MS : 0);
}

function showSource() {
  fitHeight(source);
  const length = [...source.value].length;
  byId("source-length").textContent = length ? `${length.toLocaleString("en")} character${length > 1 ? "s" : ""}` : "";
}

function swap() {
  try {
    pair.swap();
  } catch (error) {
    showNotices(notices, notice("info", error.message));
    return;
  }
  // Only a whole translation of the present text may take that text's place.
  if (!copy.disabled) source.value = output.textContent;
  showSource();
  translate();
}

/** Whatever was asked before can no longer reach the page. Its text stays, dimmed, until there is newer. */
function abandon() {
  clearTimeout(timer);
  current.abort();
  output.classList.add("stale");
  copy.disabled = true;
  progress.hidden = true;
}

async function translate() {
  abandon();
  const { signal } = (current = new AbortController());
  let received = "";
  try {
    const body = requestBody();
    showCommand(jsonCommand("translate", { ...body, src_text: body.src_text || EXAMPLE }));
    if (!body.src_text.trim() || !translator.serves) return showNothing();
    setBusy(true);
    const answer = await stream("translate", body, signal, (delta) => {
      if (!received) showText("");
      received += delta.text;
      output.append(delta.text);
      progress.value = delta.progress;
    });
    if (!signal.aborted) showAnswer(answer);
  } catch (error) {
    if (!signal.aborted) showFailure(error, received);
  } finally {
    if (!signal.aborted) setBusy(false);
  }
}

function requestBody() {
  const format = chosenFormat();
  return {
    src_text: source.value,
    ...pair.fields(),
    ...(format !== "text" && { format }),
    ...optionFields(),
    stream: true,
  };
}

function setBusy(busy) {
  output.setAttribute("aria-busy", busy);
  progress.hidden = !busy;
  progress.removeAttribute("value");
}

function showText(text) {
  output.textContent = text;
  output.classList.remove("stale");
  output.lang = pair.target;
  // The language knows better than the first letter, which may be a Latin name's. Markup is laid out line by line.
  output.dir = isRightToLeft(pair.target) && chosenFormat() === "text" ? "rtl" : "auto";
}

function showNothing() {
  showText("");
  pair.detected = null;
  showNotices(notices);
}

function showAnswer({ translated, src_lang: language, model, warnings }) {
  showText(translated);
  copy.disabled = false;
  pair.detected = language;
  byId("translator-name").textContent = model;
  const isUnchanged = language === pair.target && translated === source.value;
  const unchanged = isUnchanged && notice("info", `The text is already in ${pair.languages.nameOf(language)}.`);
  showNotices(notices, unchanged, ...warningNotices(warnings));
}

function showFailure(error, received) {
  showNothing();
  if (isOutage(error) && !received) return translator.report(error);
  // Not through the watch, whose own request would use up the turn that a rate limit has just given back.
  if (BUSY.includes(error.code) && error.retryAfterS) {
    timer = setTimeout(translate, error.retryAfterS * 1000);
    return showNotices(notices, notice("warning", retryingWords(error.message)));
  }
  showText(received);
  const words = received ? `The translation is incomplete. ${error.message}` : error.message;
  showNotices(notices, notice("error", words, button("Try again", translate)));
}
