// The Markdown that chat models write, as elements. HTML, links and images stay text, so an answer can neither run
// nor fetch anything. Text that is still arriving may end anywhere.

import { copyButton } from "./copy.js";
import { element } from "./dom.js";

const MAX_DEPTH = 8;
const FENCE = /^( *)(`{3,}(?=[^`]*$)|~{3,})(.*)/;
const HEADING = /^ {0,3}(#{1,6}) (.*)/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+•]|(\d{1,9})[.)])(?: {1,4}|$)/;
const ALIGNMENT = /^:?-+:?$/;
// Every span has a longest length, so that a mark which is never closed costs little.
const SPAN = new RegExp(
  [
    /(?<!`)(?<ticks>`{1,3})(?!`)(?<code>.{1,500}?)(?<!`)\k<ticks>(?!`)/u,
    /\\(?<escaped>[`*_~|#])/u,
    /\*\*\*(?<both>[^\s*].{0,500}?)(?<!\s)\*\*\*/u,
    /(?<![\d*])\*\*(?<strong>[^\s*].{0,500}?)(?<!\s)\*\*(?!\*)/u,
    /(?<![\p{L}\p{N}*])\*(?<em>[^\s*][^*\n]{0,500}?)(?<!\s)\*(?![\p{L}\p{N}*])/u,
    /(?<![\p{L}\p{N}_])_(?<underscored>[^\s_][^_\n]{0,500}?)(?<!\s)_(?![\p{L}\p{N}_])/u,
    /~~(?<del>[^\s~].{0,500}?)~~/u,
    /!?\[(?<label>[^[\]\n]{1,200})\]\((?<address>(?:https?:|mailto:)[^\s()]{1,500})\)/u,
  ].map((pattern) => pattern.source).join("|"),
  "gu",
);

/** Shows a growing text in `holder`. Blocks that have not changed stay, and so does a selection in them. */
export class MarkdownView {
  #holder;
  #sources = [];

  constructor(holder) {
    this.#holder = holder;
  }

  show(text) {
    const blocks = readBlocks(text.split(/\r?\n/), 0);
    let same = 0;
    while (same < blocks.length && blocks[same].source === this.#sources[same]) same += 1;
    while (this.#holder.children.length > same) this.#holder.lastElementChild.remove();
    for (const block of blocks.slice(same)) this.#holder.append(block.draw());
    this.#sources = blocks.map((block) => block.source);
  }
}

// A reader takes the lines and where a block begins. It returns the block's `end` and how to `draw` it, or null.
const READERS = [readCode, readHeading, readRule, readQuote, readList, readTable];

function readBlocks(lines, depth) {
  const blocks = [];
  for (let start = 0; start < lines.length; ) {
    if (!lines[start].trim()) {
      start += 1;
      continue;
    }
    const { end, draw } = readMarkedBlock(lines, start, depth) ?? readParagraph(lines, start, depth);
    blocks.push({ source: lines.slice(start, end).join("\n"), draw });
    start = end;
  }
  return blocks;
}

function readMarkedBlock(lines, start, depth) {
  for (const read of depth < MAX_DEPTH ? READERS : []) {
    const block = read(lines, start, depth);
    if (block) return block;
  }
  return null;
}

function drawAll(parent, children) {
  for (const child of children) parent.append(child); // there may be too many to spread
  return parent;
}

const drawBlocks = (parent, lines, depth) => drawAll(parent, readBlocks(lines, depth + 1).map((each) => each.draw()));
const indentOf = (line) => line.search(/[^ ]|$/);
const outdent = (line, width) => line.slice(Math.min(width, indentOf(line)));

function firstLineWhere(lines, start, test) {
  let index = start;
  while (index < lines.length && !test(lines[index], index)) index += 1;
  return index;
}

function readCode(lines, start) {
  const [, indent, fence, language] = lines[start].match(FENCE) ?? [];
  if (!fence) return null;
  const closes = (line) => line.trim().startsWith(fence) && !line.replaceAll(fence[0], "").trim();
  const close = firstLineWhere(lines, start + 1, closes);
  const draw = () => {
    const code = lines.slice(start + 1, close).map((line) => outdent(line, indent.length)).join("\n");
    const name = element("span", { class: "muted" }, language.trim());
    const bar = element("header", {}, name, copyButton("Copy code", () => code));
    const listing = element("pre", { tabindex: 0 }, element("code", {}, code));
    return element("div", { class: "code", dir: "ltr" }, bar, listing);
  };
  return { end: close + 1, draw };
}

function readHeading(lines, start) {
  const [, marks, title] = lines[start].match(HEADING) ?? [];
  // The page's own headings come first.
  return marks && { end: start + 1, draw: () => drawSpans(`h${Math.min(6, marks.length + 2)}`, title) };
}

function readRule(lines, start) {
  return RULE.test(lines[start]) && { end: start + 1, draw: () => element("hr") };
}

function readQuote(lines, start, depth) {
  const end = firstLineWhere(lines, start, (line) => !QUOTE.test(line));
  const inner = () => lines.slice(start, end).map((line) => line.replace(QUOTE, ""));
  return end > start && { end, draw: () => drawBlocks(element("blockquote"), inner(), depth) };
}

function readList(lines, start, depth) {
  const first = lines[start].match(ITEM);
  if (!first) return null;
  const isNumbered = Boolean(first[2]);
  const items = [];
  let end = start;
  while (end < lines.length) {
    const [marker, indent, number] = lines[end].match(ITEM) ?? [];
    if (!marker || Boolean(number) !== isNumbered || RULE.test(lines[end])) break;
    // Models indent an item's later lines by any amount from two spaces up.
    const next = firstLineWhere(lines, end + 1, (line) => line.trim() && indentOf(line) < indent.length + 2);
    const later = lines.slice(end + 1, next).map((line) => outdent(line, marker.length));
    items.push({ number, lines: [lines[end].slice(marker.length), ...later] });
    end = next;
  }
  // Each number is the model's own, since a line may begin with a year as well as with a rank.
  const drawItem = (item) => drawBlocks(element("li", item.number && { value: item.number }), item.lines, depth);
  return { end, draw: () => drawAll(element(isNumbered ? "ol" : "ul"), items.map(drawItem)) };
}

function cellsOf(line) {
  const inner = line.trim().replace(/^\|/, "").replace(/(?<!\\)\|$/, "");
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

function readTable(lines, start) {
  if (!lines[start].includes("|") || !lines[start + 1]?.includes("|")) return null;
  const alignments = cellsOf(lines[start + 1]);
  if (!alignments.every((cell) => ALIGNMENT.test(cell))) return null;
  const end = firstLineWhere(lines, start + 2, (line) => !line.includes("|"));
  const sideOf = (mark = "") => (mark.endsWith(":") ? (mark.startsWith(":") ? "centre" : "end") : "start");
  const drawRow = (line, tag) =>
    drawAll(element("tr"), cellsOf(line).map((cell, i) => drawSpans(tag, cell, { class: sideOf(alignments[i]) })));
  const draw = () => {
    const body = drawAll(element("tbody"), lines.slice(start + 2, end).map((line) => drawRow(line, "td")));
    const table = element("table", {}, element("thead", {}, drawRow(lines[start], "th")), body);
    return element("div", { class: "table", tabindex: 0 }, table);
  };
  return { end, draw };
}

function readParagraph(lines, start, depth) {
  const end = firstLineWhere(lines, start + 1, (line, index) => !line.trim() || readMarkedBlock(lines, index, depth));
  return { end, draw: () => drawSpans("p", lines.slice(start, end).join("\n")) };
}

function drawSpans(tag, text, attributes = {}, depth = 0) {
  const parent = element(tag, attributes);
  let position = 0;
  for (const found of depth < MAX_DEPTH ? text.matchAll(SPAN) : []) {
    parent.append(text.slice(position, found.index), drawSpan(found.groups, depth + 1));
    position = found.index + found[0].length;
  }
  parent.append(text.slice(position));
  return parent;
}

function drawSpan({ code, escaped, both, strong, em, underscored, del, label, address }, depth) {
  if (code) return element("code", {}, code);
  if (both) return element("strong", {}, drawSpans("em", both, {}, depth));
  if (strong) return drawSpans("strong", strong, {}, depth);
  if (em ?? underscored) return drawSpans("em", em ?? underscored, {}, depth);
  if (del) return drawSpans("del", del, {}, depth);
  if (label) return label === address ? address : `${label} (${address})`;
  return escaped;
}
