// JSON schemas from an OpenAPI description, as lists of fields.

import { element } from "./dom.js";

const LIMITS = {
  minimum: "at least",
  exclusiveMinimum: "over",
  maximum: "at most",
  exclusiveMaximum: "under",
  default: "default",
};

export class Schemas {
  #description;

  constructor(description) {
    this.#description = description;
  }

  /** Follows a $ref, keeping what stands beside it. */
  resolve(node = {}) {
    if (!node.$ref) return node;
    const { $ref: path, ...beside } = node;
    const found = path.split("/").slice(1).reduce((parent, name) => parent?.[name], this.#description);
    return { ...this.resolve(found), ...beside };
  }

  typeOf(schema = {}) {
    if (schema.$ref) return nameOf(schema);
    if (isFile(schema)) return "file";
    if ("const" in schema) return JSON.stringify(schema.const);
    if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
    if (alternativesOf(schema).length) return alternativesOf(schema).map((each) => this.typeOf(each)).join(" | ");
    if (schema.type !== "array") return [schema.type ?? "any"].flat().join(" | ");
    const item = this.typeOf(schema.items);
    return item.includes(" | ") ? `(${item})[]` : `${item}[]`;
  }

  /** The fields of every object that the schema may be or hold. `outer` stops a type that holds itself. */
  fieldLists(schema = {}, outer = []) {
    if (outer.includes(schema.$ref)) return [];
    const within = schema.$ref ? [...outer, schema.$ref] : outer;
    const resolved = this.resolve(schema);
    if (!resolved.properties) {
      return [...alternativesOf(resolved), resolved.items].flatMap((each) => each ? this.fieldLists(each, within) : []);
    }
    const field = ([name, property]) => this.field(name, property, resolved.required?.includes(name), within);
    return [element("dl", { class: "field-list" }, ...Object.entries(resolved.properties).map(field))];
  }

  field(name, schema, isRequired, outer = []) {
    const inner = this.fieldLists(schema, outer);
    const resolved = this.resolve(schema);
    const facts = Object.assign({}, ...alternativesOf(resolved), resolved);
    const limits = Object.entries(LIMITS)
      .filter(([keyword]) => (facts[keyword] ?? null) !== null && !facts.description?.includes(facts[keyword]))
      .map(([keyword, words]) => `${words} ${JSON.stringify(facts[keyword])}`);
    return element(
      "div",
      {},
      element("dt", {}, element("code", {}, name), isRequired && element("span", { class: "badge" }, "required")),
      element(
        "dd",
        {},
        element("code", { class: "muted" }, this.typeOf(schema)),
        element("div", {}, [facts.description, ...limits].filter(Boolean).join("; ")),
        inner.length > 0 && element("details", {}, element("summary", {}, "Fields"), ...inner),
      ),
    );
  }
}

export const nameOf = (schema) => schema.$ref?.split("/").pop();
export const isFile = (schema) => schema.format === "binary" || "contentMediaType" in schema;

// Nearly every optional field may be null, which is not worth saying each time.
export const alternativesOf = (schema) =>
  (schema.anyOf ?? schema.oneOf ?? schema.allOf ?? []).filter(({ type }) => type !== "null");
