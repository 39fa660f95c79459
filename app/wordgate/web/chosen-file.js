// Translate a file, by a request or as a job. Files go one after another.

import { Choices } from "./choices.js";
import { formWithFile } from "./client.js";
import { Corrections } from "./corrections.js";
import { formCommand } from "./curl.js";
import { button, byId, element } from "./dom.js";
import { isCaveat, wholeTextNotices } from "./doubts.js";
import { downloadAddress } from "./downloads.js";
import { encodingForm } from "./encodings.js";
import { optionsForm, outputName } from "./file-options.js";
import { explainsNoChange, FileRow } from "./file-row.js";
import { Job, submitJob } from "./jobs.js";
import { streamTranslation } from "./loading.js";
import { notice } from "./notices.js";
import { retrying } from "./retry.js";
import { openReview } from "./review-view.js";
import { refreshIfGone } from "./stored-choice.js";
import { errorWords, isOfColumns, waitingWords, whyJobWords } from "./wording.js";

const PATH = "translate/file";
// What only other languages can mend.
const WRONG_LANGUAGES = [
  "unsupported_pair", "unknown_language", "same_language", "language_uncertain", "several_languages",
];
// What another translator, memory or glossary may mend, or doing without.
const WRONG_OPTIONS = ["route_failed", "unknown_model", "memory_not_found", "glossary_not_found", "store_unavailable"];
// What only another file can mend.
const WRONG_FILE = ["unsupported_format", "unreadable_file", "bad_file", "bad_markup", "no_text", "too_large"];
const TOO_SLOW = ["deadline_exceeded", "gateway_timeout"];

/** A job has higher limits on prose and on markup, and the same on the upload. */
const mayFitJob = ({ code, message, glossaryFile }) =>
  code === "too_large" && !glossaryFile && /WORDGATE_MAX_(CHARACTERS|BODY_BYTES(?!, MAX_FILE))/.test(message);

let queue = Promise.resolve();

/** One file, with the choices that were made when it was added, and its own encoding and options. */
export class ChosenFile {
  #file;
  #translator;
  #pair;
  #showCommand;
  #row;
  #choices = null;
  #encoding = null;
  #options;
  /** Corrections that were made in the row which this one repeats with other options. */
  #inherited = [];
  #attempt = new AbortController();
  #hasFailed = false;
  /** Null while it goes by request. Otherwise why it goes as a job, which is "" if the person chose so. */
  #whyJob = null;
  #job = null;
  #corrections;
  #result = null;
  #link = null;
  #nameOf = (code) => this.#pair.languages.nameOf(code);
  #review = button("Review", () => openReview(this.#corrections, this.#nameOf));

