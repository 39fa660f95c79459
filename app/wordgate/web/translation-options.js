// The format, the glossary and the other options of a translation.

import { byId } from "./dom.js";

const [glossary, joinLines, encoding] = ["glossary", "join-lines", "encoding"].map(byId);

export const chosenFormat = () => byId("format").querySelector(":checked").value;
export const chosenEncoding = () => encoding.value.trim();

/** The fields that text and files share. Throws if the glossary cannot be read. */
export function optionFields() {
  const terms = parseGlossary(glossary.value);
  return {
    ...(terms.size > 0 && { glossary: Object.fromEntries(terms) }),
    ...(joinLines.checked && { join_lines: true }),
  };
}

// They are tucked away, so it must show that they apply.
for (const input of [glossary, joinLines, encoding]) {
  input.addEventListener("input", () => {
    byId("options-in-use").hidden = !(glossary.value.trim() || joinLines.checked || chosenEncoding());
  });
}

function parseGlossary(text) {
  const terms = new Map();
  for (const [index, line] of text.split("\n").entries()) {
    if (!line.trim()) continue;
    // A spreadsheet's two columns paste with a tab, and " = " lets a term hold an equals sign.
    const separator = ["\t", " = ", "="].find((each) => line.includes(each)) ?? "=";
    const [first, ...rest] = line.split(separator);
    const [term, translation] = [first.trim(), rest.join(separator).trim()];
    if (!term || !translation) throw new Error(`Line ${index + 1} of the glossary must read “term = translation”.`);
    if ((terms.get(term) ?? translation) !== translation) {
      throw new Error(`Line ${index + 1} of the glossary gives “${term}” a second translation.`);
    }
    terms.set(term, translation);
  }
  return terms;
}
