// What is charted for each model. A measure's `read(now, before)` takes two scrapes, and gives null for no reading.

const BUILT_IN = ["translate", "generate"];

export const formatCount = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });

const formatSeconds = (seconds) => (seconds < 1 ? `${formatCount(seconds * 1000)} ms` : `${formatCount(seconds)} s`);

/**
 * Returns the `measures`, and `isIn(scrape)`, which says whether a scrape covers the model.
 * A hosted model may take a built-in one's name where that is `none`, but only hosted models have versions.
 */
export const measuresOf = (name, state) => (BUILT_IN.includes(name) && !state.versions ? builtIn : hosted)(name);

function builtIn(model) {
  const ended = (outcome) => total("wordgate_outcomes_total", { model, outcome });
  const firstToken = mean("First token", null, ...histogram("wordgate_time_to_first_token_seconds"));
  const measures = [
    rate("Served", "requests/s", ended("served")),
    rate("Refused", "requests/s", ended("refused")),
    mean("Latency", null, ...histogram("wordgate_served_seconds", { model })),
    rate("Output", "tokens/s", total("wordgate_tokens_total", { model, direction: "out" })),
    gauge("Queue", "tokens", total("wordgate_queued_tokens", { model })),
    mean("Queue wait", null, ...histogram("wordgate_queue_wait_seconds", { model })),
    mean("Batch size", model === "translate" ? "sentences" : "streams", ...histogram("wordgate_batch_size", { model })),
    ...(model === "generate" ? [firstToken] : []),
  ];
  return { measures, isIn: () => true };
}

function hosted(model) {
  const successes = total("nv_inference_request_success", { model });
  const seconds = (name) => (scrape) => scrape.sum(name, { model }) / 1e6;
  const measures = [
    rate("Served", "requests/s", successes),
    rate("Not served", "requests/s", total("nv_inference_request_failure", { model })),
    mean("Latency", null, seconds("nv_inference_request_duration_us"), successes),
    gauge("Queue", "requests", total("nv_inference_pending_request_count", { model })),
    mean("Queue wait", null, seconds("nv_inference_queue_duration_us"), successes),
    mean("Batch size", "rows", ...histogram("wordgate_model_batch_size", { model })),
  ];
  // A scrape leaves these out while their host is slow to answer. Their return is not a burst of work.
  return { measures, isIn: (scrape) => scrape.has("nv_inference_request_success", { model }) };
}

const total = (name, labels) => (scrape) => scrape.sum(name, labels);
const histogram = (name, labels) => [total(`${name}_sum`, labels), total(`${name}_count`, labels)];

function formatIn(unit) {
  if (!unit) return formatSeconds;
  return (value) => `${formatCount(value)} ${formatCount(value) === "1" ? unit.replace(/s\b/, "") : unit}`;
}

const gauge = (title, unit, read) => ({ title, format: formatIn(unit), read });

function rate(title, unit, count) {
  const read = (now, before) => before && Math.max(0, count(now) - count(before)) / (now.timeS - before.timeS);
  return { title, format: formatIn(unit), read, overall: (now) => `${formatCount(count(now))} in all` };
}

function mean(title, unit, sum, count) {
  const format = formatIn(unit);
  return {
    title,
    format,
    read(now, before) {
      const added = before ? count(now) - count(before) : 0;
      return added > 0 ? Math.max(0, sum(now) - sum(before)) / added : null;
    },
    overall: (now) => (count(now) ? `mean ${format(sum(now) / count(now))}` : ""),
  };
}
