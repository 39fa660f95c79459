// What one file may choose because of its format: a table's columns, or both languages in a book.

import { byId, element } from "./dom.js";

// By suffix: the `options` that its reader takes, and the suffix of its `output`.
const FORMATS = JSON.parse(byId("file-input").dataset.formats);

const suffixOf = (name) => name.match(/\.[^.]*$/)?.[0].toLowerCase() ?? "";

/** A PDF comes back as a Word document. */
export function outputName(name) {
  const suffix = suffixOf(name);
  const output = FORMATS[suffix]?.output ?? suffix;
  return output === suffix ? name : name.slice(0, -suffix.length) + output;
}

/** Null if the format has no choice. `onChoose` is given the request's fields, which `chosen` holds at first. */
export function optionsForm(name, chosen, onChoose) {
  const options = FORMATS[suffixOf(name)]?.options ?? [];
  if (options.includes("columns")) return columnsForm(chosen, onChoose);
  return options.includes("bilingual") ? bilingualForm(chosen, onChoose) : null;
}

function columnsForm({ columns = "" }, onChoose) {
  const input = element("input", { value: columns, dir: "auto", autocomplete: "off", placeholder: "Those with prose" });
  const hint = element("span", { class: "muted" }, "headings, numbers or capital letters, separated by commas");
  const label = element("label", { class: "field" }, element("span", {}, "Columns ", hint), input);
  return form(label, () => onChoose(input.value.trim() ? { columns: input.value.trim() } : {}));
}

function bilingualForm({ bilingual }, onChoose) {
  const input = element("input", { type: "checkbox", ...(bilingual && { checked: "" }) });
  const hint = element("span", { class: "muted" }, "paragraph by paragraph");
  const label = element("label", { class: "check" }, input, element("span", {}, "Keep both languages ", hint));
  return form(label, () => onChoose(input.checked ? { bilingual: true } : {}));
}

function form(label, onSubmit) {
  const submit = element("button", { class: "quiet" }, "Translate again");
  const made = element("form", { class: "file-options" }, label, submit);
  made.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  return made;
}
