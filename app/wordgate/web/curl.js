// A request as a curl command for a POSIX shell. The key itself is never shown.

import { copyButton } from "./copy.js";
import { element } from "./dom.js";
import { keyIsNeeded } from "./key.js";

// Linux allows one argument 128 KiB, and a character here may take three bytes.
const MAX_ARGUMENT_CHARS = 40_000;

const quoted = (word) => (/^[\w./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Without a body, and with no other method named, it is a GET. */
export function jsonCommand(path, body, method) {
  const options = method ? [`-X ${method}`] : [];
  if (body === undefined) return command(path, options);
  const json = JSON.stringify(body);
  // The JSON is one line, so it cannot end the here-document early.
  const data = json.length > MAX_ARGUMENT_CHARS ? `--data-binary @- <<'END'\n${json}\nEND` : `-d ${quoted(json)}`;
  return command(path, [...options, "-H 'Content-Type: application/json'", data], body.stream ? "curl -N" : "curl");
}

/** `files` maps fields to file names. */
export function formCommand(path, files, fields, output) {
  // Within -F, curl has quoting of its own, without which a comma or a semicolon would end the name.
  const upload = ([field, name]) => `-F ${quoted(`${field}=@"${name.replace(/["\\]/g, "\\$&")}"`)}`;
  return command(path, [
    ...Object.entries(files).map(upload),
    ...Object.entries(fields).map(([name, value]) => `--form-string ${quoted(`${name}=${value}`)}`),
    ...(output ? [`--fail-with-body -o ${quoted(output)}`] : []),
  ]);
}

export function commandBlock(text = "") {
  const code = element("pre", { tabindex: 0, role: "group", "aria-label": "curl command" }, text);
  return element("div", { class: "command" }, code, copyButton("Copy command", () => code.textContent));
}

/** Fills a <details>, and returns the function that sets its command. */
export function curlDrawer(details) {
  details.append(element("summary", {}, "This request with curl"), commandBlock());
  return (text) => (details.querySelector("pre").textContent = text);
}

function command(path, options, program = "curl") {
  const authorization = keyIsNeeded() ? ['-H "Authorization: Bearer $API_KEY"'] : [];
  return [`${program} ${quoted(new URL(path, document.baseURI).href)}`, ...authorization, ...options].join(" \\\n  ");
}
