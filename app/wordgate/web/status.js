// Every model's state and charts, from /health/ready and /metrics.

import { Chart, INTERVAL_S } from "./chart.js";
import { getJson, getText } from "./client.js";
import { byId, element } from "./dom.js";
import { formatCount, measuresOf } from "./measures.js";
import { Scrape } from "./metrics.js";
import { notice, showNotices } from "./notices.js";
import { TranslatorTable } from "./translator-table.js";
import { errorWords } from "./wording.js";

const TIMEOUT_MS = 10_000;
const BACKWARDS =
  "The counters went backwards. Either the server restarted, or a proxy is taking turns among instances, " +
  "in which case open one instance's own address for true charts.";
const BACKWARDS_SHOWN_S = 20;

const cards = new Map();
const errors = {};
let knowsStates = false;
let latest = null; // the last scrape, unless one has failed since
let wentBackwardsS = -Infinity;

/** The two are polled apart, because /metrics may be waiting for a key that /health/ready does not need. */
export function startStatus() {
  poll("states", readStates, forgetStates).then(() => poll("metrics", readMetrics, forgetMetrics));
}

async function poll(name, read, forget) {
  try {
    if (!document.hidden) errors[name] = await read();
  } catch (error) {
    forget();
    errors[name] = `${errorWords(error, "page")} This page keeps trying by itself.`;
  }
  showTotals();
  const words = [...new Set(Object.values(errors))].filter(Boolean);
  showNotices(byId("status-notices"), ...words.map((each) => notice("warning", each)));
  setTimeout(() => poll(name, read, forget), INTERVAL_S * 1000);
}

async function readStates() {
  const { models } = await getJson("health/ready", { timeoutMs: TIMEOUT_MS }).catch((error) => {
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
  knowsStates = true;
  return states.size ? null : "This instance has no models.";
}

function forgetStates() {
  knowsStates = false;
  for (const card of cards.values()) card.showUnknownState();
}

async function readMetrics() {
  const now = new Scrape(await getText("metrics", { timeoutMs: TIMEOUT_MS }), Date.now() / 1000);
  const requests = (scrape) => scrape.sum("wordgate_requests_total");
  const wentBackwards = latest && requests(now) < requests(latest);
  if (wentBackwards) wentBackwardsS = now.timeS;
  for (const card of cards.values()) card.showMetrics(now, wentBackwards ? null : latest);
  latest = now;
  return now.timeS - wentBackwardsS < BACKWARDS_SHOWN_S ? BACKWARDS : null;
}

function forgetMetrics() {
  latest = null;
  for (const card of cards.values()) card.showUnknownMetrics();
}

function showTotals() {
  const count = (outcome) => latest && formatCount(latest.sum("wordgate_outcomes_total", { outcome }));
  const totals = {
    "Models ready": knowsStates && `${[...cards.values()].filter((card) => card.isReady).length} of ${cards.size}`,
    "Workers' memory": latest && `${formatCount(latest.sum("wordgate_memory_bytes") / 1e6)} MB`,
    "Requests refused": count("refused"),
    "Requests failed": count("failed"),
  };
  const entry = ([name, value]) =>
    element("div", {}, element("dt", { class: "muted" }, name), element("dd", {}, value || "Unknown"));
  byId("totals").replaceChildren(...Object.entries(totals).map(entry));
}

class ModelCard {
  isReady = false;
  #name;
  #badge = element("span");
  #about = element("span", { class: "muted" });
  #notices = element("div", { class: "notices" });
  #translators = new TranslatorTable();
  #holder = element("div", { class: "charts" });
  #charts = [];
  #isIn = () => false;

  constructor(name) {
    this.#name = name;
    const heading = element("header", {}, element("h2", {}, name), this.#badge, this.#about);
    this.element = element("article", { class: "card model", "aria-label": name }, heading);
    this.element.append(this.#notices, this.#holder, this.#translators.element);
    byId("models").append(this.element);
  }

  showState(described) {
    const { state, error, fallback, chosen, model, translators = [], notes = [], ...details } = described;
    this.isReady = state === "ready";
    this.#badge.textContent = state;
    this.#badge.className = `badge ${state}`;
    const facts = Object.entries(details).map(([name, value]) => `${name} ${[value].flat().join(", ")}`);
    // Of several translators, the facts are only those of the first that loaded.
    const parts = translators.length ? [`${translators.length} translators`] : [model, ...facts, chosen];
    const about = parts.filter(Boolean).join(" · ");
    if (this.#about.textContent !== about) this.#about.textContent = about; // which would undo a selection
    const warnings = new Set([fallback, ...translators.map((each) => each.fallback), ...notes].filter(Boolean));
    const warningNotices = [...warnings].map((each) => notice("warning", each));
    showNotices(this.#notices, error && notice("error", error), ...warningNotices);
    this.#translators.showStates(translators);
    if (this.isReady && !this.#charts.length) {
      const { measures, isIn } = measuresOf(this.#name, described);
      this.#charts = measures.map((measure) => new Chart(measure));
      this.#isIn = isIn;
      this.#holder.append(...this.#charts.map((chart) => chart.element));
    }
  }

  showUnknownState() {
    this.#badge.textContent = "unknown";
    this.#badge.className = "badge unknown";
    this.#translators.showUnknownStates();
  }

  showMetrics(now, before) {
    if (!this.#isIn(now)) return this.showUnknownMetrics();
    this.#translators.showMetrics(now);
    for (const chart of this.#charts) chart.update(now, before && this.#isIn(before) ? before : null);
  }

  showUnknownMetrics() {
    this.#translators.showMetrics(null);
    for (const chart of this.#charts) chart.showUnknown();
  }
}
