// Every model's state and charts, from /health/ready and /metrics.

import { Chart, INTERVAL_S } from "./chart.js";
import { getJson, request } from "./client.js";
import { byId, element } from "./dom.js";
import { formatCount, measuresOf } from "./measures.js";
import { Scrape } from "./metrics.js";
import { notice, showNotices } from "./notices.js";

const TIMEOUT_MS = 10_000;
const BACKWARDS =
  "The counters went backwards. Either the server restarted, or a proxy is taking turns among instances, " +
  "in which case open one instance's own address for true charts.";
const BACKWARDS_SHOWN_S = 20;

const cards = new Map();
const troubles = {};
let previous = null;
let wentBackwardsS = -Infinity;

/** The two are polled apart, because /metrics may be waiting for a key that /health/ready does not need. */
export function startStatus() {
  poll("states", readStates).then(() => poll("metrics", readMetrics));
}

async function poll(name, read) {
  try {
    if (!document.hidden) troubles[name] = await read();
  } catch (error) {
    troubles[name] = `${error.message} The figures below are the last that were read.`;
  }
  const words = [...new Set(Object.values(troubles))].filter(Boolean);
  showNotices(byId("status-notices"), ...words.map((each) => notice("warning", each)));
  setTimeout(() => poll(name, read), INTERVAL_S * 1000);
}

async function readStates() {
  const { models } = await getJson("health/ready", { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch((error) => {
    if (error.body?.models) return error.body;
    throw error;
  });
  const states = new Map(Object.entries(models));
  for (const [name, card] of cards) {
    if (states.has(name)) continue;
    card.element.remove();
    cards.delete(name);
  }
  for (const [name, state] of states) {
    if (!cards.has(name)) cards.set(name, new ModelCard(name));
    cards.get(name).showState(state);
  }
  return states.size ? null : "This instance has no models.";
}

async function readMetrics() {
  const now = new Scrape(await (await request("metrics")).text(), Date.now() / 1000);
  const requests = (scrape) => scrape.sum("wordgate_requests_total");
  if (previous && requests(now) < requests(previous)) [previous, wentBackwardsS] = [null, now.timeS];
  for (const card of cards.values()) card.showMetrics(now, previous);
  showTotals(now);
  previous = now;
  return now.timeS - wentBackwardsS < BACKWARDS_SHOWN_S ? BACKWARDS : null;
}

function showTotals(scrape) {
  const totals = {
    "Models ready": `${[...cards.values()].filter((card) => card.isReady).length} of ${cards.size}`,
    "Workers' memory": `${formatCount(scrape.sum("wordgate_memory_bytes") / 1e6)} MB`,
    "Requests refused": formatCount(scrape.sum("wordgate_refusals_total")),
    "Requests failed": formatCount(scrape.sum("wordgate_failures_total")),
  };
  const entry = ([name, value]) =>
    element("div", {}, element("dt", { class: "muted" }, name), element("dd", {}, value));
  byId("totals").replaceChildren(...Object.entries(totals).map(entry));
}

class ModelCard {
  isReady = false;
  #name;
  #badge = element("span");
  #about = element("span", { class: "muted" });
  #notices = element("div", { class: "notices" });
  #holder = element("div", { class: "charts" });
  #charts = [];

  constructor(name) {
    this.#name = name;
    const heading = element("header", {}, element("h2", {}, name), this.#badge, this.#about);
    this.element = element("article", { class: "card model", "aria-label": name }, heading);
    this.element.append(this.#notices, this.#holder);
    byId("models").append(this.element);
  }

  showState(described) {
    const { state, error, fallback, model, ...details } = described;
    this.isReady = state === "ready";
    this.#badge.textContent = state;
    this.#badge.className = `badge ${state}`;
    const facts = Object.entries(details).map(([name, value]) => `${name} ${[value].flat().join(", ")}`);
    const about = [model, ...facts].filter(Boolean).join(" · ");
    if (this.#about.textContent !== about) this.#about.textContent = about; // which would undo a selection
    showNotices(this.#notices, error && notice("error", error), fallback && notice("warning", fallback));
    if (this.isReady && !this.#charts.length) {
      this.#charts = measuresOf(this.#name, described).map((measure) => new Chart(measure));
      this.#holder.append(...this.#charts.map((chart) => chart.element));
    }
  }

  showMetrics(now, before) {
    for (const chart of this.#charts) chart.update(now, before);
  }
}
