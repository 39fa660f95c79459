// Errors and warnings in terms of the screen. The server's messages are for programs and their operators, so only
// their facts are taken: a limit, a language, a line. A `subject` is one of the NOUNS.

import { ApiError } from "./client.js";

const NOUNS = {
  text: "text", file: "file", glossary: "glossary", chat: "chat", page: "request", memory: "memory", job: "job",
  correction: "correction", import: "file",
};
// Settings, routes, fields and sizes in bytes.
const OFF_SCREEN = /WORDGATE_|\b(GET|POST) \/|\b(src|tgt)_(lang|text)\b|X-Request-Timeout|\d bytes\b/;
const SHORTER = {
  chat: "Shorten the message, or start a new chat.",
  glossary: "Keep only the terms that you need.",
  import: "Import it in parts.",
};
const NAME_RULE =
  "A name has up to 100 letters, digits, spaces, dots, hyphens and round brackets, and begins with a letter or digit.";

const modelOf = (subject) => (subject === "chat" ? "model for chat" : "translation model");
const shorter = (subject) => SHORTER[subject] ?? "Translate it in parts.";
const formatNumber = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });

/** The sentences of a message that make sense here. */
export const onScreenPart = (message) =>
  message.split(/(?<=\.) (?=\p{Lu})/u).filter((sentence) => !OFF_SCREEN.test(sentence)).join(" ");

const withoutInstalling = (message) =>
  onScreenPart(message).replaceAll(/OCR needs an extra: .*? ocr\./g, "Whoever runs the server can add OCR to read it.");

const ERRORS = {
  unreachable: () => "The server cannot be reached.",
  bad_gateway: () => "The server cannot be reached.",
  cut_short: () => "The connection to the server was lost.",
  incomplete_body: () => "The connection to the server was lost.",
  keeps_breaking: (_, subject) =>
    `The connection broke each time this ${NOUNS[subject]} was sent. It may be more than the server can take.`,
  restarting: () => "The server is restarting.",
  loading: (_, subject) => `The ${subject === "chat" ? "model" : modelOf(subject)} is loading.`,
  model_failed: (_, subject) => `The ${modelOf(subject)} is not working. The Status view says why.`,
  route_failed: routeFailed,
  still_loading: () => "The translator for these languages is still loading.",
  unknown_model: () => "The chosen translator is no longer on this server. Choose another.",
  model_not_found: (_, subject) => `This server has no ${modelOf(subject)}. Whoever runs it can add one.`,
  overloaded: () => "The server is busy.",
  rate_limited: () => "You have reached this server's limit on requests a minute.",
  out_of_memory: outOfMemory,
  deadline_exceeded: tookTooLong,
  gateway_timeout: tookTooLong,
  internal_error: () => "Something went wrong on the server. Whoever runs it can find the cause in its log.",
  engine_failed: () => "The model for chat runs on another server, which failed to answer.",
  refused_by_engine: ({ message }) =>
    onScreenPart(message.replace(/^The remote engine refused the request/, "The model refused")),
  context_length_exceeded: () =>
    "The chat is longer than the model can hold. Shorten the message, lower “Longest answer”, or start a new chat.",
  too_large: tooLarge,
  quarantined: (_, subject) => `This ${NOUNS[subject]} made the server fail, so it is refused for a while.`,
  unsupported_pair: unsupportedPair,
  unknown_language: () => "The model does not know that language. Choose another above.",
  unsupported_format: unsupportedFormat,
  no_text: ({ message }) => withoutInstalling(message),
  unreadable_file: () => "The file cannot be read. It may be a folder, or have changed since it was chosen.",
  bad_encoding: badEncoding,
  bad_markup: ({ message }, subject) =>
    subject === "text" ? `${onScreenPart(message)} Mend it, or choose “Text” below.` : onScreenPart(message),
  invalid_field: invalidField,
  missing_field: missingField,
  store_unavailable: storeUnavailable,
  newer_schema: () => "The server's database was written by a newer release. Whoever runs the server must update it.",
  quota_exceeded: ({ message }) => `${onScreenPart(message)} The server keeps no more, so delete some.`.trim(),
  memory_not_found: () => "That memory is no longer on the server.",
  glossary_not_found: () => "That glossary is no longer on the server.",
  entry_not_found: () => "That entry is no longer in the memory.",
  conflict: ({ message }, subject) =>
    subject === "memory" ? "Another entry has that original. Edit that one, or delete it." : onScreenPart(message),
  bad_name: () => NAME_RULE,
  job_not_found: () => "The job is no longer on the server. It has expired, or was deleted.",
  job_not_done: () => "The job is being written again. Try again in a moment.",
  no_segments: () => "This job was not sent from the page, and has no sentences to review.",
};

export function errorWords(error, subject) {
  if (!(error instanceof ApiError)) return `The page failed: ${error.message}`;
  const about = error.subject ?? subject;
  const words = Object.hasOwn(ERRORS, error.code) ? ERRORS[error.code](error, about) : onScreenPart(error.message);
  return words || `The server could not take this ${NOUNS[about]}.`;
}

