// What is charted for each model. A measure's `read(now, before)` takes two scrapes, and gives null for no activity.

const ROUTES = {
  translate: ["/", "/translate", "/translate/file", "/v2/translate"],
  generate: ["/generate", "/v1/chat/completions", "/v1/completions"],
};

export const formatCount = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });

const formatSeconds = (seconds) => (seconds < 1 ? `${formatCount(seconds * 1000)} ms` : `${formatCount(seconds)} s`);

/** A hosted model may take a built-in one's name where that is `none`, but only hosted models have versions. */
export const measuresOf = (name, state) => (Object.hasOwn(ROUTES, name) && !state.versions ? builtIn : hosted)(name);

function builtIn(model) {
  const route = ROUTES[model];
  const unit = model === "translate" ? "sentences" : "streams";
  return [
    gauge("Queue", "tokens", total("wordgate_queued_tokens", { model })),
    mean("Batch size", unit, ...histogram("wordgate_batch_size", { model })),
    mean("Latency", null, ...histogram("wordgate_request_seconds", { route })),
    rate("Output", "tokens/s", total("wordgate_tokens_total", { model, direction: "out" })),
  ];
}

function hosted(model) {
  const successes = total("nv_inference_request_success", { model });
  const microseconds = total("nv_inference_request_duration_us", { model });
  return [
    gauge("Queue", "requests", total("nv_inference_pending_request_count", { model })),
    mean("Batch size", "rows", ...histogram("wordgate_model_batch_size", { model })),
    mean("Latency", null, (scrape) => microseconds(scrape) / 1e6, successes),
    rate("Output", "answers/s", successes),
  ];
}

const total = (name, labels) => (scrape) => scrape.sum(name, labels);
const histogram = (name, labels) => [total(`${name}_sum`, labels), total(`${name}_count`, labels)];

function formatIn(unit) {
  if (!unit) return formatSeconds;
  return (value) => `${formatCount(value)} ${formatCount(value) === "1" ? unit.replace(/s\b/, "") : unit}`;
}

const gauge = (title, unit, read) => ({ title, format: formatIn(unit), read });

function rate(title, unit, count) {
  const read = (now, before) => (before ? Math.max(0, count(now) - count(before)) / (now.timeS - before.timeS) : 0);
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
