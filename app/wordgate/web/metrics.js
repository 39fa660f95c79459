// Prometheus text, as /metrics gives it.

const SAMPLE = /^([\w:]+)(?:\{(.*)\})? (\S+)/s;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/gs;

export class Scrape {
  #samples = new Map();

  constructor(text, timeS) {
    this.timeS = timeS;
    for (const line of text.split("\n")) {
      const [, name, pairs = "", value] = line.match(SAMPLE) ?? [];
      if (!name || name.endsWith("_bucket")) continue;
      const labels = Object.fromEntries([...pairs.matchAll(LABEL)].map(([, label, text]) => [label, unescaped(text)]));
      if (!this.#samples.has(name)) this.#samples.set(name, []);
      this.#samples.get(name).push({ labels, value: Number(value) });
    }
  }

  has(name, wanted) {
    return this.#series(name, wanted).length > 0;
  }

  /** Adds up a metric's series. `wanted` gives each label a value, or a list of values. */
  sum(name, wanted) {
    return this.#series(name, wanted).reduce((total, { value }) => total + value, 0);
  }

  #series(name, wanted = {}) {
    const conditions = Object.entries(wanted).map(([label, values]) => [label, [values].flat()]);
    const fits = ({ labels }) => conditions.every(([label, values]) => values.includes(labels[label]));
    return (this.#samples.get(name) ?? []).filter(fits);
  }
}

const unescaped = (text) => text.replace(/\\(.)/g, (_, character) => (character === "n" ? "\n" : character));