export function waitingWords(error, subject) {
  const isLongWait = error.retryAfterS >= 5;
  const promise = isLongWait ? `tries again by itself within ${error.retryAfterS} seconds` : "keeps trying by itself";
  return `${errorWords(error, subject)} This page ${promise}.`;
}

function unsupportedFormat({ message }) {
  if (message.includes("Save the file as")) return onScreenPart(message);
  return "Files of this kind cannot be translated. The kinds that can are listed below.";
}

function tookTooLong(_, subject) {
  const advice = subject === "chat" ? "Lower “Longest answer”." : shorter(subject);
  return `This took longer than the server allows. ${advice}`;
}

function storeUnavailable(_, subject) {
  const advice = subject === "text" ? " To translate without it, choose no memory and no saved glossary." : "";
  return `The server's database is down or full.${advice}`;
}

function routeFailed(_, subject) {
  if (subject === "chat") return "The translator for this language is not working. Choose another language above.";
  return "The translator for these languages is not working, though others are. The Status view says why.";
}

function outOfMemory({ message }, subject) {
  if (!message.includes("does not fit in memory")) return `The server ran out of memory. ${shorter(subject)}`;
  return "The server has no room for this translator while the others are busy. Try again in a moment.";
}

/** Why a file went as a job. */
export const whyJobWords = (error) => tooLarge(error, "file", "So it went as a job.");

function tooLarge({ message }, subject, advice = shorter(subject)) {
  const limit = Number(message.match(/(?:limit is|over|more than) (\d[\d,]*)/)?.[1].replaceAll(",", ""));
  const setting = message.match(/WORDGATE_(\w+)/)?.[1];
  const noun = NOUNS[subject];
  const countsCharacters = !/over \d+ (?!characters)/.test(message);
  if (limit && countsCharacters && (setting === "MAX_CHARACTERS" || setting === "MAX_JOB_CHARACTERS")) {
    return `The ${noun} is too long: this server takes ${formatNumber(limit)} characters at once. ${advice}`;
  }
  const isOfFile = ["MAX_FILE_BYTES", "MAX_IMPORT_BYTES"].includes(setting);
  if (limit && (isOfFile || (setting === "MAX_BODY_BYTES" && noun === "file"))) {
    const size = limit < 2 ** 20 ? `${formatNumber(limit / 2 ** 10)} kB` : `${formatNumber(limit / 2 ** 20)} MB`;
    return `The file is too large: this server takes ${size} of this kind. ${advice}`;
  }
  if (!OFF_SCREEN.test(message) && /^The glossary|\bPDF\b/.test(message)) return message;
  return `The ${noun} is too large for this server. ${advice}`;
}

