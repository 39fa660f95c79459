// A small bar chart of one measure's recent values.

import { element, svgElement } from "./dom.js";

export const INTERVAL_S = 2;
const BARS = 60;
const HEIGHT = 20;
const LOWEST_BAR = 0.6;

export class Chart {
  #measure;
  #points = [];
  #value = element("strong");
  #note = element("span", { class: "muted" });
  #plot = svgElement("svg", { viewBox: `0 0 ${BARS} ${HEIGHT}`, preserveAspectRatio: "none", role: "img" });

  constructor(measure) {
    this.#measure = measure;
    const caption = element("figcaption", {}, element("span", { class: "muted" }, measure.title), this.#value);
    this.element = element("figure", { class: "chart" }, caption, this.#plot, this.#note);
  }

  update(now, before) {
    const { title, read, format, overall } = this.#measure;
    const value = read(now, before);
    // Placed by time, so that a pause in the readings shows as a gap.
    const place = ({ timeS }) => BARS - 1 - (now.timeS - timeS) / INTERVAL_S;
    this.#points = [...this.#points, { timeS: now.timeS, value }].filter((point) => point.value && place(point) >= 0);
    const peak = Math.max(0, ...this.#points.map((point) => point.value));

    const bars = this.#points.map((point) => {
      const height = Math.max(LOWEST_BAR, (point.value / peak) * HEIGHT);
      const hint = svgElement("title", {}, format(point.value));
      return svgElement("rect", { x: place(point), y: HEIGHT - height, width: 0.8, height }, hint);
    });
    this.#plot.replaceChildren(...bars);
    this.#plot.setAttribute("aria-label", `${title}: ${peak ? `at most ${format(peak)}` : "nothing"} lately`);
    this.#value.textContent = value === null ? "–" : format(value);
    this.#note.textContent = [peak && `peak ${format(peak)}`, overall?.(now)].filter(Boolean).join(" · ");
    this.element.classList.remove("stale");
  }

  /** The bars stay, dimmed, since they may show what led up to it. */
  showUnknown() {
    this.#value.textContent = "unknown";
    this.element.classList.add("stale");
  }
}
