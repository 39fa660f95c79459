// The API reference, drawn from /openapi.json.

import { getJson } from "./client.js";
import { commandBlock, jsonCommand, pipedFormCommand } from "./curl.js";
import { button, byId, element } from "./dom.js";
import { notice, showNotices } from "./notices.js";
import { alternativesOf, isFile, nameOf, Schemas } from "./schemas.js";
import { errorWords } from "./wording.js";

const METHODS = ["get", "post", "put", "patch", "delete"];

export async function startReference() {
  try {
    const description = await getJson("openapi.json");
    const schemas = new Schemas(description);
    const operations = Object.entries(description.paths).flatMap(([path, item]) =>
      METHODS.filter((method) => item[method]).map((method) => {
        const parameters = [...(item.parameters ?? []), ...(item[method].parameters ?? [])];
        return drawOperation({ ...item[method], method: method.toUpperCase(), path, parameters }, schemas);
      }),
    );
    byId("operations").replaceChildren(...operations);
    showNotices(byId("reference-notices"));
  } catch (error) {
    const again = button("Try again", startReference);
    showNotices(byId("reference-notices"), notice("error", errorWords(error, "page"), again));
  }
}

function drawOperation(operation, schemas) {
  const { method, path, summary, description, parameters, requestBody, responses = {} } = operation;
  const heading = element(
    "summary",
    {},
    element("span", { class: `badge ${method.toLowerCase()}` }, method),
    element("code", {}, path),
    element("span", { class: "muted" }, summary),
  );
  const drawParameter = ({ name, schema, required, description: about, in: place }) =>
    schemas.field(name, { ...schema, description: [`in the ${place}`, about].filter(Boolean).join("; ") }, required);
  const fields = parameters.map(drawParameter);
  const body = element(
    "div",
    {},
    description && element("p", {}, description),
    !requestBody && drawExample(operation, null, schemas),
    ...(fields.length ? [element("h3", {}, "Parameters"), element("dl", { class: "field-list" }, ...fields)] : []),
    ...(requestBody ? shapesOf(requestBody).map((shape) => drawShape(operation, shape, schemas)) : []),
    ...Object.entries(responses).flatMap(([status, response]) => drawResponse(status, response, schemas)),
  );
  return element("details", { class: "card operation" }, heading, body);
}

/** The kinds of body that an operation takes, each with its own schema and perhaps an example. */
function shapesOf({ content }) {
  const [[mediaType, { schema = {}, example, examples = {} }]] = Object.entries(content);
  return (schema.anyOf ?? [schema]).map((each) => ({
    mediaType,
    schema: each,
    ...(examples[nameOf(each)] ?? { summary: "Request", value: example }),
  }));
}

function drawShape(operation, shape, schemas) {
  const title = element("h3", {}, shape.summary, " ", element("span", { class: "muted" }, shape.mediaType));
  const example = drawExample(operation, shape, schemas);
  return element("div", { class: "shape" }, title, example, ...schemas.fieldLists(shape.schema));
}

function drawResponse(status, { description, content = {} }, schemas) {
  const title = status === "default" ? "Errors" : `Response ${status}`;
  const about = [description, ...Object.keys(content)].filter(Boolean).join(" · ");
  const { schema = {} } = content["application/json"] ?? {};
  const shapes = alternativesOf(schema);
  const drawApart = (shape) => [element("h4", {}, nameOf(shape)), ...schemas.fieldLists(shape)];
  return [
    element("h3", {}, title, " ", element("span", { class: "muted" }, about)),
    ...(shapes.length > 1 ? shapes.flatMap(drawApart) : schemas.fieldLists(schema)),
  ];
}

/** A command that runs as it is shown. Where a part of it would have to be made up, there is none. */
function drawExample(operation, shape, schemas) {
  if (operation["x-unavailable"]) return null;
  const required = operation.parameters.filter((parameter) => parameter.required);
  if (required.some(({ example }) => example === undefined) || (shape && shape.value === undefined)) {
    return element("p", { class: "muted" }, "There is no example, since none is sure to work on this instance.");
  }
  const address = addressOf(operation.path, required);
  const { method } = operation;
  if (!shape) return commandBlock(jsonCommand(address, undefined, method === "GET" ? null : method));
  if (shape.mediaType !== "multipart/form-data") return commandBlock(jsonCommand(address, shape.value));
  const { properties } = schemas.resolve(shape.schema);
  const field = Object.keys(shape.value).find((name) => isFile(properties[name]));
  const { [field]: content, ...others } = shape.value;
  return commandBlock(pipedFormCommand(address, field, shape["x-file-name"], content, others));
}

function addressOf(path, parameters) {
  const valueOf = (wanted) => parameters.find(({ name }) => name === wanted).example;
  const filled = path.replace(/\{(\w+)\}/g, (_, name) => valueOf(name).split("/").map(encodeURIComponent).join("/"));
  const query = parameters.filter((each) => each.in === "query").map(({ name, example }) => [name, example]);
  return `.${filled}${query.length ? `?${new URLSearchParams(query)}` : ""}`;
}
