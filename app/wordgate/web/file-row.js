// One file in the list: its progress, and then its download or what went wrong.

import { button, byId, element } from "./dom.js";
import { doubtList, doubtsOf, doubtSummary, isCaveat, wholeTextNotices } from "./doubts.js";
import { notice, showNotices } from "./notices.js";
import { routeLabel } from "./translators.js";
import { NO_GUARANTEE } from "./wording.js";

const UNCHANGED = ["same_language", "nothing_to_translate"];

export const explainsNoChange = (warnings) => warnings.some(({ code }) => UNCHANGED.includes(code));

export class FileRow {
  #aborter = new AbortController();
  #name = element("bdi");
  #state = element("span", { class: "muted" });
  #progress = element("progress", { value: 0 });
  #route = element("p", { class: "ran muted" });
  #notices = element("div", { class: "notices", role: "status" });
  #review = element("div", { class: "review" }); // apart from the notices, which are read aloud
  #news = element("div", { class: "notices", role: "status" });
  #dismiss = button("Cancel", () => this.#remove());
  #removal = { label: "Remove", allows: () => true };
  #download = null;
  #reviewButton = null;
  #row;

  constructor(name) {
    this.name = name;
    const line = element("div", { class: "file" }, this.#name, this.#progress, this.#state, this.#dismiss);
    this.#row = element("li", { class: "card" }, line, this.#route, this.#news, this.#notices, this.#review);
    byId("files").append(this.#row);
  }

  get name() {
    return this.#name.textContent;
  }

  set name(name) {
    this.#name.textContent = name;
    this.#progress.setAttribute("aria-label", `Translating ${name}`);
  }

  /** Aborts when the row is removed. */
  get signal() {
    return this.#aborter.signal;
  }

  /** A form that stays in the row while its state changes. */
  addOptions(form) {
    if (form) this.#row.append(form);
  }

  resetOptions() {
    this.#row.querySelector(".file-options").reset();
  }

  removeOptions() {
    this.#row.querySelector(".file-options")?.remove();
  }

  reveal() {
    this.#row.scrollIntoView({ block: "nearest" });
  }

  /** `label` is the button's once the file has ended. The row stays unless `allows` gives or resolves to true. */
  onRemove(label, allows) {
    this.#removal = { label, allows };
  }

  /** Starts afresh. */
  wait(reason) {
    this.offer();
    this.#nameRoute("", "");
    this.#review.replaceChildren();
    this.#progress.value = 0;
    this.pause(reason);
  }

  pause(reason) {
    // The button that asked for another try is about to go.
    if (this.#notices.contains(document.activeElement)) this.#dismiss.focus({ preventScroll: true });
    this.#show("Waiting", true, [reason]);
  }

  advance(fraction, state = `${Math.floor(fraction * 100)}%`, ...notices) {
    this.#progress.value = fraction;
    this.#show(state, true, notices);
  }

  end(state, ...notices) {
    this.#show(state, false, notices);
  }

  /** For what a button did, which leaves the file's state as it is. */
  tell(news) {
    if (this.#news.contains(document.activeElement)) this.#dismiss.focus({ preventScroll: true });
    showNotices(this.#news, news);
  }

  /** `isCopy` says that the file came back as it went. `notices` follow those of the warnings. */
  showResult({ model, warnings, folder }, { source, target, nameOf }, { isCopy = false, notices = [] }) {
    const isUnchanged = isCopy || explainsNoChange(warnings);
    const ofFile = wholeTextNotices(warnings.filter((warning) => !isCaveat(warning)), "file", nameOf(source));
    const doubts = doubtsOf(warnings);
    const translated = `Translated from ${nameOf(source)} into ${nameOf(target)}`;
    const place = folder && !isUnchanged && notice("info", `It belongs in the folder ${folder}.`);
    this.end(isUnchanged ? "Unchanged" : translated, place, ...ofFile, ...notices, doubtSummary(doubts));
    const caveat = isUnchanged ? "" : element("p", { class: "muted" }, NO_GUARANTEE);
    this.#review.replaceChildren(doubtList(doubts, { source, target }) ?? caveat);
    if (model && !explainsNoChange(warnings)) this.#nameRoute(`By ${routeLabel(model)}`, model);
    return { isUnchanged };
  }

  /** Replaces those that were offered before. While the file is written again, its download is hidden. */
  offer(download, reviewButton) {
    if (this.#download?.href) URL.revokeObjectURL(this.#download.href);
    this.#download?.remove();
    if (reviewButton !== this.#reviewButton) {
      this.#reviewButton?.remove();
      if (reviewButton) this.#dismiss.before(reviewButton);
    }
    [this.#download, this.#reviewButton] = [download || null, reviewButton || null];
    if (download) this.#state.after(download);
  }

  #nameRoute(words, fullName) {
    Object.assign(this.#route, { textContent: words, title: fullName });
  }

  #show(state, isUnderWay, notices) {
    // Only an ending is read aloud, and not every percent.
    this.#state.setAttribute("aria-live", isUnderWay ? "off" : "polite");
    this.#state.textContent = state;
    this.#progress.hidden = !isUnderWay;
    if (this.#download) this.#download.hidden = isUnderWay;
    this.#dismiss.textContent = isUnderWay ? "Cancel" : this.#removal.label;
    showNotices(this.#notices, ...notices);
  }

  async #remove() {
    if (!(await this.#removal.allows())) return;
    this.#aborter.abort();
    this.offer();
    this.#row.remove();
    byId("choose-files").focus({ preventScroll: true });
  }
}