  constructor(file, translator, pair, showCommand, options = {}) {
    this.#file = file;
    this.#options = options;
    this.#translator = translator;
    this.#pair = pair;
    this.#showCommand = showCommand;
    this.#row = new FileRow(file.name);
    this.#row.addOptions(optionsForm(file.name, options, (chosen) => this.#translateWith(chosen)));
    this.#row.reveal();
    this.#corrections = new Corrections({
      name: `“${file.name}”`,
      takeLabel: "Download",
      read: async () => this.#result,
      rewrite: (signal) => this.#rewrite(AbortSignal.any([signal, this.#row.signal])),
      take: () => this.#link.click(),
    });
    this.#row.signal.addEventListener("abort", () => this.#corrections.close());
  }

  start() {
    const question = `“${this.#file.name}” has corrections that are in no download and no memory. Remove it?`;
    this.#row.onRemove("Remove", () => !this.#corrections.isAtRisk || confirm(question));
    this.#row.wait();
    this.#job?.delete().catch(() => {}); // it has failed, and will otherwise expire
    this.#job = null;
    this.#hasFailed = false;
    this.#attempt.abort();
    this.#attempt = new AbortController();
    const signal = AbortSignal.any([this.#attempt.signal, this.#row.signal]);
    // Until the server has first answered, there are no languages to choose from.
    if (this.#translator.answer) this.#choices ??= new Choices(this.#pair);
    else this.#translator.whenServing(this.#row.signal).then(() => (this.#choices = new Choices(this.#pair)), () => {});
    queue = queue.then(() => this.#run(signal));
  }

  /** A job, or a translation that has been corrected, is not thrown away: the file gets a second row. */
  #translateWith(options) {
    if (this.#hasFailed || !(this.#job || this.#corrections.all.length || this.#corrections.drafts.size)) {
      this.#options = options;
      return this.start();
    }
    const again = new ChosenFile(this.#file, this.#translator, this.#pair, this.#showCommand, options);
    again.#choices = this.#choices;
    again.#encoding = this.#encoding;
    again.#inherited = this.#entries(this.#job?.corrections);
    this.#row.resetOptions();
    again.start();
  }

  /** Of two corrections of a sentence, the later wins. */
  #entries({ entries } = this.#corrections) {
    return [...new Map([...this.#inherited, ...entries].map((entry) => [entry.source, entry])).values()];
  }

  async #run(signal) {
    if (signal.aborted) return;
    const goesAsJob = () => this.#whyJob !== null || this.#choices?.wantsJob;
    try {
      await this.#retrying(() => (goesAsJob() ? this.#submit(signal) : this.#translate(signal)), signal);
    } catch (error) {
      if (signal.aborted) return;
      if (goesAsJob() || !mayFitJob(error)) return this.#fail(error);
      this.#whyJob = whyJobWords(error);
      await this.#run(signal);
    }
  }

  #retrying(attempt, signal) {
    const onWait = (error) => {
      // An outage has its own notice, at the top of the view.
      this.#row.pause(error !== this.#translator.error && notice("warning", waitingWords(error, "file")));
      this.#corrections.noteWait(error);
    };
    const waiting = retrying(attempt, { watch: this.#translator, signal, onWait });
    return waiting.finally(() => this.#corrections.noteWait(null));
  }

  async #fields(signal) {
    const { fields, warnings } = await this.#choices.read(signal);
    const entries = this.#entries();
    if (typeof fields.glossary === "object") fields.glossary = JSON.stringify(fields.glossary);
    if (this.#encoding) fields.encoding = this.#encoding;
    if (entries.length) fields.corrections = JSON.stringify(entries);
    return { fields: { ...fields, ...this.#choices.fileFields, ...this.#options }, warnings };
  }

  async #submit(signal) {
    const { fields, warnings } = await this.#fields(signal);
    this.#showCommand(() => formCommand("jobs", { file: this.#file.name }, { ...fields, details: true }));
    const form = await formWithFile(this.#file, { ...fields, details: true });
    this.#row.advance(0, "Sending");
    const id = await submitJob(form, signal);
    const onFail = (error) => this.#fail(error);
    if (id) this.#job = new Job(id, this.#row, { nameOf: this.#nameOf, why: this.#whyJob, warnings, onFail });
  }

  async #translate(signal) {
    const { fields, warnings } = await this.#fields(signal);
    const { name } = this.#file;
    this.#showCommand(() => formCommand(PATH, { file: name }, fields, `${fields.tgt_lang}-${outputName(name)}`));
    // With these, the answer has the sentences for a review.
    const form = await formWithFile(this.#file, { corrections: "[]", ...fields, details: true, stream: true });
    this.#row.advance(0);
    const answer = await streamTranslation(PATH, form, fields, {
      signal,
      onDelta: ({ progress }) => this.#row.advance(progress),
      onLoading: (loading) => this.#row.pause(loading),
    });
    const bytes = fromBase64(answer.content);
    const isCopy = await holdsExactly(this.#file, bytes);
    signal.throwIfAborted();
    this.#finish({ ...answer, warnings: [...warnings, ...answer.warnings] }, bytes, isCopy);
  }

  /** If it fails, the row keeps its earlier download. */
  async #rewrite(signal) {
    this.#choices.dropDeleted();
    try {
      await this.#retrying(() => this.#translate(signal), signal);
      return this.#result;
    } catch (error) {
      signal.throwIfAborted();
      refreshIfGone(error);
      const retry = button("Try again", () => this.#corrections.retry());
      this.#row.end("Lacks your last correction", notice("error", errorWords(error, "file"), retry));
      throw error;
    }
  }

  #finish({ filename, folder, src_lang: source, model, warnings, segments = [] }, bytes, isCopy) {
    const target = this.#choices.languages.tgt_lang;
    const isExplained = wholeTextNotices(warnings.filter((warning) => !isCaveat(warning)), "file").length > 0;
    const isOnlyCopied = isCopy && !isExplained;
    const finding = `The model changed nothing in this file, which it read as ${this.#nameOf(source)}.`;
    const notices = [
      isOnlyCopied && notice("info", `${finding} If it is in another language, choose that above.`),
      (isOnlyCopied || warnings.some(({ code }) => WRONG_LANGUAGES.includes(code))) && this.#chooseAgainButton(),
    ];
    const languages = { source, target, nameOf: this.#nameOf };
    const { isUnchanged } = this.#row.showResult({ model, warnings, folder }, languages, { isCopy, notices });
    const attributes = { class: `button ${isUnchanged ? "quiet" : "primary"}`, download: filename };
    this.#link = element("a", { ...attributes, href: downloadAddress(bytes) }, "Download");
    this.#link.addEventListener("click", () => this.#corrections.noteTaken());
    this.#result = { segments, languages: { src_lang: source, tgt_lang: target } };
    this.#row.offer(this.#link, segments.length > 0 && !explainsNoChange(warnings) && this.#review);
  }

  #fail(error) {
    const words = errorWords(error, "file");
    this.#hasFailed = true;
    refreshIfGone(error);
    if (error.code === "bad_encoding" && !error.glossaryFile) {
      const form = encodingForm(this.#file, (encoding) => {
        this.#encoding = encoding;
        this.start();
      });
      return this.#row.end("Needs its encoding", notice("warning", words), form);
    }
    // Fewer columns may be short enough, and a glossary's fault is not the file's.
    if (WRONG_FILE.includes(error.code) && error.code !== "too_large" && !error.glossaryFile) this.#row.removeOptions();
    if (error.code === "unsupported_format" && !error.glossaryFile) byId("file-kinds").open = true;
    this.#row.end("Not translated", notice("error", words, this.#remedy(error)));
  }

  #remedy(error) {
    const { code, field, glossaryFile } = error;
    const isOfChoices = [...WRONG_LANGUAGES, ...WRONG_OPTIONS].includes(code) || glossaryFile || field === "glossary";
    if (isOfChoices) return this.#chooseAgainButton();
    if (WRONG_FILE.includes(code) || isOfColumns(error)) return null;
    if (!TOO_SLOW.includes(code)) return button("Try again", () => this.start());
    return button("Try again as a job, which the server keeps", () => {
      this.#whyJob ??= "";
      this.start();
    });
  }

  #chooseAgainButton() {
    return button("Try again with the present choices", () => {
      // Corrections are into one language.
      if (this.#entries().length && this.#pair.target !== this.#choices.languages.tgt_lang) {
        return new ChosenFile(this.#file, this.#translator, this.#pair, this.#showCommand, this.#options).start();
      }
      this.#choices = null;
      this.start();
    });
  }
}

function fromBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return bytes;
}

async function holdsExactly(file, bytes) {
  if (file.size !== bytes.length) return false;
  const own = await file.arrayBuffer().catch(() => null);
  return own !== null && new Uint8Array(own).every((byte, i) => byte === bytes[i]);
}
