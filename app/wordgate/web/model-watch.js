// Whether a model serves. It asks one of the model's own routes rather than /health/ready, because behind a proxy
// that may be answered by an instance which lacks the model.

import { ApiError, getJson } from "./client.js";
import { notice, retryingWords } from "./notices.js";

const SOON_S = 2;
const LATER_S = 10;
const LASTING = ["model_failed", "model_not_found"];
const PASSING = ["loading", "restarting", "unreachable", "bad_gateway"];

export const isOutage = (error) => [...LASTING, ...PASSING].includes(error.code);

/** Its answer is the list of /languages. */
export const watchTranslator = () => new ModelWatch(() => getJson("languages"));

/** Its answer is the model's name. */
export const watchGenerator = () =>
  new ModelWatch(async () => {
    const [model] = (await getJson("v1/models")).data;
    if (model) return model.id;
    throw new ApiError("This instance has no generation model: WORDGATE_GENERATE_MODEL is none.", "model_not_found");
  });

class ModelWatch {
  /** The last good answer. */
  answer = null;
  /** An ApiError while the model does not serve. */
  trouble = null;
  #ask;
  #listeners = [];
  #timer = null;

  constructor(ask) {
    this.#ask = ask;
  }

  get serves() {
    return Boolean(this.answer) && !this.trouble;
  }

  onChange(listener) {
    this.#listeners.push(listener);
  }

  whenServing() {
    return new Promise((resolve) => (this.serves ? resolve() : this.onChange(() => this.serves && resolve())));
  }

  async check() {
    try {
      this.answer = await this.#ask();
    } catch (error) {
      this.report(error);
      return;
    }
    this.#change(null);
  }

  /** Takes the model to be out of service, and asks after it until it is back. */
  report(error) {
    this.#change(error);
    const waitS = LASTING.includes(error.code) ? LATER_S : (error.retryAfterS ?? SOON_S);
    this.#timer = setTimeout(() => this.#checkWhenSeen(), waitS * 1000);
  }

  troubleNotice() {
    if (!this.trouble) return null;
    const { code, message } = this.trouble;
    const kind = { loading: "info", model_not_found: "info", model_failed: "error" }[code] ?? "warning";
    return notice(kind, code === "model_not_found" ? message : retryingWords(message));
  }

  // A forgotten tab should neither fill the log nor use up its caller's rate.
  #checkWhenSeen() {
    if (document.hidden) document.addEventListener("visibilitychange", () => this.check(), { once: true });
    else this.check();
  }

  #change(trouble) {
    clearTimeout(this.#timer);
    this.trouble = trouble;
    for (const listener of this.#listeners) listener();
  }
}
