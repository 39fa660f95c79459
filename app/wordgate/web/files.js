// Translate files that are dropped or chosen, one after another.

import { stream } from "./client.js";
import { formCommand } from "./curl.js";
import { button, byId, element } from "./dom.js";
import { notice, showNotices, warningNotices } from "./notices.js";
import { chosenEncoding, optionFields } from "./translation-options.js";

const PATH = "translate/file";

export function acceptFiles(translator, pair, showCommand) {
  let queue = Promise.resolve();

  async function add(file) {
    const row = new FileRow(file.name, () => add(file));
    await translator.whenServing();
    try {
      // Read now, so that choices made while the file waits do not change it.
      const fields = formFields(pair);
      const target = pair.languages.nameOf(pair.target);
      showCommand(formCommand(PATH, { file: file.name }, fields, `${pair.target}-${file.name}`));
      queue = queue.then(() => translateFile(file, fields, target, row).catch((error) => row.fail(error)));
    } catch (error) {
      row.fail(error);
    }
  }

  const input = byId("file-input");
  byId("choose-files").addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    [...input.files].forEach(add);
    input.value = ""; // or the same file could not be chosen twice
  });
  onDrop((files) => {
    location.hash = "#translate";
    files.forEach(add);
  });
}

// The whole window takes a drop, since a near miss would make the browser leave the page for the file.
function onDrop(take) {
  for (const type of ["dragover", "dragleave", "drop"]) {
    window.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") take([...event.dataTransfer.files]);
    });
  }
}

function formFields(pair) {
  const { glossary, ...others } = optionFields();
  const encoding = chosenEncoding();
  return {
    ...pair.fields(),
    ...others,
    ...(glossary && { glossary: JSON.stringify(glossary) }),
    ...(encoding && { encoding }),
  };
}

async function translateFile(file, fields, target, row) {
  // Otherwise this would look like a failure of the network.
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error("This cannot be read. It may be a folder, or have changed since it was chosen.");
  });
  const form = new FormData();
  for (const [name, value] of Object.entries({ ...fields, stream: true, file })) form.append(name, value);
  row.advance(0);
  row.finish(await stream(PATH, form, row.signal, ({ progress }) => row.advance(progress)), target);
}

class FileRow {
  #aborter = new AbortController();
  #state = element("span", { class: "muted" }, "Waiting");
  #progress;
  #notices = element("div", { class: "notices", role: "status" });
  #dismiss = button("Cancel", () => this.#remove());
  #row;
  #retry;
  #url = null;

  constructor(name, retry) {
    this.#retry = retry;
    this.#progress = element("progress", { value: 0, "aria-label": `Translating ${name}` });
    const line = element("div", { class: "file" }, element("bdi", {}, name));
    line.append(this.#progress, this.#state, this.#dismiss);
    this.#row = element("li", { class: "card" }, line, this.#notices);
    byId("files").append(this.#row);
    this.#row.scrollIntoView({ block: "nearest" });
  }

  get signal() {
    return this.#aborter.signal;
  }

  advance(fraction) {
    this.#progress.value = fraction;
    this.#state.textContent = `${Math.floor(fraction * 100)}%`;
  }

  finish({ filename, content, warnings }, target) {
    const bytes = Uint8Array.from(atob(content), (character) => character.charCodeAt(0));
    // Not its own type: opened in a tab, a translated HTML file would run its scripts as this site.
    this.#url = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    this.#dismiss.before(element("a", { class: "button primary", href: this.#url, download: filename }, "Download"));
    this.#end(`Translated into ${target}`, ...warningNotices(warnings));
  }

  fail(error) {
    const again = button("Try again", () => {
      this.#remove();
      this.#retry();
    });
    this.#end("Not translated", notice("error", error.message, again));
  }

  #end(state, ...notices) {
    this.#progress.remove();
    this.#state.textContent = state;
    this.#state.setAttribute("role", "status");
    this.#dismiss.textContent = "Remove";
    showNotices(this.#notices, ...notices);
  }

  #remove() {
    this.#aborter.abort();
    if (this.#url) URL.revokeObjectURL(this.#url);
    this.#row.remove();
    byId("choose-files").focus({ preventScroll: true });
  }
}
