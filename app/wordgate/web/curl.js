// A request as a curl command for a POSIX shell. The key itself is never shown.

import { copyButton } from "./copy.js";
import { element } from "./dom.js";
import { keyIsNeeded, onKeyChange } from "./key.js";

// Linux allows one argument 128 KiB, and a character here may take three bytes.
const MAX_ARGUMENT_CHARS = 40_000;

const quoted = (word) => (/^[\w./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const formOptions = (fields) =>
  Object.entries(fields).map(([name, value]) => `--form-string ${quoted(`${name}=${value}`)}`);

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
    ...formOptions(fields),
    ...(output ? [`--fail-with-body -o ${quoted(output)}`] : []),
  ]);
}

/** As `formCommand`, with a file that the command itself writes. */
export function pipedFormCommand(path, field, name, content, fields) {
  const options = [`-F ${quoted(`${field}=@-;filename=${name}`)}`, ...formOptions(fields)];
  return `printf '%s\\n' ${content.trimEnd().split("\n").map(quoted).join(" ")} | ${command(path, options)}`;
}

export function commandBlock(text = "") {
  const code = element("pre", { tabindex: 0, role: "group", "aria-label": "curl command" }, text);
  return element("div", { class: "command" }, code, copyButton("Copy command", () => code.textContent));
}

/** Fills a <details>, and returns its setter. That takes a function, since a command changes once a key is needed. */
export function curlDrawer(details) {
  let makeCommand = () => "";
  const show = () => (details.querySelector("pre").textContent = makeCommand());
  details.append(element("summary", {}, "This request with curl"), commandBlock());
  onKeyChange(show);
  return (make) => {
    makeCommand = make;
    show();
  };
}

function command(path, options, program = "curl") {
  const authorization = keyIsNeeded() ? ['-H "Authorization: Bearer $API_KEY"'] : [];
  return [`${program} ${quoted(new URL(path, document.baseURI).href)}`, ...authorization, ...options].join(" \\\n  ");
}