function unsupportedPair({ message }, subject) {
  const [, from, into] = message.match(/does not translate (?:([^.]+?) \([\w-]+\) )?to ([^.]+?) \(/) ?? [];
  if (subject === "chat") return "The chat cannot be held in this language. Choose English above.";
  const isChosen = message.includes("Leave out model");
  const who = isChosen ? "translator" : message.includes("This server does not") ? "server" : "model";
  const advise = (advice) => (isChosen ? "Set “Translator” to “Best”, or choose other languages." : advice);
  if (!into) return `This ${who} does not translate between these languages. ${advise("Choose others above.")}`;
  if (!from) return `This ${who} does not translate into ${into}. ${advise("Choose another language above.")}`;
  if (!message.includes("was detected as")) {
    return `This ${who} does not translate ${from} into ${into}. ${advise("Choose again above.")}`;
  }
  const finding = `The ${NOUNS[subject]} seems to be in ${from}, which this ${who} does not translate into ${into}.`;
  return `${finding} ${advise("If it is in another language, choose that above.")}`;
}

function badEncoding({ message }, subject) {
  if (subject === "text" || subject === "chat") return "The text holds a broken character. Delete it, or paste again.";
  const noun = NOUNS[subject];
  if (message.includes("not text")) return `The ${noun} does not seem to be text. If it is, choose its encoding.`;
  const line = message.match(/\(line (\d+)\)/)?.[1];
  return `The ${noun} has letters that cannot be read${line ? `, on line ${line}` : ""}. Choose its encoding.`;
}

function missingField({ message, field }) {
  const box = { src_lang: "From", tgt_lang: "Into" }[field];
  return box ? `A language is missing. Choose it under “${box}”.` : onScreenPart(message);
}

/** A job's error names no field. */
export const isOfColumns = ({ message, field }) => field === "columns" || message.startsWith("There is no column ");

function invalidField({ message, field }) {
  const limit = message.match(/new tokens.* the limit is (\d+)/)?.[1];
  if (limit) return `“Longest answer”, under Options, can be at most ${limit} on this server.`;
  const name = field ?? message.split(" ")[0];
  if (name === "max_new_tokens") return "“Longest answer”, under Options, must be a whole number from 1 up.";
  if (message.includes("columns must")) return "“Columns” has too many names, or one that is too long.";
  if (isOfColumns({ message, field })) return message; // whose headings may look like our fields
  if (message.includes("no chat template")) return "This model only continues text, and cannot chat.";
  if (name === "messages") return "The model does not take this chat. Clear the system prompt, or start a new chat.";
  if (message.includes("'s name must be")) return NAME_RULE;
  if (message.includes("two languages")) return "Choose two different languages.";
  if (message.startsWith("glossary must")) return "The glossary has too many terms. Keep only those that you need.";
  return onScreenPart(message);
}

export const NO_GUARANTEE = "A sentence with no warning may still be wrong.";
export const UNUSABLE_CORRECTION =
  "The translation cannot take it: keep each tag and placeholder of the original once, with words in each pair.";

// For each warning about a sentence, a label to count it under, and its reason.
const DOUBTS = new Map(Object.entries({
  number_changed: ["changed number", "A number, date or amount may differ from the original's."],
  name_changed: ["changed name", "A name, code or rare word may have been lost, changed or repeated."],
  wrong_language: ["wrong language", "The translation does not seem to be in the right language."],
  possibly_incomplete: ["part missing", "Part of the sentence may be missing from the translation."],
  text_added: ["text added", "The translation is far longer than the original, so the model may have made some up."],
  low_confidence: ["model unsure", "The model was unsure of this translation, so its meaning may be wrong."],
  untranslated: ["not translated", "The model could not translate this sentence, so it is left as it was."],
  unknown_characters: [
    "unknown letters",
    "The model does not know some letters, so they, or the words that hold them, were copied.",
  ],
  translated_in_parts: [
    "translated in pieces",
    "The sentence was translated in pieces to keep its tags, placeholders or glossary terms, so it may read badly.",
  ],
  tags_moved: ["tags guessed", "The approved translation lacks this sentence's tags, so they may be misplaced."],
  memory_not_used: [
    "memory not used",
    "An approved translation lacks a tag or placeholder of this sentence, so the model translated it.",
  ],
}));
// Those that a file's reader gives. Its messages suit the screen, and differ by format.
const READERS_LABELS = new Map(Object.entries({
  kept_for_formulas: "kept for a formula",
  text_in_formula: "inside a formula",
  text_in_number_format: "in a number format",
  translation_too_long: "too long for its place",
  text_shrunk: "may not fit",
  formatting_lost: "formatting lost",
  plural_forms_added: "plural forms added",
  outdated_translation: "old translation",
}));

export const reasonLabel = (code) => DOUBTS.get(code)?.[0] ?? READERS_LABELS.get(code) ?? "other doubt";
export const countWords = (count, one, many = `${one}s`) => `${formatNumber(count)} ${count === 1 ? one : many}`;
export const doubtCountWords = (count) => `${countWords(count, "sentence")} to check`;

/** The server ends its message with the numbers or words at fault, after a colon. */
function culpritWords(message) {
  const named = message.match(/^[^:]*: (.+)/s)?.[1];
  return named ? ` Look at: ${named}` : "";
}

const WARNINGS = {
  language_uncertain: (_, source) => `The language is a guess: ${source}. If that is wrong, choose it above.`,
  same_language: (noun, source) => `The ${noun} is already in ${source}. Choose other languages above.`,
  no_confidence: () => "This translator does not say how sure it is, so fewer of its mistakes can be found.",
  no_back_translation: () => "The server could not translate the other way, so no sentence was translated back.",
  not_marked: (_noun, _source, message) =>
    message.includes("damaged") ? message : "Only PO, docx and odt files can be marked, so this one has no marks.",
  columns_left: (_noun, _source, message) =>
    message.replace(/The option columns chooses others\.$/, "To choose others, fill in “Columns”."),
  model_unavailable: () =>
    "The best translator for these languages is not working, so the next best was used. The Status view says why.",
  formality_not_used: () => "This translator cannot be told how formal to be, so “Formality” had no effect.",
  context_not_used: () => "This translator cannot use context, so it translated without it.",
  glossary_not_used: () => "The saved glossary has no terms for these languages, so it had no effect.",
  memory_not_found: () => "The memory was deleted before this was translated, so it had no effect.",
  choices_not_translated: () => "A placeholder with choices, such as {n, plural, …}, is left untranslated.",
};

/** A code with no words here keeps what it can of the server's. `source` names the language translated from. */
export function warningWords({ code, message }, subject, source) {
  if (DOUBTS.has(code)) return DOUBTS.get(code)[1] + culpritWords(message);
  const reword = Object.hasOwn(WARNINGS, code) && WARNINGS[code];
  const words = reword ? reword(NOUNS[subject], source, message) : withoutInstalling(message);
  return words || `Check the translation of this ${NOUNS[subject]}: the server had doubts about it.`;
}
