// The glossary, typed or from a file. The server reads both, with the reader that the command uses too.

import { formWithFile, getJson } from "./client.js";
import { byId } from "./dom.js";

const [typed, input, remove] = ["glossary", "glossary-input", "remove-glossary"].map(byId);

/** One file or one state of the typed text. Each pair of languages is read once, since a header may name them. */
class GlossarySource {
  #read = new Map();

  constructor(file, encoding = null) {
    Object.assign(this, { file, encoding });
  }

  async read(languages, signal) {
    const key = JSON.stringify(languages);
    try {
      if (!this.#read.has(key)) {
        const body = await formWithFile(this.file, { ...languages, ...(this.encoding && { encoding: this.encoding }) });
        this.#read.set(key, await getJson("glossary/parse", { body, signal }));
      }
    } catch (error) {
      throw Object.assign(error, { subject: "glossary", glossaryFile: this.file });
    }
    return this.#read.get(key);
  }
}

let typedSource = null;
let fileSource = null;
let onFileChange;

export const hasGlossary = () => Boolean(typedSource || fileSource);

export function acceptGlossary(onChange) {
  onFileChange = onChange;
  typed.addEventListener("input", () => {
    typedSource = typed.value.trim() ? new GlossarySource(new File([typed.value], "glossary.txt")) : null;
    byId("glossary-size").textContent = "";
  });
  byId("choose-glossary").addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    if (input.files.length) useGlossaryFile(input.files[0]);
    input.value = ""; // or the same file could not be chosen twice
  });
  remove.addEventListener("click", () => {
    useGlossaryFile(null);
    byId("choose-glossary").focus();
  });
}

export function useGlossaryFile(file, encoding) {
  fileSource = file && new GlossarySource(file, encoding);
  byId("glossary-name").textContent = file?.name ?? "";
  byId("glossary-size").textContent = "";
  remove.hidden = !file;
  onFileChange();
}

export function showGlossarySize(terms) {
  const count = Object.keys(terms).length;
  byId("glossary-size").textContent = count ? `${count.toLocaleString("en")} term${count > 1 ? "s" : ""} in use` : "";
}

/** The glossary as it stands now, as a function that reads it into `{terms, warnings}`. Typed terms win. */
export function chosenGlossary() {
  const sources = [fileSource, typedSource].filter(Boolean);
  return async (languages, signal) => {
    const parts = [];
    for (const source of sources) parts.push(await source.read(languages, signal));
    const terms = Object.fromEntries(parts.flatMap(({ glossary }) => Object.entries(glossary)));
    return { terms, warnings: parts.flatMap(({ warnings }) => warnings) };
  };
}
